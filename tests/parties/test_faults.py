"""What goes wrong between parties ends in a clear message or a clean resume, and never in a wrong model."""

import itertools
import os
import shutil
import signal
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from consortium import WAITING, Consortium, dealt, save, study, succeeded
from netagg.parties import mailbox
from netagg.parties.letter import Content, Letter
from reference import population

AGREED = study(network={"kind": "path", "passes": 2, "memory": True}, fit={"penalty": 2})
FILES, NEW = dealt(population(120), lacking=5), dealt(population(60, 1), lacking=5)
SCORES = "joint.training.a2.shop.parquet"


def model(parties):
    kept = (parties.home(party) / "training" / "model.json" for party in parties.parties)
    return [Letter.of(path.read_bytes()).body["coefficients"] for path in kept]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    parties = Consortium(tmp_path_factory.mktemp("clean"), FILES, AGREED)
    parties.train()
    return parties


@pytest.fixture(scope="module")
def halfway(tmp_path_factory):
    parties = Consortium(tmp_path_factory.mktemp("halfway"), FILES, AGREED)
    for party in itertools.cycle(FILES):
        assert parties.call(party).status == WAITING
        if (parties.exchange / "bank" / SCORES).exists():
            return parties
    return None


@pytest.fixture
def parties(halfway, tmp_path):
    """The bank is about to read the shop's first scores."""
    return halfway.copy(tmp_path / "copy")


def finishes_right(parties, clean):
    succeeded(parties.together())
    return model(parties) == model(clean)


