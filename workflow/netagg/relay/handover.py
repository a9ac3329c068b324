"""What a path's memory and the stopping rules carry from one stage to the next."""

from dataclasses import asdict, dataclass, field

from netagg.data.design import Design
from netagg.models.noise import Noise
from netagg.models.turn import Message, Method, Standing
from netagg.relay.effective import Effective
from netagg.relay.exposure_limit import ExposureLimit
from netagg.relay.fitting import StoppingRule
from netagg.relay.layout import Layout
from netagg.relay.memory import Memory
from netagg.relay.sample import Sample
from netagg.relay.score_files import ScoreWriter, stream_scores
from netagg.relay.until import Until
from netagg.store.artefact import Artefact, Draft


@dataclass
class Handover:
    """It holds the remembered messages themselves, so that a stage need not look back to the first."""

    memory: Memory | None = None
    until: Until | None = None
    limit: ExposureLimit | None = None
    messages: dict[str, Message] = field(default_factory=dict)
    effective: dict[str, Effective] = field(default_factory=dict)

    @classmethod
    def starting(cls, layout: Layout, sample: Sample, method: Method) -> "Handover":
        """As before the first turn. The sample has the label that agents fit."""
        handover, rows = cls(), len(sample.label)
        if method.exchange.memory:
            intercept = [column[:rows] for column in sample.rows.intercept]
            handover.memory = Memory(
                layout.party,
                lambda message: message.values[..., :rows],
                intercept,
                method.exchange.channel.step,
                own_channel=method.channel.own is not None,
            )
        if (until := method.exchange.until) and layout.per_pass:
            handover.until = Until.starting(
                until, layout.per_pass, sample.label, sample.loss, sample.design.intercept
            )
        if method.exchange.channel.max_exposure:
            handover.limit = ExposureLimit(method.exchange.channel, layout, sample)
        return handover

    @property
    def rules(self) -> list[StoppingRule]:
        """The limit comes first only if a message travels even when `until` ends the exchange."""
        rules: list[StoppingRule] = [rule for rule in (self.until, self.limit) if rule]
        return rules[::-1] if self.limit and self.limit.checks_last else rules

    def write(self, out: Draft, index: int, design: Design) -> None:
        if self.limit:
            self.limit.write(out, index)
        if self.until:
            out.write_json(f"{index}/until.json", asdict(self.until))
        if self.memory:
            writer = ScoreWriter(out, index, design, "remembered")
            for name, message in self.messages.items():
                writer.add(name, message.values)
            writer.close()
            standings = {name: message.standing for name, message in self.messages.items()}
            books = {name: each.save() for name, each in self.effective.items()}
            out.write_json(f"{index}/memory.json", [self.memory.kept, standings, books])

    def resume(self, stage: Artefact, index: int, design: Design) -> None:
        """Go on from where that stage ended."""
        if self.limit:
            self.limit.resume(stage, index)
        if self.until:
            self.until = Until(**stage.read_json(f"{index}/until.json"))
        if self.memory:
            self.memory.kept, standings, books = stage.read_json(f"{index}/memory.json")
            for name, values in stream_scores(stage, index, design, standings, "remembered"):
                loss, constant, noises = standings[name]
                self.messages[name] = Message(values, Standing(loss, constant, [Noise(*n) for n in noises]))
            self.effective = {name: Effective.load(text) for name, text in books.items()}
