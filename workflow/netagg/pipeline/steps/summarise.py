"""Join a study's tables, and draw its section of the report."""

from netagg.pipeline.specs.results import SummarySpec
from netagg.pipeline.steps.progress import announce
from netagg.relay.shareable import shareable
from netagg.report.section import Section
from netagg.report.study_results import StudyResults, gather_tables, publish_table
from netagg.report.withheld import write_withheld
from netagg.store.artefact import Draft
from netagg.store.folder import Store
from netagg.store.job import Job


def run(job: Job, store: Store, out: Draft) -> None:
    spec = SummarySpec(**job.settings)
    name, cases = spec.name, spec.cases
    announce(name, "summarising", len(cases))
    tables = gather_tables([store.open(ref) for ref in job.parents["tables"]], spec.runs, cases)
    for table_name, table in tables.items():
        publish_table(out, table_name, table)
    shared = shareable(tables)  # What draws the section never sees a withheld term.
    results = StudyResults(name, cases, tables | shared)
    with Section(name, out, **spec.figures) as section:
        if cases[0]["settings"]["protocol"] == "relay":
            from netagg.report.relay.section import write_relay

            write_relay(section, results)
        else:
            from netagg.report.social.section import write_social

            write_social(section, results)
        if shared:
            write_withheld(section, results["withheld"])
