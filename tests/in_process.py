"""The result tables of studies of generated data, made without the workflow."""

import numpy as np
import pyarrow as pa

from netagg.config.problems import validated
from netagg.config.relay import RelayStudy
from netagg.data.generated_curves import with_curves
from netagg.data.prepare_generated import prepare_generated
from netagg.models.metrics import Yardstick
from netagg.models.turn import Method
from netagg.relay.evaluate import evaluate_exact, evaluate_sample
from netagg.relay.fitting import fit_agents
from netagg.relay.partition import Offer, partition
from netagg.relay.pooled import fit_pooled
from netagg.relay.records import Records
from netagg.relay.sample import assemble
from netagg.relay.theory.truth import Truth
from netagg.report.study_results import StudyResults
from netagg.store.parquet import concatenate, to_table


def tables_of(study):
    data, fit = study.data, study.fit
    layout = partition(study.network, study.features, Offer(data.feature_names()))
    if study.exact:
        return evaluate_exact(layout, Truth(data))
    dataset = prepare_generated(data, study.holdout, fit.intercept, 0, 0)
    design, columns, label, *_ = with_curves(dataset) if fit.model == "additive" else dataset
    sample = assemble(
        design, dict(zip((term.name for term in design.terms), columns, strict=True)), label, False
    )
    method, records = Method.of(fit, sample.loss), Records()
    pooled, sample, best = fit_pooled(sample, method)
    for fitted, inputs, scores in fit_agents(layout.agents, sample.rows, sample.label, method, {}):
        records.add(fitted, inputs, scores, sample, Yardstick(best, sample.label, sample.loss))
    return evaluate_sample(layout, design, pooled, records, method, Truth(data))


def results_of(key, blocks):
    """A study that sweeps `key`, from each value's settings."""
    cases, parts = [], {}
    for index, (value, block) in enumerate(blocks.items()):
        study = validated(RelayStudy, block)
        cases.append({"swept": {key: value}, "settings": study.model_dump(mode="json")})
        for name, columns in tables_of(study).items():
            table = to_table(columns)
            for column, number in (("case", index), ("replicate", 0)):
                table = table.append_column(column, pa.array(np.full(len(table), number)))
            parts.setdefault(name, []).append(table)
    return StudyResults("study", cases, {name: concatenate(each) for name, each in parts.items()})


def hard(rows, k=3, passes=3, fit=None, **data):
    network = {"kind": "path", "passes": passes}
    return {"data": {"kind": "hard", "k": k, "rows": rows} | data, "network": network, "fit": fit or {}}
