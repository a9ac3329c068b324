"""Commands that list, compare, name and bring back versions."""

import json
import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from netagg.cli.options import ResultsFolder, Version
from netagg.errors import InputError
from netagg.store.folder import RESULTS, Store
from netagg.store.integrity import write_atomically
from netagg.store.lock import locked
from netagg.store.versions import history
from netagg.store.versions.diff import differences
from netagg.store.versions.publish import make_current
from netagg.store.versions.verify import require_whole
from netagg.words import first_lines

_MOST_LINES = 40
_MOST_PANELS = 12


def log(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    results: ResultsFolder = RESULTS,
) -> None:
    """List the versions, newest first. A star marks the current one."""
    store = Store(results)
    entries = history.log_entries(store)
    for version in sorted(set(history.wanted_versions(store)) - {entry["version"] for entry in entries}):
        print(f"netagg: version {version} has no sound manifest. See `verify --repair`.", file=sys.stderr)
    if as_json:
        print(json.dumps(entries, indent=2))
        return
    for entry in entries:
        when = datetime.fromisoformat(entry["created"]).astimezone().strftime("%Y-%m-%d %H:%M:%S")
        names = f"  [{', '.join(entry['names'])}]" if entry["names"] else ""
        commit = f"  git {entry['git_commit'][:8]}" if entry["git_commit"] else ""
        star = "*" if entry["current"] else " "
        print(f"{star} {entry['version']}  {when}{commit}{names}  {', '.join(entry['studies'])}")


def diff(
    old: Version,
    new: Version = "current",
    plot: Annotated[
        Path | None, typer.Option(help="Draw both versions' curves in this .svg, .pdf or .png file.")
    ] = None,
    results: ResultsFolder = RESULTS,
) -> None:
    """Show what changed in settings, inputs, code, packages and headline figures."""
    if plot and plot.suffix.lower() not in (".svg", ".pdf", ".png"):
        raise InputError(f"{plot} should end in .svg, .pdf or .png.", "--plot")
    if plot and any(
        each.is_relative_to(results.resolve()) for each in (plot.parent.resolve(), plot.resolve())
    ):
        raise InputError(f"{plot} is in the results folder, which netagg alone writes to.", "--plot")
    manifests = [history.find_version(Store(results), version) for version in (old, new)]
    sections = differences(*manifests)
    for heading, lines in sections.items():
        print(heading, *first_lines(lines, _MOST_LINES), sep="\n  ")
    if not sections:
        print("No differences.")
    if plot:
        _plot(Store(results), dict(zip((old, new), manifests, strict=True)), plot)


def _plot(store: Store, manifests: dict[str, history.Manifest], file: Path) -> None:
    from netagg.api.plotting import versions_figure
    from netagg.api.results import Results

    protocols = [
        {study: cases[0]["settings"]["protocol"] for study, cases in each["config"]["studies"].items()}
        for each in manifests.values()
    ]
    if not (shared := [study for study, kind in protocols[-1].items() if protocols[0].get(study) == kind]):
        raise InputError("the versions share no study of the same name and protocol.", "--plot")
    versions = {
        name[:8] if name == manifest["version"] else name: Results(store, manifest)
        for name, manifest in manifests.items()
    }
    drawn = shared[:_MOST_PANELS]
    write_atomically(file, versions_figure(versions, drawn, file.suffix.lower()[1:]))
    print(
        f"Drew {', '.join(drawn)} in {file}." + f" It has room for {len(drawn)} studies." * (drawn != shared)
    )


def checkout(version: Version, results: ResultsFolder = RESULTS) -> None:
    """Put back a version's tables, figures, report and manifest. Nothing is refitted."""
    store = Store(results)
    history.require_results(store)
    with locked(store):
        manifest = history.find_version(store, version)
        require_whole(store, manifest)
        make_current(store, manifest)
    print(f"Version {manifest['version']} is current: {store.report.resolve()}")


def name(
    version: Version,
    name: Annotated[str, typer.Argument(help="The new name.")],
    results: ResultsFolder = RESULTS,
) -> None:
    """Name a version. `gc` never drops a named one."""
    found = history.find_version(Store(results), version)["version"]
    history.give_name(Store(results), found, name)
    print(f"Version {found} is named {name}.")


def unname(
    name: Annotated[str, typer.Argument(help="A version's name.")], results: ResultsFolder = RESULTS
) -> None:
    """Remove a name. Its version stays."""
    history.require_results(Store(results))
    history.remove_name(Store(results), name)


def export(
    version: Version,
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    results: ResultsFolder = RESULTS,
) -> None:
    """Copy a version's report, figures, summary tables and config, with no row-level data."""
    from netagg.report import export as exporting

    manifest = history.find_version(Store(results), version)
    exporting.export(Store(results), manifest, folder)
    print(f"Exported version {manifest['version']} to {folder.resolve()}")
