"""The source and the packages that compute each rule's output, found by following imports."""

import hashlib
import re
from functools import cache
from importlib.metadata import version
from pathlib import Path

from netagg.store.integrity import digest

PACKAGE = Path(__file__).resolve().parents[2]

_IMPORT = re.compile(
    r"^[ \t]*(?:from ([\w.]+) import (\([^)]*\)|.+)|import ([\w.]+))|import_module\(f?\"(\w+)", re.MULTILINE
)
_NUMERICAL = {
    "jinja2": ["jinja2"],
    "matplotlib": ["matplotlib"],
    "networkx": ["networkx"],
    "numba": ["numba", "llvmlite", "scipy"],  # Compiled code calls scipy's LAPACK.
    "numpy": ["numpy"],
    "pandas": ["pandas"],
    "pyarrow": ["pyarrow"],
    "python_calamine": ["python-calamine"],
    "scipy": ["scipy"],
    "seaborn": ["seaborn"],
    "statsmodels": ["statsmodels"],
}


@cache
def _scan(file: str) -> tuple[str, frozenset[str], frozenset[str]]:
    """A file's hash, the package's files that it uses, and the other packages that it imports."""
    source = (PACKAGE / file).read_text(encoding="utf-8")
    files: set[str] = set()
    packages: set[str] = set()
    for origin, names, plain, by_name in _IMPORT.findall(source):
        top, *parts = (origin or plain or by_name).split(".")
        packages.update(_NUMERICAL.get(top, []))
        if top == "netagg":
            module = "/".join(parts)
            if (PACKAGE / module).is_dir():
                options = ["/".join([*parts, f"{name}.py"]) for name in re.findall(r"\w+", names)]
                files.update(option for option in options if (PACKAGE / option).is_file())
            else:
                files.add(f"{module}.py")
        elif top == "jinja2":
            files.update(path.relative_to(PACKAGE).as_posix() for path in PACKAGE.glob("report/templates/*"))
    return hashlib.sha256(source.encode()).hexdigest(), frozenset(files), frozenset(packages)


@cache
def sources(rule: str) -> dict[str, str]:
    """The SHA-256 of every file that the rule's step can load."""
    found, waiting = {}, {f"pipeline/steps/{rule}.py"}
    while waiting:
        file = waiting.pop()
        found[file], used, _ = _scan(file)
        waiting |= used - found.keys()
    return dict(sorted(found.items()))


@cache
def code_hash(rule: str) -> str:
    return digest(sources(rule))


def package_names(rule: str) -> list[str]:
    return sorted({name for file in sources(rule) for name in _scan(file)[2]})


installed_version = cache(version)
