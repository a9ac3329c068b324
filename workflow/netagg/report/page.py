"""The report: one HTML file that needs no other file and no network."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from netagg.store.artefact import Artefact


def render_page(version: str, summaries: Sequence[Artefact]) -> str:
    sections = []
    for summary in summaries:
        section = summary.read_json("section.json")
        for block in section["blocks"]:
            if block["kind"] == "figure":
                block["svg"] = base64.b64encode(summary.read(f"published/{block['name']}.svg")).decode()
        section["tables"] = [Path(file).stem for file in summary.files if file.endswith(".parquet")]
        sections.append(section)
    return fill("report.html", version=version, sections=sections)


def fill(template: str, **values: Any) -> str:
    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.get_template(template).render(values)
