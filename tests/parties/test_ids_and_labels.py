"""How parties find their common rows, and what they learn of the label."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import log_loss

from consortium import WAITING, Consortium, dealt, study, succeeded
from netagg.parties import intersection
from netagg.parties.desk import Desk
from netagg.parties.letter import Content, Letter
from reference import COLUMNS, population

TABLE = population(150)
ONE_ROUND = {"network": {"kind": "path", "passes": 1}}


def steps(parties):
    return {path.name.split(".")[2] for path in parties.messages()}


def seeded(parties):
    for place, party in enumerate(parties.parties):
        Desk(parties.home(party), "training").keep("secret.json", Content({"seed": place}))
    return parties


def without_the_library():
    intersection.find_spec = lambda _: None


@settings(max_examples=10)
@given(st.sets(st.text(), max_size=8), st.sets(st.text(), max_size=8), st.sets(st.text(), max_size=8))
def test_the_intersection_is_that_of_the_sets(mine, yours, shared):
    client, server = (intersection.Intersection(intersection.new_keys()) for _ in range(2))
    asked, offered = sorted(mine | shared), sorted(yours | shared)
    found = client.found(server.offer(offered), server.reply(client.request(asked)))
    assert {asked[place] for place in found} == set(asked) & set(offered)


def test_a_long_intersection_goes_in_pieces_and_shows_its_progress(capsys):
    client, server = (intersection.Intersection(intersection.new_keys()) for _ in range(2))
    asked = [str(each) for each in range(2_500)]
    found = client.found(server.offer([*asked[::2], "other"]), server.reply(client.request(asked)))
    assert found == list(range(0, 2_500, 2))
    assert "comparing: 1,000 of 2,500" in capsys.readouterr().err


@pytest.mark.parametrize("before", [dict, without_the_library])
def test_the_same_ids_need_no_intersection(tmp_path, before):
    files = dealt(TABLE)
    files["bank"].iloc[:10, -1] = None
    parties = Consortium(tmp_path, files, study(**ONE_ROUND))
    for _, text in succeeded(parties.together(before=before)).values():
        assert "Matched 140 of your 150 ids" in text
    assert not steps(parties) & {"ids-question", "ids-answer"}


def test_other_ids_ask_for_the_library_and_then_carry_on(tmp_path):
    parties = Consortium(tmp_path, dealt(TABLE, lacking=5), study(**ONE_ROUND))
    outcomes = [parties.call(party, before=without_the_library) for party in ("bank", "shop") * 2]
    status, text = parties.call("bank", before=without_the_library)
    assert (status, outcomes[-1].status) == (1, WAITING)
    assert "Install netagg[party]" in text
    assert "Matched 140 of your 145 ids" in parties.train()["shop"].text


def numbered(bank, shop):
    numbers = pd.Series(range(1, 151))
    files = dealt(TABLE, lacking=5)
    return {
        "bank": files["bank"].assign(id=numbers.map(bank)),
        "shop": files["shop"].assign(id=numbers.map(shop)),
    }


@pytest.mark.parametrize(
    ("shop", "match", "said"),
    [
        (str, None, "differ only in leading zeros or letter case"),
        (str, "loose", "Matched 140"),
        (str, "exact", "Matched 51"),
        (int, None, "Matched 140"),
        ("x{}".format, None, "no id is in every party's file"),
    ],
)
def test_ids_match_as_in_a_rehearsal_and_all_hear_of_a_refusal(tmp_path, shop, match, said):
    agreed = study(data={"id_match": match}, **ONE_ROUND)
    parties = Consortium(tmp_path, numbered("{:03d}".format, shop), agreed, suffix=".parquet")
    for status, text in parties.together().values():
        assert status == (0 if "Matched" in said else 1)
        assert said in text


@pytest.mark.parametrize("fit", [{}, {"penalty": "auto"}, {"model": "trees"}])
def test_flipped_labels_are_secret_and_the_true_ones_change_nothing_that_is_sent(tmp_path, fit):
    table = population(1500)
    agreed = study(channel={"label_epsilon": 1.5, "noise": 0.05} if fit else {"label_epsilon": 1.5}, fit=fit)
    parties = Consortium(tmp_path / "first", dealt(table), agreed)
    said = seeded(parties).train()
    assert "True labels will not leave" in said["bank"].text
    assert "Only bank can measure it on the true labels" in said["shop"].text
    sent = pd.read_parquet(parties.exchange / "shop" / "joint.training.labels.bank.parquet")
    truth = table.sort_values("id")["y"].to_numpy()
    assert sent["label"].isna().equals(sent["held_out"])
    assert (sent["label"] != truth)[~sent["held_out"]].mean() == pytest.approx(
        1 / (1 + np.exp(1.5)), abs=0.06
    )

    new = population(1500, 1)
    party, scored = parties.predict(dealt(new))
    observed = new.set_index("id")["y"][scored.index]
    assert party == "bank"
    alone = sm.Logit(table["y"], sm.add_constant(table[COLUMNS["bank"]])).fit(disp=0)
    assert log_loss(observed, scored["probability"]) < log_loss(
        new["y"], alone.predict(sm.add_constant(new[COLUMNS["bank"]]))
    )
    assert abs(scored["probability"].mean() - observed.mean()) < 0.08
    if fit:
        return

    again = Consortium(tmp_path / "again", dealt(table), agreed)
    again.train()
    assert not sent.equals(pd.read_parquet(again.exchange / "shop" / "joint.training.labels.bank.parquet"))

    # With the same secret, other labels in the held-out rows leave every score and number as it was.
    hidden = table["id"].isin(table["id"].sort_values()[sent["held_out"].to_numpy()])
    other = Consortium(tmp_path / "other", dealt(table.assign(y=table["y"] ^ hidden)), agreed)
    seeded(other).train()
    for path in other.exchange.glob("shop/*"):
        ours, theirs = (
            Letter.of((each.exchange / "shop" / path.name).read_bytes()) for each in (parties, other)
        )
        if "hello" not in path.name and "ids" not in path.name:
            assert ours.body == theirs.body
            assert not ours.rows or ours.table == theirs.table


def test_noise_does_not_follow_from_the_agreements_seed(tmp_path):
    sent = []
    for name in ("first", "second"):
        parties = Consortium(tmp_path / name, dealt(TABLE), study(channel={"noise": 0.5}, **ONE_ROUND))
        parties.train()
        sent.append(pd.read_parquet(parties.exchange / "shop" / "joint.training.a1.bank.parquet")["score"])
    assert (sent[0] != sent[1]).all()


def changed(party, **columns):
    files = dealt(TABLE)
    return files | {party: files[party].assign(**columns)}


RARE = np.where(TABLE.index.isin(TABLE.index[TABLE["y"] == 1][:12]), "gold", "plain")
BY_HOUSEHOLD = {"split": {"by": "group", "column": "household"}}
APART = TABLE["premium"] * 40


@pytest.mark.parametrize(
    ("files", "keys", "own", "told"),
    [
        (changed("shop", tier=pd.Series(RARE)), {}, "Here those are 'shop.tier'", "its own file or model"),
        (changed("shop", paid=TABLE["y"] * 5), {}, "'shop.paid': it is the label", "its own file or model"),
        (changed("shop", y=1 - TABLE["y"]), {}, "disagree on the label", "its own file or model"),
        (changed("shop", y=TABLE["y"]), {"channel": {"label_epsilon": 1}}, "bank and shop have it", None),
        (dealt(TABLE), {"data": {"label": "z"}}, "no party's file has the column 'z'", None),
        (changed("shop", household=TABLE["household"]), BY_HOUSEHOLD, "bank must have the column", None),
        (
            changed("bank", household=TABLE["household"]),
            BY_HOUSEHOLD | {"fit": {"penalty": "auto"}},
            "shop must have the column",
            None,
        ),
        (
            {
                "bank": TABLE[["id", "y", "wages"]].assign(wages=APART + TABLE["y"] + TABLE["tenure"] / 20),
                "shop": TABLE[["id"]].assign(basket=APART),
            },
            {},
            "the columns separate the classes",
            None,
        ),
    ],
)
def test_what_the_files_cannot_do_apart_stops_both_and_names_no_column_to_the_other(
    tmp_path, files, keys, own, told
):
    outcomes = Consortium(tmp_path, files, study(**keys)).together()
    assert [each.status for each in outcomes.values()] == [1, 1]
    assert own in outcomes["shop"].text
    assert (told or own) in outcomes["bank"].text
    assert "shop." not in outcomes["bank"].text.replace("for shop.", "")


def test_a_label_that_both_hold_and_groups_that_one_holds_work(tmp_path):
    files = changed("shop", y=TABLE["y"])
    files["bank"]["household"] = TABLE["household"]
    parties = Consortium(tmp_path, files, study(**BY_HOUSEHOLD, **ONE_ROUND))
    assert "THE TRUE LABELS of all matched rows." in parties.train()["bank"].text
    sent = pd.read_parquet(parties.exchange / "shop" / "joint.training.labels.bank.parquet")
    assert sent.groupby(TABLE.sort_values("id")["household"].to_numpy())["held_out"].nunique().max() == 1


@pytest.mark.parametrize("order", [["bank", "shop"], ["shop", "bank"]])
def test_a_first_message_past_the_limit_never_leaves(tmp_path, order):
    agreed = study(channel={"max_exposure": 0.1}, features={"kind": "parties", "order": order})
    parties = Consortium(tmp_path, dealt(TABLE), agreed)
    assert "a gain of 0 " in parties.train()[order[0]].text
    assert parties.predict(dealt(TABLE))[0] == order[0]
    assert not steps(parties) & {"a1", "a2", "sum"}
