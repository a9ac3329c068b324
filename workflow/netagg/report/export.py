"""A version's shareable part: its report, figures and tables, less the terms that are withheld."""

import json
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from ruamel.yaml import YAML

from netagg.errors import NetaggError
from netagg.relay.shareable import TABLES, shareable
from netagg.relay.withholding import withheld_terms
from netagg.report.page import render_page
from netagg.store.artefact import Artefact, Draft
from netagg.store.folder import Store
from netagg.store.integrity import write_atomically
from netagg.store.parquet import concatenate, read_table
from netagg.store.versions.history import Manifest

if TYPE_CHECKING:
    from netagg.report.study_results import StudyResults

_RECORDED = "published/withheld.parquet"
"""A table study's summary without this file is from store format 1, whose figure of terms shows them all."""


def export(store: Store, manifest: Manifest, target: Path) -> None:
    """Everything is read and checked before anything is written."""
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise NetaggError(f"{target} is not an empty folder. Export into a new one.")
    with TemporaryDirectory() as scratch:
        stored = {name: store.open(study["summary"]) for name, study in manifest["studies"].items()}
        shared = {name: _shared_summary(store, manifest, name, Path(scratch, name)) for name in stored}
        content = {
            f"studies/{name}/{file.removeprefix('published/')}": summary.read(file)
            for name, summary in shared.items()
            for file in summary.files
            if file.startswith("published/")
        }
        if all(shared[name].files["section.json"] == stored[name].files["section.json"] for name in stored):
            content["report.html"] = store.open(manifest["report"]).read("report.html")
        else:
            content["report.html"] = render_page(manifest["version"], list(shared.values())).encode()
    content["manifest.json"] = json.dumps(manifest, indent=1).encode()
    for path, data in content.items():
        write_atomically(target / path, data)
    yaml = YAML()  # This dumper keeps the order of parties and agents, which is a setting.
    yaml.default_flow_style = None
    yaml.dump(manifest["config_as_written"], target / "config.yaml")


def _shared_summary(store: Store, manifest: Manifest, name: str, folder: Path) -> Artefact:
    """The stored summary if it withholds nothing, and otherwise a copy in `folder` that is fit to share."""
    study = manifest["studies"][name]
    summary = store.open(study["summary"])
    is_recorded = _RECORDED in summary.files
    withheld = read_table(summary, _RECORDED) if is_recorded else _from_columns(store, study)
    if not withheld:
        return summary
    from netagg.report.study_results import StudyResults, publish_table

    tables = {"withheld": withheld} | {
        Path(file).stem: read_table(summary, file)
        for file in (f"published/{table}.parquet" for table in TABLES)
        if file in summary.files
    }
    tables = shareable(tables)
    folder.mkdir()
    out = Draft(folder, json.loads(read_table(summary, "published/runs.parquet").schema.metadata[b"netagg"]))
    for file in summary.files:
        if Path(file).stem not in tables and (is_recorded or Path(file).stem != "feature-use"):
            out.path(file).write_bytes(summary.read(file))
    for table_name, table in tables.items():
        publish_table(out, table_name, table)
    if not is_recorded:
        tables["agents"] = read_table(summary, "published/agents.parquet")
        results = StudyResults(name, manifest["config"]["studies"][name], tables)
        _redraw(summary.read_json("section.json"), results, out, manifest["config"]["figures"])
    out.seal()
    return Artefact(folder)


def _from_columns(store: Store, study: Mapping[str, Any]) -> pa.Table | None:
    parts = []
    for batch in study["batches"]:
        if (ref := batch["artefacts"].get("dataset", [""])[0]).startswith("table/"):
            places = {run["dataset"] for run in batch["runs"]}
            found = {place: withheld_terms(store.open(ref), place) for place in places}
            for run in batch["runs"]:
                if table := found[run["dataset"]]:
                    for key in ("replicate", "case"):
                        table = table.add_column(0, key, pa.array([run[key]] * len(table)))
                    parts.append(table)
    return concatenate(parts) if parts else None


def _redraw(
    stored: dict[str, Any], results: "StudyResults", out: Draft, figures: Mapping[str, float]
) -> None:
    """The stored section, with its figure of terms drawn again and a word on what is withheld."""
    from netagg.report.relay.cases import case_views
    from netagg.report.relay.structure import write_usage
    from netagg.report.section import Section
    from netagg.report.withheld import write_withheld

    with Section(results.name, out, **figures) as section:
        if "usage" in results:
            write_usage(section, results["usage"], case_views(results))
        write_withheld(section, results["withheld"])
    blocks, fresh = stored["blocks"], json.loads(out.path("section.json").read_bytes())["blocks"]
    figure = next((place for place, block in enumerate(blocks) if block.get("name") == "feature-use"), None)
    blocks[slice(len(blocks), None) if figure is None else slice(figure - 1, figure + 1)] = fresh
    out.write_json("section.json", stored)
