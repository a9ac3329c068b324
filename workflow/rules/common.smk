from pathlib import Path

from netagg.pipeline.cluster import RECEIPT, Cluster
from netagg.pipeline.driver import Driver
from netagg.store.artefact import STAMP

HOME = Path(workflow.current_basedir.get_path_or_uri(secret_free=True)).parents[1]
CAPTIONS = workflow.current_basedir.join("../report")
ENVIRONMENT = HOME / "envs/environment.yaml"

driver = Driver(workflow, HOME / "config/config.yaml", ENVIRONMENT)
cluster = Cluster(driver)


def artefact():
    """The stamp in a step's folder. Snakemake removes outputs, so nothing that a version needs is one."""
    return f"results/store/{{step}}/{{id}}/{STAMP}" if workflow.is_main_process else touch(RECEIPT)


def for_snakemakes_report(wildcards):
    """The figures and the page, once they are stored."""
    for folder, study in driver.stored("summarise").items():
        yield shown(folder, "published/{figure,[^.]+}.svg", "figure", study)
    for folder in driver.stored("report"):
        yield shown(folder, "{page,[^.]+}.html", "page", "All studies")


def shown(folder, pattern, kind, category):
    caption, labels = CAPTIONS.join(f"{kind}.rst"), {kind: "{%s}" % kind}
    return report(ancient(folder), patterns=[pattern], caption=caption, category=category, labels=labels)
