import sys
from pathlib import Path

from netagg.cluster import RECEIPT, Cluster
from netagg.driver import LAUNCHER, Driver

HOME = Path(workflow.current_basedir.get_path_or_uri(secret_free=True)).parents[1]
ENVIRONMENT = HOME / "envs/environment.yaml"

driver = Driver(workflow, HOME / "config/config.yaml", ENVIRONMENT)
cluster = Cluster(driver)


def artefact():
    """A step's folder in the store."""
    return directory("results/store/{step}/{id}") if workflow.is_main_process else touch(RECEIPT)
