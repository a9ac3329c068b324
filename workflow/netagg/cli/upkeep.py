"""Commands that check the store and free its space."""

from collections import Counter
from contextlib import chdir, nullcontext
from typing import Annotated

import typer

from netagg.cli.options import ResultsFolder, Trust
from netagg.errors import NetaggError
from netagg.store.folder import RESULTS, Store
from netagg.store.lock import locked
from netagg.store.versions import collect
from netagg.store.versions import verify as checks
from netagg.store.versions.history import find_version, require_results, version_ids


def verify(
    repair: Annotated[
        bool, typer.Option("--repair", help="Restore damaged files, or have the next run make them again.")
    ] = False,
    recompute: Annotated[
        bool, typer.Option("--recompute", help="Also compute a version again, and compare.")
    ] = False,
    version: Annotated[
        str | None, typer.Option(help="The version to recompute, if not the current one.")
    ] = None,
    trust: Trust = False,
    results: ResultsFolder = RESULTS,
) -> None:
    """Check every stored file against its hash."""
    store = Store(results)
    require_results(store)
    with locked(store) if repair or recompute else nullcontext():
        problems = checks.find_problems(store)
        for problem in problems:
            print(problem.path, problem.what)
        if not problems:
            print(f"All is sound: {len(version_ids(store)):,} version(s), {len(store.refs()):,} artefacts.")
        elif repair:
            print(*checks.repair(store), sep="\n")
            if checks.find_problems(store):
                print("Run the workflow to rebuild what is missing. An older version needs its own config.")
                return
        else:
            raise NetaggError(
                f"{len(problems):,} problem(s). Run `netagg verify --repair`, then the workflow."
            )
        if recompute:
            _recompute(store, find_version(store, version)["version"], trust)


def _recompute(store: Store, version: str, trust: bool) -> None:
    from netagg.pipeline.recompute import recompute

    counts: Counter[str] = Counter()
    absolute = Store(store.root.absolute())
    with chdir(absolute.root.parent):  # Jobs name their input files from there.
        for ref, outcome in recompute(absolute, version, trust):
            counts[outcome.partition(":")[0]] += 1
            if ":" in outcome:
                print(ref, outcome)
    tally = ", ".join(f"{count:,} {outcome}" for outcome, count in sorted(counts.items()))
    print(f"Recomputed version {version}: {tally}.")
    if counts["differs"]:
        raise NetaggError("the recomputed values differ from the stored ones.")


def gc(
    older_than: Annotated[
        str | None, typer.Option(help="Also drop unnamed versions older than this, such as 30d.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", "-n", help="Only show.")] = False,
    results: ResultsFolder = RESULTS,
) -> None:
    """Remove what no version needs. The current version and named ones always stay."""
    store, age = Store(results), None if older_than is None else collect.parse_age(older_than)
    require_results(store)
    with locked(store):
        garbage = collect.find_garbage(store, age)
        for version in collect.unreadable_versions(store):
            print(
                f"Every artefact stays, since version {version} has no sound record. See `verify --repair`."
            )
        for item in garbage:
            print(f"{item.size / 1e6:10,.1f} MB  {item.folder}", flush=True)
        total = _megabytes(garbage)
        if not garbage:
            print("Nothing to remove.")
        elif dry_run or not (yes or typer.confirm(f"Remove these {len(garbage):,} folders ({total})?")):
            print(f"Nothing removed. It would free {total}.")
        else:
            # A version may have been named while the question waited.
            garbage = [item for item in collect.find_garbage(store, age) if item in garbage]
            total = _megabytes(garbage)
            collect.remove_garbage(store, garbage)
            print(f"Freed {total}.")


def _megabytes(garbage: list[collect.Garbage]) -> str:
    return f"{sum(item.size for item in garbage) / 1e6:,.1f} MB"