@pytest.mark.parametrize("harm", ["half", "empty", "score", "footer"])
def test_a_half_copied_or_damaged_message_is_named_and_its_sender_puts_it_back(parties, clean, harm):
    path = parties.exchange / "bank" / SCORES
    raw = path.read_bytes()
    flipped = raw[:200] + bytes([raw[200] ^ 1]) + raw[201:]
    changed = raw.replace(b'"depth": 2', b'"depth": 3')
    path.write_bytes({"half": raw[: len(raw) // 2], "empty": b"", "score": flipped, "footer": changed}[harm])
    status, text = parties.call("bank")
    assert status == WAITING
    assert f"{SCORES} is half copied or damaged" in text
    assert finishes_right(parties, clean)


def test_no_single_changed_byte_passes_for_a_message(halfway):
    for path in halfway.messages():
        raw = path.read_bytes()
        assert Letter.of(raw)
        for place in np.random.default_rng(0).integers(len(raw), size=60):
            assert not Letter.of(raw[:place] + bytes([raw[place] ^ 4]) + raw[place + 1 :])


def test_repeated_and_renamed_messages_in_any_order_change_nothing(tmp_path, clean):
    parties, rng, held = Consortium(tmp_path, FILES, AGREED), np.random.default_rng(0), {}

    def courier():
        """Takes all away, and brings each back twice under other names, or else keeps it for later."""
        for path in parties.messages():
            if path.name.startswith("joint"):
                held[path] = path.read_bytes()
            path.unlink()
        for path, raw in held.items():
            for _ in range(2 * (rng.random() < 0.7)):
                path.with_stem(f"copy ({rng.integers(10**9)})").write_bytes(raw)

    succeeded(parties.in_turn(between=courier))
    assert model(parties) == model(clean)


def test_a_message_that_overtakes_a_greeting_waits_for_it(tmp_path):
    three = ["bank", "shop", "insurer"]
    parties = Consortium(tmp_path, dealt(population(120), three), study(three))
    for party in ("shop", "insurer", "bank"):
        parties.call(party)
    (parties.exchange / "shop" / "joint.training.hello.insurer.json").unlink()
    status, text = parties.call("shop")
    assert status == WAITING
    assert "Waiting for insurer" in text
    parties.train()


def test_a_message_of_the_wrong_length_is_refused(parties, clean):
    path = parties.exchange / "bank" / SCORES
    letter = Letter.of(path.read_bytes())
    header = {key: value for key, value in letter.header.items() if key not in ("body", "checksum")}
    path.write_bytes(Content(letter.body, letter.table[:-1]).sealed(header))
    status, text = parties.call("bank")
    assert status == 1
    assert "with 109 rows, where 110 are due" in text
    assert parties.call("shop").status == WAITING
    assert finishes_right(parties, clean)


def test_messages_of_another_attempt_or_study_are_never_used(parties, clean, tmp_path):
    other = Consortium(tmp_path / "other", FILES, AGREED, "other")
    other.train()
    shutil.copy(
        other.exchange / "bank" / SCORES.replace("joint", "other"), parties.exchange / "bank" / SCORES
    )
    status, text = parties.call("bank")
    assert status == WAITING
    assert "it belongs to another study" in text

    shutil.copy(clean.exchange / "bank" / SCORES, parties.exchange / "bank" / SCORES)
    status, text = parties.call("bank")
    assert status == 1
    assert "belongs to another agreement, or another attempt" in text
    assert parties.call("shop").status == WAITING
    assert finishes_right(parties, clean)


def test_a_party_that_has_lost_its_results_is_told_so_and_so_are_the_others(parties):
    shutil.rmtree(parties.folder / "bank" / "results")
    before = [path.read_bytes() for path in parties.messages()]
    status, text = parties.call("bank")
    assert (status, [path.read_bytes() for path in parties.messages()]) == (1, before)
    assert "another attempt" in text

    for path in (parties.exchange / "bank").iterdir():
        path.unlink()
    assert parties.call("bank").status == WAITING
    status, text = parties.call("shop")
    assert status == 1
    assert "another attempt" in text
    for party in FILES:
        parties.agree(party, AGREED, "again")
    parties.train()


def test_different_agreements_are_named_before_any_id_leaves_and_can_be_corrected(tmp_path, clean):
    parties = Consortium(tmp_path, FILES, AGREED)
    parties.agree("shop", AGREED | {"holdout": 0.3})
    for status, text in parties.together().values():
        assert status == 1
        assert "differs from yours in `holdout`" in text
    assert [path.name.split(".")[2] for path in parties.messages()] == ["hello", "hello"]
    parties.agree("shop", AGREED)
    assert parties.call("shop").status == WAITING
    assert finishes_right(parties, clean)


def another_version():
    mailbox.version = lambda _: "99.0"


def test_different_versions_are_named_by_both_and_can_be_corrected(tmp_path, clean):
    parties = Consortium(tmp_path, FILES, AGREED)
    assert parties.call("shop", before=another_version).status == WAITING
    for status, text in (parties.call("bank"), parties.call("shop", before=another_version)):
        assert status == 1
        assert "'99.0'" in text
        assert "All parties need the same version" in text
    assert parties.call("shop").status == WAITING
    assert finishes_right(parties, clean)


@pytest.mark.parametrize("changed", ["file", "agreement", "netagg version", "file options"])
def test_what_changes_between_turns_is_refused_until_it_is_back(parties, clean, changed):
    if changed == "file":
        save(FILES["bank"].assign(wages=FILES["bank"]["wages"] + 1), parties.folder / "bank" / "own.csv")
    if changed == "agreement":
        parties.agree("bank", AGREED | {"fit": {"penalty": 3}})
    options = ["--option", "drop=tenure"] * (changed == "file options")
    status, text = parties.call("bank", *options, before=another_version if "version" in changed else dict)
    assert status == 1
    assert f"your {changed} has changed since training began" in text
    save(FILES["bank"], parties.folder / "bank" / "own.csv")
    parties.agree("bank", AGREED)
    assert finishes_right(parties, clean)


def killed_at_the_next_new_file():
    """Every file appears by a rename, so a kill after each of them reaches every state that there is."""
    for name in ("replace", "rename"):

        def fatal(path, target, real=getattr(Path, name)):  # noqa: B008
            new = not target.exists() or target.name == "ledger.json"
            real(path, target)
            if new:
                os.kill(os.getpid(), signal.SIGKILL)

        setattr(Path, name, fatal)


def test_a_party_that_is_killed_after_any_write_carries_on(tmp_path, clean):
    parties = Consortium(tmp_path, FILES, AGREED)
    for party, frame in NEW.items():
        save(frame, parties.folder / party / "new.csv")
    for options, keywords in (
        ([], {}),
        (["--out", "out.parquet"], {"command": "predict", "data": "new.csv"}),
    ):
        statuses = {party: [WAITING] for party in FILES}
        while unfinished := [party for party in FILES if statuses[party][-1]]:
            for party in unfinished:
                status, text = parties.call(party, *options, before=killed_at_the_next_new_file, **keywords)
                assert status in (0, WAITING, -signal.SIGKILL), text
                statuses[party].append(status)
        assert all(own.count(-signal.SIGKILL) > 15 for own in statuses.values())
    assert model(parties) == model(clean)
    assert list(parties.ledger("bank")["step"].head(7)) == list(clean.ledger("bank")["step"].head(7))
    scored = pd.read_parquet(parties.folder / "shop" / "out.parquet").set_index("row").sort_index()
    pd.testing.assert_frame_equal(scored, clean.copy(tmp_path / "clean").predict(NEW)[1])


def test_waiting_says_for_whom_and_keeps_a_second_command_out(tmp_path):
    parties = Consortium(
        tmp_path, dealt(population(120), ["bank", "shop", "insurer"]), study(["bank", "shop", "insurer"])
    )
    parties.call("shop")
    (parties.folder / "bank" / "output.txt").touch()
    waiting = parties.start("bank", "--wait")
    try:
        while "Waiting for insurer to send a greeting" not in parties.output("bank"):
            assert waiting.is_alive()
            time.sleep(0.05)
        assert "another netagg command is using" in parties.call("bank").text
    finally:
        waiting.kill()
        waiting.join()
    parties.train()


def test_the_same_command_twice_changes_nothing(parties, clean):
    def contents():
        return {path: path.read_bytes() for path in parties.folder.rglob("*.*") if path.name != "output.txt"}

    for status in (WAITING, 0):
        before = contents()
        assert (parties.call("shop").status, contents()) == (status, before)
        assert finishes_right(parties, clean)


def test_damage_to_the_own_folder_is_named(parties):
    kept = parties.home("bank") / "training" / "turns" / "a1.parquet"
    kept.write_bytes(kept.read_bytes()[:-9])
    status, text = parties.call("bank")
    assert status == 1
    assert "a1.parquet is damaged" in text


def test_batches_never_mix(clean, tmp_path):
    parties, later = clean.copy(tmp_path / "copy"), dict(NEW)
    first = parties.predict(NEW)[1]

    def predict(party, *options):
        return parties.call(party, "--out", "out.parquet", *options, command="predict", data="new.csv")

    # The bank has new values for the same ids, and the shop repeats its old command.
    later["bank"] = NEW["bank"].assign(wages=NEW["bank"]["wages"] + 800)
    save(later["bank"], parties.folder / "bank" / "new.csv")
    assert predict("bank").status == WAITING
    status, text = predict("shop")
    assert status == 0
    assert "Another party has begun batch 2" in text
    pd.testing.assert_frame_equal(
        pd.read_parquet(parties.folder / "shop" / "out.parquet").set_index("row").sort_index(), first
    )

    save(later["bank"][1:], parties.folder / "bank" / "new.csv")
    status, text = predict("bank")
    assert status == 1
    assert "your file has changed since batch-2 began" in text

    effect = pd.read_csv(parties.home("bank") / "effects.csv").set_index("term")["estimate"]["bank.wages"]
    second = parties.predict(later, "--batch", 2)[1]
    assert (second["logit"] - first["logit"]).to_numpy() == pytest.approx(800 * effect)


def test_models_of_different_trainings_do_not_score_together(parties, clean, tmp_path):
    assert "holds no trained model" in parties.call("bank", command="predict").text
    parties.train()
    shutil.rmtree(parties.home("bank"))
    shutil.copytree(clean.home("bank"), parties.home("bank"))
    for status, text in parties.together(command="predict").values():
        assert status == 1
        assert "is from another training" in text
