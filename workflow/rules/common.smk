import sys

from netagg.cluster import Requests
from netagg.driver import LAUNCHER, Driver

driver = Driver(
    workflow, workflow.current_basedir.join("../../config/config.yaml").get_path_or_uri(secret_free=True)
)

requests = Requests(driver)

PYTHON = sys.executable
ENVIRONMENT = "../../envs/environment.yaml"
# A rule's name is that of its step in netagg/steps/ and of its folder in results/store/.
STEP = "{PYTHON:q} -P {LAUNCHER:q} {rule:q}/{wildcards.id:q}"


wildcard_constraints:
    id="[0-9a-f]+",
