"""Join a study's tables, and draw its section of the report."""

from netagg.report.results import StudyResults, gather_tables
from netagg.report.section import Section
from netagg.spreadsheet import MAX_ROWS, csv_bytes
from netagg.store.artefact import Draft
from netagg.store.folder import Store
from netagg.store.job import Job
from netagg.tables import write_table


def run(job: Job, store: Store, out: Draft) -> None:
    name, cases = job.settings["name"], job.settings["cases"]
    tables = gather_tables([store.open(ref) for ref in job.parents["tables"]], job.settings["runs"], cases)
    for table_name, table in tables.items():
        write_table(out, f"published/{table_name}.parquet", table)
        if len(table) <= MAX_ROWS:
            out.path(f"published/{table_name}.csv").write_bytes(csv_bytes(table))
    results = StudyResults(name, cases, tables)
    with Section(name, out, **job.settings["figures"]) as section:
        if cases[0]["settings"]["protocol"] == "relay":
            from netagg.report.relay.section import write_relay

            write_relay(section, results)
        else:
            from netagg.report.social import write_social

            write_social(section, results)
