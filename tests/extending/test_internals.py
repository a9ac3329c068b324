"""One module reaches into Snakemake, and only into releases that the tests have run on."""

import ast
import re
import tomllib
from importlib.resources import files

from packaging.requirements import Requirement
from packaging.version import Version

from project import CHECKOUT

PUBLIC = {"snakemake.io": {"ancient", "report", "touch"}, "snakemake.utils": {"min_version"}}
INTERNALS = CHECKOUT / "workflow/netagg/pipeline/internals.py"


def reaches_in(source):
    """Imports from Snakemake beyond its manual, and uses of its `workflow` or of `Engine`'s own."""
    imports = re.findall(
        r"^ *((?:from|import) snakemake\S*(?: import (?:\([^)]*\)|.*))?)", source, re.MULTILINE
    )
    nodes = [ast.parse(line).body[0] for line in imports]
    found = [
        ast.unparse(node)
        for node in nodes
        if not {alias.name for alias in node.names} <= PUBLIC.get(getattr(node, "module", None), set())
    ]
    return found + re.findall(r"(?<![/\w])_?workflow\.\w+|engine\._\w+", source)


def test_no_other_file_reaches_into_snakemake():
    sources = [*CHECKOUT.glob("workflow/**/*.py"), *CHECKOUT.glob("workflow/rules/*.smk")]
    sources += [CHECKOUT / "Snakefile", CHECKOUT / "workflow/Snakefile"]
    assert {file for file in sources if reaches_in(file.read_text())} == {INTERNALS}


def test_the_check_that_is_switched_off_exists():
    """Its replacement would go unnoticed in every other test, which has too few stages."""
    assert "self._check_groups()" in (files("snakemake") / "dag.py").read_text()


def test_no_release_beyond_the_locked_one_is_allowed():
    """CI runs the lock file's releases, and the lowest that are allowed."""
    declared = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"]
    bounds = {each.name: each.specifier for each in map(Requirement, declared) if "snakemake" in each.name}
    locked = dict(
        re.findall(r"^(\S+)==(\S+)", (CHECKOUT / "envs/requirements.lock").read_text(), re.MULTILINE)
    )
    assert len(bounds) == 2
    for name, allowed in bounds.items():
        major, minor, patch = Version(locked[name]).release
        assert locked[name] in allowed
        assert not any(
            allowed.filter([f"{major}.{minor}.{patch + 1}", f"{major}.{minor + 1}", f"{major + 1}"])
        )
