"""An agreement comes from outside, and is refused by name where it cannot work apart."""

import pytest
from typer.testing import CliRunner

from consortium import Consortium, dealt, study
from netagg.cli.main import app
from netagg.config.load import load_config, read_config
from netagg.errors import InputError
from netagg.parties.agreement import parse_agreement
from reference import population

TWO = {"bank": "a.csv", "shop": "b.csv"}


@pytest.mark.parametrize(
    ("block", "key"),
    [
        (study() | {"channel": {}}, "channel.max_exposure"),
        (study(data={"join": "left"}), "data.join"),
        (study(data={"path": "one.csv"}), "data.path"),
        (study(["bank", "/etc"]), "data.path"),
        (study(["bank", "a/b"]), "data.path"),
        (study(["bank", "Bank"]), "data.path"),
        (study(network={"kind": "star", "spokes": 2}), "network.kind"),
        (study(network={"kind": "path", "depth": 1}), "network"),
        (study(features={"kind": "cyclic"}), "features.kind"),
        (study(features={"kind": "parties", "columns": {"bank": ["x"]}}), "features.columns"),
        (study(fit={"prior": "always"}), "fit.prior"),
        (study(fit={"model": {"use": "sklearn.svm:SVC"}}), "fit.model"),
        (study(channel={"use": "absent.py:send", "max_exposure": 1}), "channel"),
        (study() | {"data": {"kind": "custom", "use": "absent.py:draw", "rows": 9}}, "data.use"),
        (study(replicates=2), "replicates"),
        (study(split={"folds": 3}), "split.folds"),
        (study(sweep={"holdout": [0.1, 0.2]}), "sweep"),
        ({"protocol": "social"}, "protocol"),
    ],
)
def test_what_cannot_work_apart_is_refused_by_its_key(block, key):
    with pytest.raises(InputError) as refusal:
        parse_agreement({"studies": {"joint": block}}, "bank")
    assert refusal.value.key == key


@pytest.mark.parametrize(
    ("studies", "me", "words"),
    [
        ({"a": study(), "b": study()}, "bank", "an agreement has one study"),
        ({"../up": study()}, "bank", "not a safe folder name"),
        ({"joint": study()}, "bnak", "Did you mean 'bank'"),
    ],
)
def test_the_study_and_the_party_must_be_named_plainly(studies, me, words):
    with pytest.raises(InputError, match=words):
        parse_agreement({"studies": studies}, me)


@pytest.mark.parametrize(
    "block",
    [
        study(fit={"model": {"use": "planted.py:Model"}}),
        study(channel={"use": "planted.py:send", "max_exposure": 1}),
        study(channel={"use": "planted:send", "max_exposure": 1}),
    ],
)
def test_an_agreement_runs_no_code_and_a_refusal_writes_nothing(tmp_path, block):
    parties = Consortium(tmp_path, dealt(population(50)), block)
    (tmp_path / "bank" / "planted.py").write_text("open('ran', 'w')")
    assert "an agreement never makes netagg import" in parties.call("bank").text
    assert {path.name for path in (tmp_path / "bank").iterdir()} == {
        "config.yaml",
        "own.csv",
        "planted.py",
        "output.txt",
    }
    assert not parties.exchange.exists()


def test_own_file_options_are_no_part_of_the_agreement_and_a_dry_run_sends_nothing(tmp_path):
    parties = Consortium(tmp_path, dealt(population(150)), study())
    parties.agree("shop", study(data={"path": TWO | {"shop": {"path": "/nowhere.csv", "drop": ["refunds"]}}}))
    status, text = parties.call("shop", "--dry-run")
    assert (status, parties.exchange.exists()) == (0, False)
    assert "3 columns: basket, visits, region." in text
    assert "No labels, since your file has none" in text
    assert "shop.refunds" not in parties.train()["shop"].text


def test_private_files_stay_out_of_the_exchange_folder(tmp_path):
    parties = Consortium(tmp_path, dealt(population(50)), study())
    parties.exchange = tmp_path
    assert "where your data and keys are kept" in parties.call("bank").text
    assert "others could read it" in parties.call("bank", command="predict").text


@pytest.mark.parametrize("names", [["bank", "shop"], ["bank,shop"], ["bank", "--party", "shop"]])
def test_init_writes_an_agreement_that_a_rehearsal_takes_too(tmp_path, names):
    result = CliRunner().invoke(app, ["init", str(tmp_path), "--party", *names, "--label", "y"])
    assert "Whether true labels may leave" in result.stdout
    assert parse_agreement(read_config(tmp_path / "config.yaml"), "shop").others == ["bank"]
    for party in TWO:
        (tmp_path / f"{party}.csv").touch()
    assert load_config([tmp_path / "config.yaml"]).studies["joint"][0].settings.data.label == "y"


@pytest.mark.parametrize("names", [["bank"], ["bank", "bank"], ["bank", "a b"]])
def test_init_refuses_names_that_make_no_agreement(tmp_path, names):
    result = CliRunner().invoke(app, ["init", str(tmp_path), "--party", *names])
    assert isinstance(result.exception, InputError)
    assert not (tmp_path / "config.yaml").exists()
