"""A path study's tables, made in this process."""

from netagg.config.exchange import Exchange
from netagg.config.problems import validated
from netagg.config.relay import RelayStudy
from netagg.data.prepare_generated import prepare_generated
from netagg.data.prepare_table import prepare_table
from netagg.data.table import table_from_frame
from netagg.models.metrics import Yardstick
from netagg.models.turn import Method
from netagg.relay.evaluate import evaluate_exact, evaluate_sample
from netagg.relay.fitting import fit_agents
from netagg.relay.handover import Handover
from netagg.relay.partition import Offer, partition
from netagg.relay.pooled import fit_pooled
from netagg.relay.records import Records
from netagg.relay.referee import Referee
from netagg.relay.sample import assemble
from netagg.relay.theory.scope import exemptions
from netagg.relay.theory.truth import Truth
from netagg.store.parquet import to_table


def run_path(network, frame=None, label=None, target="binary", **block):
    """On the frame, or else on the block's generated `data`. `held` has the messages left after each turn."""
    if frame is not None:
        block = {
            "data": {"kind": "table", "path": __file__, "label": "y", "target": target},
            "holdout": 0,
        } | block
    study = validated(RelayStudy, block | {"network": {"kind": "path"} | network})
    exchange, fit = Exchange.of(study.model_dump(), 0, 0), study.fit
    truth = Truth(study.data) if frame is None else None
    layout = partition(study.network, study.features, Offer(truth.features if truth else list(frame)), (0, 0))
    if study.exact:
        return _frames(evaluate_exact(layout, truth, exchange))
    if truth:
        design, columns, label, *_ = prepare_generated(study.data, 0.0, fit.intercept, 0, 0)
    else:
        table = table_from_frame(frame, label, target, fit.pools_levels)
        design, columns, label, *_ = prepare_table(
            table, study.holdout, fit.intercept, coding=fit.coding, penalised=fit.penalised
        )
    sample = assemble(
        design, dict(zip((term.name for term in design.terms), columns, strict=True)), label, False
    )
    method, records, held = Method.of(fit, sample.loss, exchange), Records(), []
    pooled, sample, best = fit_pooled(sample, method)
    referee = Referee(sample.label, sample.loss, pooled.loss, pooled.noise, exemptions(method))
    yardstick, state = Yardstick(best, sample.label, sample.loss), Handover.starting(layout, sample, method)
    options = {"rules": state.rules, "memory": state.memory}
    turns = fit_agents(
        layout.agents, sample.rows, sample.label, method, state.messages, layout.candidates, **options
    )
    for fitted, inputs, scores in turns:
        evidence = records.add(fitted, inputs, scores, sample, yardstick)
        referee.check(fitted, inputs, scores, (evidence.train_loss, evidence.orthogonality))
        held.append(len(state.messages))
    tables = _frames(evaluate_sample(layout, design, pooled, records, method, truth))
    return tables | {"held": held, "records": records}


def _frames(tables):
    return {name: to_table(columns).to_pandas() for name, columns in tables.items()}
