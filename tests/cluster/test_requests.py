"""Groups keep to the time limit, whatever the user has set. Dry runs, on a stand-in for sinfo."""

import re
from collections import Counter

import pytest

from project import Project

CHAIN = {
    "data": {"kind": "hard", "k": 4, "rows": 500},
    "network": {"kind": "path", "depth": 30},
    "features": {"kind": "cyclic"},
    "stage_agents": 1,
}
OWN_REQUEST = """
import netagg
module studies:
    snakefile: netagg.SNAKEFILE
use rule * from studies
use rule stage from studies with:
    resources: runtime=10, mem_mb=1000
"""
SITE = """
set-resources:
  stage:
    runtime: 1h
resources:
  runtime: 600
"""


# At the third attempt, starting takes 15 minutes, and generate, pooled and evaluate take 3 each.
@pytest.mark.parametrize(
    ("options", "stages"),
    [
        ("--set-resources stage:runtime=10", [21, 9]),
        ("--set-resources stage:runtime=10*attempt --resources runtime=300", [9, 10, 10, 1]),
        ("--profile site", [9, 10, 10, 1]),
        ("--default-resources slurm_partition=short", [13, 15, 2]),
        ("--default-resources slurm_partition=short --retries 0", [30]),
        ("--default-resources slurm_partition=main --set-resources stage:slurm_partition=short", [0, 15, 15]),
        ("--set-resources stage:mem_mb=1000+input.size_mb", [0]),
        ("--snakefile site/Snakefile", [21, 9]),
    ],
)
def test_stages_in_each_group(tmp_path, stand_in, options, stages):
    stand_in("sinfo", "main*|1-00:00:00\nshort|1:00:00")
    project = Project(tmp_path).configure({"chain": CHAIN})
    (tmp_path / "site").mkdir()
    (tmp_path / "site/config.yaml").write_text(SITE)
    (tmp_path / "site/Snakefile").write_text(OWN_REQUEST)
    said = project.run("-n", "--profile", "slurm", *options.split()).stdout
    # A group's jobs are indented.
    groups = [
        Counter(re.findall(r"^ +rule (\w+):", text, re.MULTILINE)) for text in said.split("Group job")[1:]
    ]
    assert [group["stage"] for group in groups] == stages
