"""The source and the packages that compute each rule's output, found by following imports."""

import hashlib
import json
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from netagg.config.imports import imports_in
from netagg.store.integrity import digest, file_hash, write_atomically
from netagg.store.job import Job

PACKAGE = Path(__file__).resolve().parents[2]
_SCANNER = [file_hash(path) for path in (Path(__file__), PACKAGE / "config/imports.py")]


@cache
def installed_version(package: str) -> str:
    """Read from its line alone. `metadata.version` parses a whole README, and every job asks for dozens."""
    for found in metadata.distributions(name=package):
        line = re.search(r"^Version: *(\S+)", found.read_text("METADATA") or "", re.MULTILINE)
        return line[1] if line else found.version
    return "none"  # As one that a stored version's estimator needed may be.


@cache
def _scan(file: str) -> tuple[str, frozenset[str], frozenset[str]]:
    """A file's hash, the package's files that it uses, and the other top-level modules that it imports."""
    source = (PACKAGE / file).read_bytes()
    sha256, package = hashlib.sha256(source).hexdigest(), ".".join(["netagg", *Path(file).parent.parts])
    if not file.endswith(".py"):
        return sha256, frozenset(), frozenset()
    names = _remembered(file, sha256, lambda: imports_in(source, package))
    own = [name for name in (package, *names) if name.partition(".")[0] == "netagg"]
    files = {found for name in own for found in _files(name)}
    if any(name.startswith("jinja2") for name in names):
        files.update(
            path.relative_to(PACKAGE).as_posix() for path in (PACKAGE / file).parent.glob("templates/*")
        )
    others = {name.partition(".")[0] for name in names} - {"netagg"} - sys.stdlib_module_names
    return sha256, frozenset(files), frozenset(others)


@cache
def _files(name: str) -> list[str]:
    """The files that importing a name runs. A closing `*` stands for any module of a subpackage."""
    *above, last = name.split(".")
    folder = PACKAGE.joinpath(*above[1:])
    options = [folder / f"{last}.py", folder / last / "__init__.py"] if above else [PACKAGE / "__init__.py"]
    if last == "*" and folder != PACKAGE:
        options = list(folder.glob("*.py"))
    found = [path.relative_to(PACKAGE).as_posix() for path in options if path.is_file()]
    return found + (_files(".".join(above)) if above else [])


def closure(start: Iterable[str], further: Callable[[str], Iterable[str]]) -> list[str]:
    """All that can be reached from `start`, sorted."""
    found, waiting = set[str](), set(start)
    while waiting:
        found |= waiting
        waiting = {other for each in waiting for other in further(each)} - found
    return sorted(found)


@cache
def sources(rule: str) -> dict[str, str]:
    """The SHA-256 of every file that the rule's step can load."""
    return {file: _scan(file)[0] for file in closure([f"pipeline/steps/{rule}.py"], lambda f: _scan(f)[1])}


@cache
def code_hash(rule: str) -> str:
    return digest(sources(rule))


def note_software(rule: str) -> None:
    """Take down what is installed, before a process that outlives this moment loads it."""
    for name in package_names(rule, required=True):
        installed_version(name)


def changed_software(job: Job) -> list[str]:
    """What is not as the job was planned, either now or when this process first looked."""
    is_edited = code_hash(job.rule) != job.code or any(
        file_hash(PACKAGE / file) != sha256 for file, sha256 in sources(job.rule).items()
    )
    return ["netagg's code"] * is_edited + [
        f"the package {name}"
        for name, version in job.packages.items()
        if not installed_version(name) == installed_version.__wrapped__(name) == version
    ]


def package_names(rule: str, required: bool = False) -> list[str]:
    """The installed packages that the rule's step imports, and with `required` those that they require."""
    return packages_of({module for file in sources(rule) for module in _scan(file)[2]}, required)


def packages_of(modules: Iterable[str], required: bool) -> list[str]:
    """The same for some top-level modules."""
    providers, requirements = _installed()
    names = {name for module in modules for name in providers.get(module, [])}
    return closure(names, lambda name: requirements[name] if required else [])


@cache
def _installed() -> Any:
    """The packages that provide each top-level module, and those that each package requires."""

    def read() -> Any:
        needs = {each.name.lower(): each.requires or [] for each in reversed(list(metadata.distributions()))}
        known = {re.sub(r"[-_.]+", "-", name): name for name in needs}
        for name, lines in needs.items():
            wanted = (
                re.split(r"[^\w.-]", line.lower())[0]
                for line in lines
                if "extra" not in line.partition(";")[2]
            )
            needs[name] = [found for each in wanted if (found := known.get(re.sub(r"[-_.]+", "-", each)))]
        providers = metadata.packages_distributions()
        return {module: [name.lower() for name in names] for module, names in providers.items()}, needs

    listings = [sorted(Path(folder).glob("*-info")) for folder in sys.path if folder]
    return _remembered("packages", digest([str(path) for listing in listings for path in listing]), read)


def _remembered(name: str, key: str, compute: Callable[[], Any]) -> Any:
    """Kept beside Python's own compiled files, since parsing takes longer than a run with nothing to do."""
    file = PACKAGE / "__pycache__" / "imports" / f"{name}.json"
    key = digest([key, _SCANNER])
    with suppress(OSError, ValueError, KeyError):
        return json.loads(file.read_bytes())[key]
    value = compute()
    with suppress(OSError):
        write_atomically(file, json.dumps({key: value}).encode())
    return value
