"""Put the studies' sections on one page."""

from netagg.pipeline.specs.results import ReportSpec
from netagg.report.page import render_page
from netagg.store.artefact import Draft
from netagg.store.folder import Store
from netagg.store.job import Job


def run(job: Job, store: Store, out: Draft) -> None:
    page = render_page(
        ReportSpec(**job.settings).version, [store.open(ref) for ref in job.parents["summaries"]]
    )
    out.path("report.html").write_text(page, encoding="utf-8")
