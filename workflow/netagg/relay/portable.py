"""What prediction needs of a fitted network, and no more. docs/sharing.md says what that still shows.

A change to these contents needs a new `FORMAT` in store/model_file.py.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

from pydantic import BaseModel, ConfigDict

from netagg.config.exchange import Exchange
from netagg.config.fit import Fit, Target
from netagg.config.table import table_settings
from netagg.config.use import Use
from netagg.data.design import Design, Labelling
from netagg.data.encoding import Encoding
from netagg.data.parts import LISTS
from netagg.errors import InputError
from netagg.files.cells import fold
from netagg.models.crossfit import CrossFitted
from netagg.models.learners import Model
from netagg.models.turn import Method
from netagg.relay.agents import Agent, ancestry
from netagg.relay.fitted import Models
from netagg.relay.sample import loss_of


class Portable(BaseModel):
    """Each field is chosen here, so that nothing that a design or a store gains later slips in."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    target: Target
    label: str
    classes: list[str]
    labelling: Labelling
    features: list[str]
    """Those in use, and those that a new file could mistake for them."""
    encoding: dict[str, Any]
    data: dict[str, Any]
    """How files are read: a `data` block with no real path."""
    fit: dict[str, Any]
    exchange: Exchange
    agents: list[Agent]
    """Without `pooled`."""
    weights: dict[str, Any]

    @classmethod
    def of(cls, models: Models, names: Sequence[str], fit: Fit, data: Mapping[str, Any] | None) -> Self:
        """For the named agents. `data` is a study's stored block, and a fit on a DataFrame has none."""
        design, agents = models.design, ancestry([models.pooled, *models.agents], names)
        if design.encoding is None:
            raise InputError("this study's data are generated, so it has no table to predict for.")
        used = {feature for agent in agents for feature in agent.features}
        # In Python, `rows["y"] == 0` is also named y. So no file's column is taken for such a fit's label.
        if not data or data["kind"] == "custom":
            data = {"kind": "table", "path": "", "label": "", "target": design.target}
        matters = _mattering([*used, design.label], table_settings(data).party_names())
        return cls(
            target=design.target,
            label=design.label,
            classes=design.classes,
            labelling=design.labelling,
            features=list(filter(matters, design.features)),
            encoding=Encoding.from_json(design.encoding).only(used).pared().to_json(),
            data=_reading(data, matters),
            fit=fit.model_dump(exclude={"model"}) | {"model": _model_name(fit)},
            exchange=_exchange(models.method),
            agents=[agent for agent in agents if agent.name != "pooled"],
            weights={agent.name: _pared(models.by_agent[agent.name]).save() for agent in agents},
        )

    def check(self, name: str) -> None:
        """Raise `ValueError` or `LookupError` unless the contents hold all that this agent needs."""
        table_settings(self.data)
        encoded, known = {entry["feature"] for entry in self.encoding["features"]}, {"pooled"}
        for agent in self.agents:
            if not (encoded.issuperset(agent.features) and known.issuperset(agent.parents)):
                raise LookupError(agent.name)
            known.add(agent.name)
        if name not in known or self.weights.keys() != known - ({"pooled"} - {name}):
            raise LookupError(name)

    def settings(self, trust: bool) -> Fit:
        """Only with `trust` can their models unpickle an estimator."""
        return Fit.model_validate(self.fit, context={"trust": trust})

    def models(self, trust: bool) -> Models:
        fit, terms = self.settings(trust), Encoding.from_json(self.encoding).terms
        design = Design(
            features=self.features,
            terms=terms,
            intercept=fit.intercept,
            train=0,
            holdout=0,
            prior_values=[1.0] * len(terms),
            label=self.label,
            encoding=self.encoding,
            target=self.target,
            classes=self.classes,
            labelling=self.labelling,
        )
        method = Method.of(fit, loss_of(design), self.exchange)
        loaded = {name: method.learner.load(saved) for name, saved in self.weights.items()}
        return Models(design, self.agents, loaded, (), method, {})


def _exchange(method: Method) -> Exchange:
    """Only a channel that may draw for new rows' messages needs the seed."""
    exchange = method.exchange
    if own := method.channel.own:
        return exchange.model_copy(update={"channel": own.portable()})
    return exchange if exchange.channel.noise else exchange.model_copy(update={"stream": (0, 0)})


def _pared(model: Model) -> Model:
    return model.pared() if isinstance(model, CrossFitted) else model


def _model_name(fit: Fit) -> str | dict[str, str]:
    """An estimator's pickle holds all that it needs, so its file's folder and its arguments stay behind."""
    if not isinstance(fit.model, Use):
        return fit.model
    named = fit.model.use
    kind = named.given if isinstance(named.given, type) else type(named.given)
    return {"use": repr(named) if named.given is None else f"{kind.__module__}:{kind.__name__}"}


def _mattering(needed: Sequence[str], parties: Sequence[str]) -> Callable[[str], bool]:
    """Whether a column bears on reading the `needed`: it has the name of one, or goes by its position."""

    def bare(name: str) -> str:
        party, _, column = name.partition(".")
        return fold(column if party in parties and column else name)

    wanted = set(map(bare, needed))
    return lambda name: bare(name) in wanted or bool(re.fullmatch(r"c\d+", bare(name)))


def _reading(block: Mapping[str, Any], matters: Callable[[str], bool]) -> dict[str, Any]:
    """The options of a table or of one of its files, without paths and the names of other columns."""
    kept = dict(block)
    for key in LISTS:
        kept[key] = list(filter(matters, block.get(key, [])))
    if isinstance(files := block.get("path"), Mapping):
        kept["path"] = {party: _reading(file, matters) for party, file in files.items()}
    elif files is not None:
        kept["path"] = ""
    return kept
