"""A stored run's tables on exposure."""

from netagg.relay.deliveries import deliveries
from netagg.relay.exposure import exposure_table, round_of
from netagg.relay.exposure_limit import REASON
from netagg.relay.network import replay
from netagg.relay.stored import StoredRun
from netagg.relay.withholding import withheld_levels
from netagg.store.parquet import ResultTable


def exposure_tables(run: StoredRun) -> dict[str, ResultTable]:
    """`exposure` with the names in it that are `withheld`, and `exposure_stop` if the limit ended the run."""
    records, layout, sample, channel = run.records.whole, run.layout, run.sample(), run.method.channel
    agents, stopped = records.agents(), REASON in records.fields["reason"]
    flow = replay(agents, records.models(run.method.learner), sample.rows, channel)
    messages = (
        channel.send(scores, agent.name, sample.rows.sections)
        for agent, (_, scores) in zip(agents, flow, strict=True)
    )
    tables: dict[str, ResultTable] = {}
    if exposure := exposure_table(layout, agents, sample, messages, handed=not stopped):
        tables = {"exposure": exposure, "withheld": withheld_levels(run.design)}
    if stopped:
        place = records.fields["reason"].index(REASON)
        tables["exposure_stop"] = {
            "agent": [agents[place].name],
            "party": [layout.party(agents[place])],
            "round": [round_of(layout, place)],
            "feature": [records.fields["column"][place]],
            "messages_sent": [len(list(deliveries(layout, agents)))],
        }
    return tables
