import shutil
import subprocess
import sys

import grimp
import pytest

from netagg.config.imports import imports_in
from netagg.config.load import parse_config
from netagg.pipeline.plan.build import make_plan
from netagg.pipeline.plan.code import PACKAGE, code_hash, package_names, sources
from netagg.store.folder import Store

RULES = sorted(
    path.stem
    for path in (PACKAGE / "pipeline/steps").glob("*.py")
    if "(job: Job, store: Store" in path.read_text() and path.stem != "runner"
)
LARGE = {"data": {"kind": "hard", "k": 8, "rows": 1_000_000}, "network": {"kind": "path", "depth": 2000}}


def jobs_of(tmp_path, **studies):
    return make_plan(parse_config({"studies": studies}, tmp_path), Store(tmp_path)).jobs


def stages(jobs):
    return [ref for ref, job in jobs.items() if job.rule == "stage"]


@pytest.mark.parametrize("rule", RULES)
def test_an_id_covers_every_module_that_its_step_imports(rule):
    graph = grimp.build_graph("netagg", cache_dir=None, exclude_type_checking_imports=True)
    for package in (f"netagg.models.{name}" for name in ("learners", "channels", "losses")):  # By name.
        for module in graph.find_children(package):
            graph.add_import(importer=package, imported=module)
    modules = graph.find_upstream_modules(f"netagg.pipeline.steps.{rule}") | {f"netagg.pipeline.steps.{rule}"}
    expected = {
        module.removeprefix("netagg.").replace(".", "/") + ".py"
        for module in modules
        if not graph.find_children(module)
    }
    assert {file for file in sources(rule) if file.endswith(".py") and "__init__" not in file} == expected
    assert "pipeline/steps/__init__.py" in sources(rule)


def test_every_way_to_import_is_seen():
    source = b"""
import sklearn.tree, os
from . import sibling
from ..above import (
    first,  # import nothing
    second as other,
)
if TYPE_CHECKING:
    import types_only
def late():
    "import not_this"
    if True: import lightgbm
    importlib.import_module("scipy.special"), import_module(f"netagg.models.{name}")
"""
    assert imports_in(source, "netagg.relay") == [
        *("lightgbm", "netagg.above.first", "netagg.above.second", "netagg.models.*"),
        *("netagg.relay.sibling", "os", "scipy.special", "sklearn.tree"),
    ]


def test_a_new_import_brings_its_package_and_that_one_s_requirements_into_the_id(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "netagg")
    with (tmp_path / "netagg/pipeline/steps/report.py").open("a") as step:
        step.write("from . import added\n")
    (tmp_path / "netagg/pipeline/steps/added.py").write_text("from sklearn import tree\n")
    code = (
        "from netagg.pipeline.plan.code import *; print(*sources('report'), *package_names('report', True))"
    )
    found = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert {"pipeline/steps/added.py", "scikit-learn", "joblib", "report/templates/report.html"} <= set(found)
    assert "joblib" not in package_names("report", True)


def test_only_the_report_depends_on_plotting():
    for rule in set(RULES) - {"summarise", "report"}:
        assert not [file for file in sources(rule) if file.startswith("report/")], rule
        assert "matplotlib" not in package_names(rule), rule
    assert {"numba", "numpy", "scipy"} <= set(package_names("stage"))
    assert "llvmlite" in package_names("stage", required=True)


def test_a_table_depends_on_the_package_that_ships_data_sets():
    assert "statsmodels" in package_names("table")


@pytest.mark.parametrize("rule", ["generate", "partition", "pooled", "stage"])
def test_the_code_of_every_rule_before_a_stage_enters_its_id(tmp_path, monkeypatch, rule):
    before = stages(jobs_of(tmp_path, s=LARGE))
    monkeypatch.setattr(
        "netagg.pipeline.plan.jobs.code_hash", lambda name: "edited" if name == rule else code_hash(name)
    )
    assert not set(before) & set(stages(jobs_of(tmp_path, s=LARGE)))


def test_stage_boundaries_stay_when_the_network_grows(tmp_path):
    before = stages(jobs_of(tmp_path, s=LARGE))
    deeper = stages(jobs_of(tmp_path, s=LARGE | {"network": {"kind": "path", "passes": 500}}))
    assert len(before) > 2
    assert deeper[: len(before) - 1] == before[:-1]
    for change in ({"replicates": 2}, {"sweep": {"data.k": [4, 8]}}, {"tolerance": 0.1}):
        assert set(before) <= set(stages(jobs_of(tmp_path, renamed=LARGE | change)))


@pytest.mark.parametrize(
    "change",
    [
        {"fit": {"silence": 0.01}},
        {"fit": {"intercept": True}},
        {"fit": {"prior": "always"}},
        {"fit": {"message": "probability"}},
        {"holdout": 0.1},
        {"features": {"kind": "cyclic", "per_agent": 2}},
        {"features": {"kind": "greedy"}},
        {"network": {"kind": "path", "depth": 2000, "parents": 2}},
        {"network": {"kind": "layered", "depth": 2000, "width": 1}},
        {"keep_logits": "needed"},
    ],
)
def test_a_setting_that_matters_changes_every_stage(tmp_path, change):
    fixed = LARGE | {"stage_agents": 500}
    assert not set(stages(jobs_of(tmp_path, s=fixed))) & set(stages(jobs_of(tmp_path, s=fixed | change)))


def test_the_order_of_parties_is_a_setting(tmp_path):
    def study(columns):
        return LARGE | {"features": {"kind": "parties", "columns": columns}}

    one, other = ({"a": "x1", "b": "x2"}, {"b": "x2", "a": "x1"})
    assert not set(stages(jobs_of(tmp_path, s=study(one)))) & set(stages(jobs_of(tmp_path, s=study(other))))


def test_a_thousand_small_runs_are_tens_of_jobs(tmp_path):
    study = {
        "data": {"kind": "hard", "k": 4, "rows": 5000},
        "replicates": 50,
        "sweep": {"data.k": list(range(2, 22))},
    }
    assert 8 < len(jobs_of(tmp_path, s=study)) < 100


def test_planning_loads_no_numerical_package():
    script = (
        "import sys, netagg.pipeline.driver, netagg.cli.main, netagg.pipeline.plan.build;"
        "print({'numpy', 'pandas', 'scipy', 'statsmodels', 'networkx', 'pyarrow'} & set(sys.modules))"
    )
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
        == "set()\n"
    )
