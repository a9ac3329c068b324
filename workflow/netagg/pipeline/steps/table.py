"""Read, join, split and encode a batch's tables."""

from itertools import groupby

from netagg.config.table import StatsmodelsData, TableData
from netagg.data.prepare_table import prepare_table
from netagg.data.table import load_table
from netagg.pipeline.specs.data import DataSpec
from netagg.store.artefact import Draft
from netagg.store.folder import Store
from netagg.store.job import Job


def run(job: Job, store: Store, out: Draft) -> None:
    spec = job.spec(DataSpec[TableData | StatsmodelsData])
    for _, group in groupby(enumerate(spec.datasets), key=lambda item: repr(item[1].data)):
        splits = list(group)
        table = load_table(splits[0][1].data, all(split.pools_levels for _, split in splits))
        for index, split in splits:
            prepare_table(
                table,
                split.holdout,
                split.intercept,
                spec.seed,
                split.replicate,
                split.coding,
                split.penalised,
            ).write(out, index)
        del table  # Before the next one is read.
