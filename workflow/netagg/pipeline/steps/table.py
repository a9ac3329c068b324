"""Read or draw, join, split and encode a batch's tables."""

from itertools import groupby
from typing import Any

from netagg.config.generated import CustomData
from netagg.config.table import StatsmodelsData, TableData
from netagg.data.custom import draw_table
from netagg.data.dataset import share_datasets
from netagg.data.prepare_table import prepare_table
from netagg.data.table import load_table
from netagg.pipeline.specs.data import DataRun, DataSpec
from netagg.store.artefact import Draft
from netagg.store.folder import Store
from netagg.store.job import Job


def _source(run: DataRun[Any]) -> str:
    """The same for data sets that are split from one table."""
    return repr((run.data, run.split, isinstance(run.data, CustomData) and run.replicate))


def run(job: Job, store: Store, out: Draft) -> None:
    spec = job.spec(DataSpec[TableData | StatsmodelsData | CustomData])
    firsts = spec.firsts()
    distinct = {index: spec.datasets[index] for index in firsts}
    for _, group in groupby(distinct.items(), key=lambda item: _source(item[1])):
        runs = dict(group)
        first = next(iter(runs.values()))
        pools = all(each.pools_levels for each in runs.values())
        if isinstance(first.data, CustomData):
            table = draw_table(first.data, spec.seed, first.replicate, pools)
        else:
            table = load_table(first.data, pools, first.split)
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
