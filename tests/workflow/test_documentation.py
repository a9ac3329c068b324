"""The docs say what the code does."""

import doctest
import inspect
import re
import runpy
import tomllib

import pandas as pd
import pytest
from ruamel.yaml import YAML

import netagg
from project import CHECKOUT, Project

PUBLIC = [name for name in netagg.__all__ if callable(getattr(netagg, name))]
REFERENCE = runpy.run_path(str(CHECKOUT / "scripts/reference.py"))


@pytest.fixture(scope="module")
def default_results(tmp_path_factory):
    study = YAML().load(CHECKOUT / "config/config.yaml")["studies"]["randhie"]
    study["replicates"] = 2
    project = Project(tmp_path_factory.mktemp("examples")).configure({"randhie": study})
    project.run()
    return project.folder


def test_the_reference_page_is_current():
    assert sorted(name for names in REFERENCE["TOPICS"].values() for name in names) == sorted(PUBLIC), (
        "Give each public name a topic in scripts/reference.py."
    )
    is_current = REFERENCE["PAGE"].read_text(encoding="utf-8") == REFERENCE["page"]()
    assert is_current, "To renew docs/python.md, run: python3 scripts/env.py python scripts/reference.py"


@pytest.mark.parametrize("name", PUBLIC)
def test_every_public_name_has_its_parameters_and_an_example_that_runs(name, default_results, monkeypatch):
    monkeypatch.chdir(default_results)
    scope = {"netagg": netagg, "pd": pd}
    public = getattr(netagg, name)
    for member in [public, *(function for _, function, _ in REFERENCE["members"](public))]:
        text = inspect.getdoc(member) or ""
        parameters = inspect.signature(member).parameters if inspect.isfunction(member) else []
        assert [each for each in parameters if each != "self" and each not in text] == [], member
        example = doctest.DocTestParser().get_doctest(text, scope, member.__qualname__, None, 0)
        failed, tried = doctest.DocTestRunner().run(example, clear_globs=False)
        assert tried and not failed, member
        scope = example.globs


def test_the_layers_are_those_of_the_import_contract():
    (contract,) = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["tool"]["importlinter"][
        "contracts"
    ]
    table = (CHECKOUT / "docs/development.md").read_text().partition("| Layer |")[2].partition("\n\n")[0]
    listed = [" | ".join(re.findall(r"`(\w+)`", row.split("|")[1])) for row in table.splitlines()[2:]]
    assert listed == contract["layers"]


def test_every_link_leads_to_a_file_and_a_heading():
    pages = [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md"), CHECKOUT / "config/README.md"]
    broken = []
    for page in pages:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor and target.exists() else []
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []
