"""Splits by group, by time and in folds, from the config to the rows."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from netagg.cli.main import app
from netagg.config.load import load_config, parse_config
from netagg.config.split import Split
from netagg.data.prepare_table import prepare_table
from netagg.data.split import held_out_rows
from netagg.data.table import load_table
from netagg.errors import InputError
from netagg.models.folds import Folds, deal_groups

GROUP, TIME = Split(by="group", column="k"), Split(by="time", column="k")


@pytest.fixture
def table(settings):
    def load(keys, split, label=None, **options):
        rows = np.arange(len(keys))
        frame = pd.DataFrame({"k": keys, "x": np.sin(rows), "y": rows % 2 if label is None else label})
        return load_table(settings(frame.to_csv(index=False), **options), split=split)

    return load


def study(**keys):
    block = {"data": {"kind": "statsmodels", "name": "randhie", "label": "mdvis"}} | keys
    return parse_config({"studies": {"s": block}}, None).studies["s"][0].settings


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"split": {"by": "group"}}, "split.column: name the column"),
        ({"split": {"column": "k"}}, "split.by: .*`by: group`"),
        ({"split": {"by": "time", "column": "k", "folds": 3}}, "split.folds: .*latest"),
        ({"split": {"by": "time", "column": "k"}, "replicates": 2}, "replicates: .*same rows"),
        ({"split": {"folds": 5}, "holdout": 0.3}, "holdout: each of 5 folds"),
        ({"split": {"folds": 0}}, "split.folds"),
        ({"split": {"folds": "many"}}, "split.folds"),
        ({"split": {"folds": 20_000}}, "split.folds: 20,000 runs"),
        ({"split": {"folds": 2}, "data": {"kind": "hard", "k": 2, "rows": 99}}, "split: is for tables"),
    ],
)
def test_settings_without_a_sound_meaning_are_refused(keys, message):
    with pytest.raises(InputError, match=message):
        study(**keys)


def test_each_replicate_is_a_round_of_the_folds(table):
    settings = study(split={"folds": 3}, replicates=2)
    assert (settings.runs, settings.holdout) == (6, 1 / 3)
    assert type(settings).model_validate(settings.model_dump()) == settings
    label = np.arange(90) < 9
    rows = table(np.cos(np.arange(90)), settings.split, label)
    held = np.reshape([held_out_rows(rows, 1 / 3, 0, run) for run in range(6)], (2, 3, 90))
    assert (held.sum(axis=1) == 1).all()
    assert (held.sum(axis=2) == 30).all() and (held[..., label].sum(axis=2) == 3).all()
    assert (held[0] != held[1]).any()


@pytest.mark.parametrize("seed", range(12))
def test_groups_stay_whole_and_balanced(seed):
    rng = np.random.default_rng(seed)
    count, classes = [60, 300, 5000][seed % 3], 2 + seed % 2
    groups = np.repeat(np.arange(count), rng.geometric(0.15, count))
    label = (
        rng.integers(classes, size=count)[groups] if seed % 4 < 2 else rng.integers(classes, size=len(groups))
    )
    held = deal_groups(label, groups, [0.75, 0.25], rng)
    folds = Folds(label, True, groups).of_rows
    for parts in (held, folds):
        assert (pd.Series(parts).groupby(groups).nunique() == 1).all()
    assert np.abs(pd.Series(held).groupby(label).mean() - 0.25).max() < 2 / count + 0.001
    shares, largest = (pd.crosstab(each, label, normalize="columns").max() for each in (folds, groups))
    assert (shares < np.maximum(largest, 0.2) + 3 / count).all()  # One group can be more than a fold's share.


def test_a_class_in_one_group_is_trained_on_and_replicates_differ(table):
    keys = np.arange(120) // 4
    rows = table(keys, GROUP, np.where(keys == 7, 2, keys % 2), target="classes")
    held = np.array([held_out_rows(rows, 0.7, 0, run) for run in range(10)])
    assert not held[:, keys == 7].any()
    assert len(np.unique(held, axis=0)) == 10


def test_spellings_of_a_group_are_one_and_a_row_without_any_is_its_own(table):
    rows = table(["007", "7", "7.0", "Ab", " aB", "", "NA", "8"], GROUP)
    assert pd.factorize(rows.split_codes)[0].tolist() == [0, 0, 0, 1, 1, 2, 3, 4]
    assert "Each a group of its own for having no k: 2 rows." in rows.notes
    assert list(rows.features) == list(rows.notations) == ["x"]


@pytest.mark.parametrize(
    "times",
    [
        ["30.11.2023", "01.12.2023", "13.01.2024", "02.02.2024"],
        ["Nov 2023", "Dec 2023", "Jan 2024", "Feb 2024"],
        ["11.2023", "12.2023", "01.2024", "02.2024"],
        ["2024-01-01 09:00", "2024-01-01 10:00", "2024-01-01 23:00", "2024-01-02 01:00"],
        ["Q3 2023", "Q4 2023", "Q1 2024", "Q2 2024"],
        ["2023-W52", "2024-W1", "2024-W9", "2024-W10"],
        ["wave 1", "wave 2", "wave 9", "Wave 10"],
        [-1, 2.5, 9, 10],
    ],
)
def test_the_latest_rows_are_held_out_and_equal_times_stay_together(table, times):
    ranks = np.random.default_rng(0).permutation(np.repeat(np.arange(4), [10, 14, 9, 7]))
    rows = table([*(times[rank] for rank in ranks), ""], TIME)
    assert "Left out for having no k: 1 row." in rows.notes
    np.testing.assert_array_equal(held_out_rows(rows, 0.25, 0, 0), ranks == 3)
    np.testing.assert_array_equal(held_out_rows(rows, 0.35, 0, 0), ranks >= 2)
    assert "Held out: 7 rows, the latest by k." in " ".join(prepare_table(rows, 0.25, True).design.notes)


@pytest.mark.parametrize(
    ("keys", "split", "message"),
    [
        (["may", "jun"] * 10, TIME, "no clear order in time"),
        (["01/02/2024", "03/04/2024"] * 10, TIME, "dates: day-first"),
        ([2024] * 20, TIME, "1 value of 'k' leaves no rows held out"),
        ([0] * 19 + [1], TIME, "held-out rows without one of the classes"),
        ([""] * 20, TIME, "empty in every labelled row"),
        ([""] * 20, GROUP, "empty in every labelled row"),
        (np.arange(20) // 5, GROUP, "3 groups to train on"),
        (np.arange(20) // 2, Split(by="group", column="k", folds=11), "too many for 10 groups"),
        (np.arange(20), Split(by="group", column="kk"), "no column 'kk'.*Did you mean 'k'"),
        (np.arange(20), Split(by="group", column="y"), "split on the label"),
    ],
)
def test_a_split_that_cannot_be_made_names_the_cause(table, keys, split, message):
    with pytest.raises(InputError, match=message):
        prepare_table(table(keys, split), 0.25, True)


def test_the_column_follows_its_rows_through_a_join(settings):
    files = {"a": "id,y,x\n1,0,5\n2,1,7\n3,0,7\n4,1,6\n", "b": "id,k,z\n4,u,1\n9,w,1\n2,v,2\n1,u,1\n3,,3\n"}
    rows = load_table(settings(files, id="id"), split=GROUP)
    assert (rows.split_codes.tolist(), rows.parties) == ([0, 1, 2, 0], {"a": ["a.x"], "b": ["b.z"]})
    files["c"] = "id,k,w\n1,u,1\n2,,4\n3,v,2\n4,u,3\n"
    assert load_table(settings(files, id="id"), split=GROUP).split_codes.tolist() == [0, 1, 1, 0]
    files["c"] = files["c"].replace("4,u", "4,v")
    with pytest.raises(InputError, match=r"differ in 1 row. Name one of 'b.k', 'c.k'"):
        load_table(settings(files, id="id"), split=GROUP)


@pytest.mark.parametrize(
    ("name", "values", "grouped"),
    [
        ("customer_id", "{}", True),
        ("CustomerID", "C{:05}", True),
        ("Patient No.", "{:05}", True),
        ("id", "{}", True),
        ("loan_id", "L{}", True),
        ("postcode", "AB{}", False),
        ("zip_id", "{}", False),
        ("product_id", "P{}", False),
        ("customer_age", "{}", False),
        ("customers", "{}", False),
        ("account", "{}.25", False),
    ],
)
def test_init_splits_by_a_repeated_id_and_keeps_categories(tmp_path, name, values, grouped):
    rng = np.random.default_rng(0)
    keys = [values.format(key) for key in rng.integers(120, size=600)]
    frame = pd.DataFrame({name: keys, "x": rng.random(600), "y": rng.integers(2, size=600)})
    frame.to_csv(tmp_path / "t.csv", index=False)
    said = CliRunner().invoke(app, ["init", str(tmp_path), "--data", f"{tmp_path}/t.csv", "--label", "y"])
    settings = load_config([tmp_path / "config.yaml"]).studies["y"][0].settings
    assert settings.split == (Split(by="group", column=name) if grouped else Split())
    assert ("repeated id" in said.stdout) == grouped
    assert (name in load_table(settings.data, True, settings.split).features) != grouped
