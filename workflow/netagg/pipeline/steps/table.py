"""Read, join, split and encode a batch's tables."""

from itertools import groupby

from netagg.config.table import StatsmodelsData, TableData
from netagg.data.dataset import share_datasets
from netagg.data.prepare_table import prepare_table
from netagg.data.table import load_table
from netagg.pipeline.specs.data import DataSpec
from netagg.store.artefact import Draft
from netagg.store.folder import Store
from netagg.store.job import Job


def run(job: Job, store: Store, out: Draft) -> None:
    spec = job.spec(DataSpec[TableData | StatsmodelsData])
    firsts = spec.firsts()
    distinct = {index: spec.datasets[index] for index in firsts}
    for _, group in groupby(distinct.items(), key=lambda item: repr((item[1].data, item[1].split))):
        runs = dict(group)
        first = next(iter(runs.values()))
        table = load_table(first.data, all(each.pools_levels for each in runs.values()), first.split)
        for index, each in runs.items():
            prepare_table(
                table,
                each.holdout,
                each.intercept,
                spec.seed,
                each.replicate,
                each.coding,
                each.penalised,
                each.blind,
            ).write(out, index)
        del table  # Before the next one is read.
    share_datasets(out, firsts)
