"""Parties that share only some of their ids."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import HealthCheck, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit

from netagg.config.fit import Fit
from netagg.data.design import Labelling
from netagg.data.new_rows import read_new_rows
from netagg.data.prepare_table import prepare_table
from netagg.data.starter import work_out
from netagg.data.table import load_table
from netagg.errors import InputError
from netagg.files.notation import Notation
from netagg.models.turn import Method
from netagg.relay import withholding
from netagg.relay.pooled import fit_pooled
from netagg.relay.sample import assemble

LEFT = {"id": "id", "join": "left"}


def csv(**frames):
    return {party: frame.to_csv(index=False) for party, frame in frames.items()}


def bank_and_shop(rows=5000, shared=200, columns=20):
    rng = np.random.default_rng(0)
    bank = pd.DataFrame({"id": np.arange(rows), "x": rng.normal(size=rows).round(3)})
    shop = pd.DataFrame(rng.normal(size=(shared, columns)).round(3)).add_prefix("s")
    shop["kind"], shop["id"] = rng.choice(["a", "b"], shared), np.arange(shared)
    bank["y"] = (rng.random(rows) < expit(bank["x"] + shop["s0"].reindex(bank["id"]).fillna(-1))) * 1
    return bank, shop


@hypothesis_settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=12)
@given(st.lists(st.sets(st.integers(2, 12)), min_size=3, max_size=3), st.permutations("abc"), st.booleans())
def test_a_left_join_is_pandas_merge(read, extra, order, two_labels):
    a, b, c = (pd.DataFrame({"id": [*ids, 0, 1]}) for ids in extra)
    a = a.assign(x=np.sin(a["id"]).round(2), y=(a["id"] % 2).mask(a["id"] == 5))
    b = b.assign(day=pd.Timestamp("2024-01-20") + pd.to_timedelta(b["id"], "D"))
    c = c.assign(kind=np.where(c["id"] % 3 == 2, "p", "q"))
    merged = a.merge(b, on="id", how="outer" if two_labels else "left").merge(c, on="id", how="left")
    if two_labels:
        b["y"] = b["id"] % 2
    merged = merged[merged["y"].notna() | (two_labels & merged["day"].notna())].sort_values("id")
    files = csv(a=a, b=b, c=c)
    try:
        table = read({party: files[party] for party in order}, **LEFT)
    except InputError as error:  # So few rows can pair off with the label.
        assert "copy of it" in str(error)
        return
    assert table.rows.tolist() == merged["id"].astype(str).tolist()
    np.testing.assert_array_equal(table.label, merged["id"] % 2)
    np.testing.assert_array_equal(table.features["a.x"], merged["x"])
    np.testing.assert_array_equal(table.features["b.day"], merged["day"])
    assert table.features["c.kind"].astype("str").fillna("").tolist() == merged["kind"].fillna("").tolist()


def test_equal_indicators_give_the_fit_of_one_and_no_prior(settings):
    bank, shop = bank_and_shop()
    table = load_table(settings(csv(shop=shop, bank=bank), **LEFT))
    assert table.notes[0] == (
        "shop: 200 rows read, 200 matched, 0 dropped. It lacks 4,800 of the 5,000 ids, and counts as missing "
        "there."
    )
    assert "imputed" not in str(table.notes) and not table.selection
    design, columns, label, *_ = prepare_table(table, 0, True)
    sample = assemble(design, dict(zip([t.name for t in design.terms], columns, strict=True)), label, False)
    pooled, _, logit = fit_pooled(sample, Method.of(Fit(), sample.loss))
    merged = bank.merge(shop.assign(kind=shop["kind"] == "b", has=1), how="left").astype(float).fillna(0)
    stock = sm.Logit(merged["y"], sm.add_constant(merged.drop(columns=["id", "y"]))).fit(disp=0)
    assert not pooled.prior
    np.testing.assert_allclose(logit, stock.fittedvalues, atol=1e-6)


@pytest.mark.parametrize(("blanks", "hidden"), [(0, 0), (3, 3), (12, 0)])
def test_a_few_blanks_do_not_hide_among_absent_rows(settings, blanks, hidden):
    bank, shop = bank_and_shop(400, 100, 2)
    shop.loc[: blanks - 1, "s1"] = np.nan
    table = load_table(settings(csv(bank=bank, shop=shop), **LEFT))
    assert (f"Missing values are imputed in: shop.s1 ({blanks})." in table.notes) == bool(blanks)
    design, columns, *_ = prepare_table(table, 0, True)
    codings = {entry["feature"]: entry for entry in design.encoding["features"]}
    terms = [term for _, term, *_ in withholding._of_features(design, codings, columns)]
    assert terms == ["shop.s0 (missing)", "shop.s1 (missing)", "shop.kind (missing)"][:hidden]


def test_copies_of_the_label_are_found_in_a_small_partner(refusal):
    bank, shop = bank_and_shop(2000, 80, 1)
    shop["twin"], shop["mark"] = bank["y"].map({0: "no", 1: "yes"}), bank["y"].map({1: "x"})
    assert "drop: [shop.twin, shop.mark]" in refusal(csv(bank=bank, shop=shop), **LEFT)
    positives = bank.loc[bank["y"] == 1, ["id", "x"]]
    assert "having a row there is a copy of the label" in refusal(csv(bank=bank, shop=positives), **LEFT)


@pytest.mark.parametrize(("ours", "theirs"), [("007", "7"), ("ab", "AB"), ("a 1", "a1")])
def test_ids_that_nearly_match_are_not_left_unmatched(read, refusal, ours, theirs):
    files = {"b": f"id,x\n{theirs},0.5\n 9 ,1.5\n", "a": f"id,y\n{ours},0\n9,0\n8,1\n"}
    assert "1 ids differ only in leading zeros, letter case or spaces" in refusal(files, **LEFT)
    table = read(files, **LEFT, id_match="loose")
    assert table.features["b.x"].set_axis(table.rows).dropna().to_dict() == {ours: 0.5, "9": 1.5}


def test_a_partner_with_no_labelled_id_is_refused(refusal):
    files = {"a": "id,y\n1,0\n2,1\n", "b": "id,x\nK1,0.5\n"}
    assert "b.csv has none of the labelled ids: a.csv has '1', '2'; b.csv has 'K1'" in refusal(files, **LEFT)


@pytest.mark.parametrize(
    ("rows", "matched", "words"),
    [
        ("9,1,a,2024-01-20\n1,2,b,2024-01-21\n", 1, "2 rows read, 1 matched, 1 dropped. It lacks 2 of the 3"),
        ("K9,1,a,2024-01-20\n", 0, "a file matches none: shop.new has 'K9'"),
        (",1,a,2024-01-20\n", 0, "1 dropped (1 with no id). It lacks 3 of the 3"),
        ("", 0, "shop: 0 rows read, 0 matched, 0 dropped. It lacks 3 of the 3"),
    ],
)
def test_every_new_row_of_the_label_s_party_stays(settings, tmp_path, rows, matched, words):
    trained = settings({"shop": "", "bank": ""}, **LEFT)
    files = {party: tmp_path / f"{party}.new" for party in ("shop", "bank")}
    files["shop"].write_text(f"id,n,t,d\n{rows}")
    files["bank"].write_text("id,x\n3,0.3\n1,0.1\n2,0.2\n")
    kinds = {"bank.x": "number", "shop.n": "number", "shop.t": "text", "shop.d": "date"}
    notations = {name: Notation(kind) for name, kind in kinds.items()}
    new = read_new_rows(trained, files, notations, labelling=Labelling({"bank": {}}))
    assert (new.rows.tolist(), new.features["bank.x"].tolist()) == (["3", "1", "2"], [0.3, 0.1, 0.2])
    assert pd.DataFrame(new.features).filter(like="shop").notna().sum(axis=1).tolist() == [0, 3 * matched, 0]
    assert words in " ".join(new.notes)


@pytest.mark.parametrize(("shared", "join"), [(190, None), (189, "left")])
def test_init_keeps_the_rows_if_over_a_twentieth_would_go(settings, shared, join):
    bank, shop = bank_and_shop(200, shared, 1)
    files = {party: file.path for party, file in settings(csv(shop=shop, bank=bank), id="id").path.items()}
    data, choices, table, *_ = work_out(files, {"label": "y"})
    assert (data.get("join"), len(table.label)) == (join, 200 if join else shared)
    assert choices.get("join") == (join and "An inner join would lose 11 of the 200 labelled rows (5.5%).")


def selection(read, matched, dropped, twice=False, **options):
    bank = pd.DataFrame({"y": [*matched, *dropped]}).rename_axis("id").reset_index()
    shop = pd.DataFrame({"id": range(len(matched)), "x": 0.5})
    return read(csv(shop=shop, bank=bank, **({"again": bank} if twice else {})), id="id", **options).selection


def ones(count, rows):
    return [1] * count + [0] * (rows - count)


@pytest.mark.parametrize(
    ("dropped", "words"),
    [
        (ones(220, 1000), "5% of the 200 matched rows are positive, against 22% of the 1,000 labelled rows"),
        (ones(3, 1000), "against fewer than 10 of the 1,000"),
        (ones(28, 30), "against all but fewer than 10 of the 30"),
        (ones(70, 1000), ""),
        (ones(9, 9), ""),
    ],
)
def test_dropped_rows_that_differ_are_named(read, dropped, words):
    sentence = selection(read, ones(10, 200), dropped)
    assert words in sentence and ("`join: left`" in sentence) == bool(words)
    assert selection(read, ones(10, 200), dropped, twice=True) == sentence


def test_dropped_classes_are_named_only_if_common(read):
    matched = ["a", "b"] * 500
    sentence = selection(read, matched, ["a", "b"] * 20 + ["c"] * 10, target="classes")
    assert "0% of the 1,000 matched rows are of the class c, against 20% of the 50" in sentence
    assert not selection(read, matched, ["a", "b"] * 20 + ["c"] * 9, target="classes")


def test_dropped_numbers_differ_by_welch_s_test(read):
    rng = np.random.default_rng(0)
    matched, dropped = rng.normal(100, 10, 300).round(1), rng.normal(100, 20, 40).round(1)
    found = set()
    for shift in range(0, 16, 2):
        sentence = selection(read, matched, dropped + shift, target="number")
        assert bool(sentence) == (stats.ttest_ind(matched, dropped + shift, equal_var=False).pvalue < 0.01)
        found.add(bool(sentence))
    assert len(found) == 2
    assert f"is {matched.mean():.3g} in the 300 matched rows, against {dropped.mean() + 14:.3g}" in sentence
    assert not selection(read, matched, [*dropped, 1e6], target="number")
