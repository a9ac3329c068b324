"""Pass once all input has been checked, if the disk can hold what is yet to be stored."""

import shutil
from collections import Counter
from functools import cache

from netagg.errors import InputError, in_study
from netagg.pipeline.specs.results import DiskNeed
from netagg.store.folder import Store
from netagg.store.integrity import write_atomically
from netagg.store.job import Job


def act(job: Job, store: Store) -> None:
    sizes = cache(lambda ref: store.open(ref).read_json("sizes.json"))
    needed: Counter[tuple[str, str]] = Counter()
    for need in (DiskNeed(**fields) for fields in job.settings):
        size = sizes(need.partition)[need.run]
        if need.columns is not None:
            needed[need.study, "data.rows"] += 8 * size["rows"] * need.columns
        else:
            agents = (need.stop or size["agents"]) - need.start
            key = "stage_agents" if need.most else "keep_logits"
            needed[need.study, key] += 8 * size["rows"] * size["width"] * min(agents, need.most or agents)
    free = shutil.disk_usage(store.root).free
    if needed.total() > free:
        (study, key), _ = needed.most_common(1)[0]
        advice = {
            "keep_logits": "Set `keep_logits: needed`, which rebuilds most logit columns on demand.",
            "stage_agents": "Each stage stores the columns that later agents hear, so use larger stages.",
            "data.rows": "The data set itself is the largest part, which `keep_logits` does not shrink.",
        }
        with in_study(study):
            raise InputError(
                f"the plan needs {needed.total() / 1e6:,.0f} MB of disk, and {free / 1e6:,.0f} MB are free. "
                + advice[key],
                key,
            )
    write_atomically(store.work / job.ref, b"")
