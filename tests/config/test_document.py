"""How YAML becomes settings: text as typed, every mistake at once, and limits that are met quickly."""

import json
import time

import pytest
from ruamel.yaml import YAML

from netagg import InputError
from netagg.config.document import read_setting
from netagg.config.load import load_config
from netagg.config.table import FileOptions
from netagg.pipeline.plan.build import make_plan
from netagg.store.folder import Store

HARD = "data: {kind: hard, k: 3, rows: 100}"
SPELLINGS = ["007", "2024.10", "2024-01-31", "0000-00-00", "1e3", "1_000", "0x1F", ".inf", "TRUE", "+1", "="]


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "c.yaml").write_text(text, encoding="utf-8")
        return load_config([tmp_path / "c.yaml"])

    for name in ("t.csv", "1.50"):
        (tmp_path / name).write_text("x,y\n1,0\n")
    return load


@pytest.mark.parametrize("word", SPELLINGS)
def test_text_is_taken_as_typed(load, word):
    options = ", ".join(f"{key}: {word}" for key in ("label", "positive", "sheet", "id", "numeric"))
    config = load(
        f"studies:\n  s:\n    data: {{kind: table, path: t.csv, {options}, missing: [{word}, null, ~]}}\n"
        f"    network: {{kind: explicit, "
        f"agents: {{{word}: {{features: [{word}]}}, b: {{parents: {word}}}}}}}\n"
        f"    sweep: {{data.drop: [[{word}]], data.missing.0: [{word}], data.sheet: [{word}, null]}}\n"
    )
    first, second = config.studies["s"]
    data, agents = first.settings.data, first.settings.network.agents
    assert [data.label, data.positive, data.sheet, data.id, *data.numeric, *data.drop] == [word] * 6
    assert data.missing == [word, "null", "~"]
    assert agents[word].features == agents["b"].parents == [word]
    assert (first.swept["data.sheet"], second.settings.data.sheet) == (word, None)
    assert read_setting(FileOptions, "missing", f"[{word}, 2]") == [word, "2"]


def test_names_are_text_and_numbers_are_numbers(load, tmp_path):
    config = load("""
        seed: 0x10
        studies:
          1.10:
            data:
              {kind: table, label: y, header: 02, positive: {at_least: 1e1}, missing: NULL,
               path: {01: 1.50, 1: {path: t.csv, sheet: &both 010}}, id: 00}
            features: {kind: parties, order: [1, 01]}
            replicates: *both
            sweep: {tolerance: [1e-3], data.path.1.sheet: [1.0], fit.intercept: [False]}
          1.1:
            protocol: social
            agents: {from_study: 1.10, case: 00}
            hypotheses: [null, 1.0]
            graph: {kind: ring}
            step_sizes: 1e-1
        """)
    (table,), (social,) = config.studies["1.10"], config.studies["1.1"]
    data = table.settings.data
    assert table.swept == {"data.path.1.sheet": "1.0", "fit.intercept": False, "tolerance": 0.001}
    assert (config.seed, data.header, data.positive.at_least, table.settings.replicates) == (16, 2, 10, 10)
    assert (data.path["01"].path.name, data.missing, table.settings.features.order) == (
        "1.50",
        ["NULL"],
        ["1", "01"],
    )
    assert (social.settings.hypotheses, social.settings.step_sizes) == (["null", "1.0"], [0.1])

    plan = make_plan(config, Store(tmp_path))
    YAML().dump(json.loads(json.dumps(config.written)), tmp_path / "again.yaml")
    assert make_plan(load_config([tmp_path / "again.yaml"]), Store(tmp_path)).version == plan.version


def test_a_value_on_the_command_line():
    typed = {"header": "3", "sheet": "2024.10", "delimiter": "|", "decimal": ",", "id": "#no", "drop": "[a"}
    assert {key: read_setting(FileOptions, key, text) for key, text in typed.items()} == typed | {"header": 3}


def test_anchors_and_merges_mean_what_they_mean_in_yaml(load):
    text = f"""
        studies:
          a: &a {{{HARD}, replicates: 2, network: &star {{kind: star, spokes: 2}}}}
          b: &b {{<<: *a, replicates: 3, holdout: 0.5}}
          c: {{tolerance: 0.1, <<: [*a, *b], network: {{<<: *star, spokes: 4}}}}
        """
    assert json.dumps(load(text).written) == json.dumps(YAML(typ="safe").load(text))


