"""What the plan makes of a model: the ids of a user's code, and the cost of each learner."""

import pytest

from netagg.config.load import parse_config
from netagg.pipeline.plan.build import make_plan
from netagg.pipeline.plan.code import installed_version
from netagg.store.folder import Store

DATA = {"kind": "hard", "k": 4, "rows": 20_000}


def planned(folder, fit, data=DATA, version_of=installed_version):
    config = parse_config({"studies": {"s": {"data": data, "fit": fit}}}, folder)
    return make_plan(config, Store(folder / "results"), version_of)


def ids(plan, *rules):
    return {job.id for job in plan.jobs.values() if job.rule in rules}


def test_a_users_code_enters_the_ids_of_fits_by_its_bytes_and_packages(tmp_path):
    def plan(folder, file="own.py", own="", helper="", arguments=(), **options):
        (folder := tmp_path / folder).mkdir()
        (folder / file).write_text(f"import helper\n{own}")
        (folder / "helper.py").write_text(f"import openpyxl\n{helper}")
        return planned(folder, {"model": {"use": f"{file}:Model", "with": dict(arguments)}}, **options)

    first = plan("first")
    assert plan("moved", "renamed.py").version == first.version
    for other in (
        plan("edited", own="A = 1"),
        plan("helper", helper="A = 1"),
        plan("arguments", arguments={"depth": 2}),
        plan("upgraded", version_of=lambda name: "99" if name == "openpyxl" else installed_version(name)),
    ):
        assert ids(first, "pooled", "stage").isdisjoint(ids(other, "pooled", "stage"))
        assert ids(first, "generate", "partition") == ids(other, "generate", "partition")
    manifest = first.publish.settings["manifest"]
    assert manifest["inputs"].keys() == {"own.py", "helper.py"}
    assert manifest["packages"]["openpyxl"] == installed_version("openpyxl")


def cost(plan):
    fits = [job.cost for job in plan.jobs.values() if job.rule in ("pooled", "stage")]
    return sum(each.seconds for each in fits), max(each.memory for each in fits)


@pytest.mark.parametrize(
    "fit", [{"penalty": 1}, {"model": "additive"}, {"model": "trees"}, {"model": {"use": "sklearn.svm:SVR"}}]
)
def test_a_heavier_model_gets_more_time_and_memory(tmp_path, fit):
    (seconds, memory), (plain_seconds, plain_memory) = (cost(planned(tmp_path, each)) for each in (fit, {}))
    assert seconds > 3 * plain_seconds
    assert memory > 1.5 * plain_memory


def test_the_cost_grows_with_the_classes_in_a_files_first_lines(tmp_path):
    seconds = []
    for classes in (3, 30):
        lines = (f"{row};{row % 7};c{row % classes}\n" for row in range(5_000))
        (tmp_path / "rows.csv").write_text("a;b;y\n" + "".join(lines))
        data = {"kind": "table", "path": "rows.csv", "label": "y", "target": "classes"}
        seconds.append(cost(planned(tmp_path, {"model": "trees"}, data))[0])
    assert seconds[1] > 10 * seconds[0]  # A tree for each class, on more heard columns.
