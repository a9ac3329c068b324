# netagg plans every job from the config before Snakemake starts. A job's `id` is a hash of its settings,
# its parents, its code and its packages, so any change gives a new path. The rules share these words:
#
#   flow.parents(ROLE)  the artefacts that the plan gives the job in that role
#   flow.after          what the job waits for and does not read: the preflight, or the job before it in a group
#   flow.stamp(FOLDER)  an empty file beside the job's data. Snakemake removes outputs, so only this is one
#   flow.threads        more than one only for a long run, and for figures. No stored byte depends on it
#   driver.launch       runs netagg/pipeline/steps/RULE.py
#   cluster.group       the submission that the job shares on a cluster
#   cluster.is_light    whether the rule is small enough to stay on the login node

from netagg.pipeline.driver import connect

driver = connect(workflow, config)
flow, cluster = driver.flow, driver.cluster


# On a cluster, `--resources runtime=60` limits each submission, and not all of them together.
resource_scopes:
    runtime="local",
