"""Read, join, split and encode a batch's tables."""

from itertools import groupby

from netagg.config.table import StatsmodelsData, TableData
from netagg.data.table import load_table
from netagg.store.artefact import Draft
from netagg.store.folder import Store
from netagg.store.job import Job
from netagg.study.prepare_table import prepare_table


def run(job: Job, store: Store, out: Draft) -> None:
    for _, splits in groupby(enumerate(job.settings["datasets"]), key=lambda item: repr(item[1]["data"])):
        table = None
        for index, split in splits:
            if table is None:
                data = split["data"]
                table = load_table(
                    TableData.model_validate(data)
                    if data["kind"] == "table"
                    else StatsmodelsData.model_validate(data)
                )
            dataset = prepare_table(
                table, split["holdout"], split["intercept"], job.settings["seed"], split["replicate"]
            )
            dataset.write(out, index)