def test_every_mistake_is_named_once(load):
    with pytest.raises(InputError) as refusal:
        load(f"""
            sed: 1
            figures: {{wide: 3, font_size: 1}}
            studies:
              a: {{data: {{kind: hard, k: 1, row: 9}}, netwrk: , fit: {{prio: auto}},
                  sweep: {{holdout: [0, 0.1]}}}}
              b: {{{HARD}, colour: red, sweep: {{data.k: 4}}}}
              c d: {{protocol: social, agents: {{from_study: a, cse: 1}}, graph: {{kind: ring, hubs: 1}}}}
              e: {{data: {{kind: table, label: y, path: {{p: {{path: t.csv, shet: 1}}}},
                  positive: {{at_lest: 1}}}}}}
            """)
    lines = str(refusal.value).splitlines()
    assert sorted(line.rpartition(": ")[0] for line in lines) == sorted(
        [
            *("sed", "figures.wide", "figures.font_size", "study 'c d'"),
            *(f"study 'a': {key}" for key in ("data.k", "data.row", "netwrk", "fit.prio")),
            *("study 'b': colour", "study 'b': sweep.data.k"),
            *("study 'c d': agents.cse", "study 'c d': graph.hubs"),
            *("study 'e': data.path.p.shet", "study 'e': data.positive.at_lest"),
        ]
    )


def doubling(first, template):
    return "\n".join(
        [f"k0: &k0 {first}", *(f"k{n + 1}: &k{n + 1} {template.replace('@', f'*k{n}')}" for n in range(30))]
    )


def copies(count, study):
    return f"studies:\n  s: &s {{{study}}}\n" + "".join(f"  s{number}: *s\n" for number in range(count))


AGENTS = ", ".join(f"a{number}: {{features: x1}}" for number in range(200))
LARGE = {
    "lists": (doubling("[1]", "[@, @]"), "limit of 500,000 values"),
    "merges": (doubling("{a: 1}", "{<<: [@, @]}"), "limit of 500,000 values"),
    "long text": (doubling("x" * 20_000, "[@, @]"), "limit of 500,000 values"),
    "nesting": ("studies: " + "{a: " * 2000 + "}" * 2000, "limit of 32 levels"),
    "nesting by aliases": (doubling("[1]", "[[@]]"), "limit of 32 levels"),
    "itself": ("studies: &s {a: *s}", "&s contains itself"),
    "merges itself": ("studies: &s {<<: *s}", "&s contains itself"),
    "dotted key": (copies(0, f"{HARD}, sweep: {{{'a.' * 400}a: [1]}}"), "cannot be swept"),
    "studies": (copies(1000, HARD), "1,001 are more than the limit of 1,000"),
    "cases": (
        copies(900, f"{HARD}, sweep: {{data.k: &x {list(range(2, 102))}, data.rows: *x}}"),
        "9,010,000 runs are more than the limit of 50,000",
    ),
    "a mistake in every case": (
        copies(4, f"{HARD}, colour: 1, sweep: {{data.k: &x {list(range(2, 102))}, data.rows: *x}}"),
        "study 's3': colour: unknown key",
    ),
    "replicates": (copies(9, f"{HARD}, replicates: 9000"), "90,000 runs are more than the limit of 50,000"),
    "swept network": (
        copies(
            0,
            f"{HARD}, network: {{kind: explicit, agents: {{{AGENTS}}}}}, "
            f"sweep: {{data.k: &x {list(range(2, 102))}, data.rows: *x}}",
        ),
        "the limit is 2,000,000",
    ),
    "long networks": (copies(999, f"{HARD}, network: {{kind: path, depth: 1000000}}"), "limit is 20,000"),
}


@pytest.mark.parametrize("name", LARGE)
def test_what_is_too_large_is_refused_quickly(load, tmp_path, name):
    text, words = LARGE[name]
    start = time.process_time()
    with pytest.raises(InputError, match=words):
        make_plan(load(text), Store(tmp_path))
    assert time.process_time() - start < 3
