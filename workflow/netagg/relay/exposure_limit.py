"""`channel.max_exposure`: the check that a party makes before it sends a message."""

import numpy as np

from netagg.config.exchange import EXPOSURE_MESSAGES, ChannelSettings
from netagg.errors import InputError
from netagg.models.turn import Message
from netagg.relay.exposure import holders, holdings
from netagg.relay.fitting import Ending, Fitted
from netagg.relay.layout import Layout
from netagg.relay.rebuilding import Measured, Span
from netagg.relay.sample import Sample
from netagg.store.artefact import Artefact, Draft
from netagg.store.parquet import read_table, write_table

REASON = "max_exposure"
_KEY = f"channel.{REASON}"


class Account:
    """One party's account of what it has sent and heard. It needs no other party's columns, and no label.

    Messages from and to all parties count together. A message less the one that it was fitted on is the
    sender's columns alone, and the sender cannot tell who else knows that one, or nearly.
    """

    def __init__(self, sample: Sample, features: list[str]) -> None:
        self._rows = Measured(sample, features, held_out=False)
        self._columns, self.span = self._rows.columns(features), self._rows.span()

    def add(self, message: np.ndarray) -> None:
        self.span.add(self._rows.message(message))

    def shares(self) -> dict[tuple[str, str], float]:
        """By feature and term, how much of it the messages rebuild."""
        shares = np.nan_to_num(self._rows.shares(self.span, self._columns.values)[-1])
        return dict(zip(self._columns.names, shares.tolist(), strict=True))

    def most_exposed(self) -> tuple[str, float]:
        """The column that the messages rebuild best, with its share."""
        (feature, _), share = max(self.shares().items(), key=lambda item: item[1])
        return feature, share


class ExposureLimit:
    """The stopping rule, with the accounts of all parties."""

    def __init__(self, channel: ChannelSettings, layout: Layout, sample: Sample) -> None:
        self._limit, self._layout = channel.max_exposure or 1.0, layout
        self._travels = holders(layout, layout.agents)
        self._label_party = layout.label_holder(sample.design.label_parties)
        self.checks_last = channel.label_epsilon is not None
        """Under flips, the label's party hears the last agent wherever the exchange ends."""
        if self.checks_last:
            others = [agent for agent in layout.agents if layout.party(agent) != self._label_party]
            self._travels = {agent.name: [layout.party(agent)] for agent in others} | self._travels
        if (planned := len(self._travels) * sample.loss.width) > EXPOSURE_MESSAGES:
            raise InputError(
                f"follows at most {EXPOSURE_MESSAGES:,} columns of messages, and there are {planned:,}.",
                _KEY,
            )
        held = holdings(layout, layout.agents)
        self.accounts = {party: Account(sample, features) for party, features in held.items() if features}

    def __call__(self, fitted: Fitted, message: Message) -> Ending | None:
        parties = self._travels.get(fitted.agent.name, [])
        for party in parties:
            if party in self.accounts:
                self.accounts[party].add(message.values)
        if not parties or parties[0] not in self.accounts:
            return None
        column, share = self.accounts[parties[0]].most_exposed()
        if share <= self._limit:
            return None
        output = self._last_of_label_party(fitted.agent.name)
        if output is None and self.checks_last:
            raise InputError(
                f"the message of {parties[0]!r} would give away {column!r} before {self._label_party!r} has "
                "had a turn. With `label_epsilon`, that leaves no output. Let the label's party go first.",
                _KEY,
            )
        return Ending(REASON, output or fitted.agent.name, column)

    def _last_of_label_party(self, stopped: str) -> str | None:
        last = None
        for agent in self._layout.agents:
            if self._layout.party(agent) == self._label_party:
                last = agent.name
            if agent.name == stopped:
                break
        return last

    def write(self, out: Draft, index: int) -> None:
        """For the next stage, which need not keep the messages."""
        spans = [account.span.directions for account in self.accounts.values()]
        write_table(out, f"{index}/accounts.parquet", {"value": np.concatenate(spans, axis=None)})
        out.write_json(f"{index}/accounts.json", [span.shape for span in spans])

    def resume(self, stage: Artefact, index: int) -> None:
        values = read_table(stage, f"{index}/accounts.parquet")["value"].to_numpy()
        for account, shape in zip(
            self.accounts.values(), stage.read_json(f"{index}/accounts.json"), strict=True
        ):
            own, values = np.split(values, [np.prod(shape)])
            account.span = Span(own.reshape(shape), shape[1])
