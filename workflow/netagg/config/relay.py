"""Settings for a study of logit passing."""

from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from netagg.config.base import Count
from netagg.config.exchange import EXPOSURE_ROUNDS, AnyChannel, ChannelSettings
from netagg.config.features import Features, GreedyFeatures, PartyFeatures, RandomFeatures
from netagg.config.fit import Fit
from netagg.config.generated import CustomData, GaussianData, Generated, HardData
from netagg.config.network import ExplicitNetwork, Network
from netagg.config.split import AT_RANDOM, Split
from netagg.config.study import Study
from netagg.config.table import StatsmodelsData, TableData
from netagg.errors import InputError
from netagg.words import suggestion


class RelayStudy(Study):
    protocol: Literal["relay"] = "relay"
    data: Annotated[
        HardData | GaussianData | CustomData | TableData | StatsmodelsData, Field(discriminator="kind")
    ]
    holdout: Annotated[float, Field(ge=0, lt=1)]
    split: Split = AT_RANDOM
    network: Network
    features: Features | None = None
    fit: Fit
    channel: AnyChannel = ChannelSettings()
    replicates: Count = 1
    tolerance: Annotated[float, Field(gt=0)] = 0.001
    stage_agents: Count | None = None
    keep_logits: Literal["all", "needed"] = "all"

    @property
    def exact(self) -> bool:
        return isinstance(self.data, Generated) and self.data.rows == "infinite"

    @property
    def runs(self) -> int:
        """Each replicate is run once for each fold. The tables' `replicate` numbers them all."""
        return self.replicates * (self.split.folds or 1)

    @property
    def flips(self) -> bool:
        """Whether one party holds the label, and the others get a flipped copy."""
        return self.channel.label_epsilon is not None

    @property
    def measures_exposure(self) -> bool:
        """For a table. Features that are drawn at random make no parties."""
        has_parties = self.party_names() or self.channel.max_exposure
        return bool(has_parties) and not isinstance(self.features, RandomFeatures)

    def party_names(self) -> list[str]:
        return list(getattr(self.features, "columns", {})) or self.data.party_names()

    @model_validator(mode="before")
    @classmethod
    def _defaults_that_depend_on_the_data(cls, block: Any) -> Any:
        if not isinstance(block, dict):
            return block
        block = {
            key: value for key, value in block.items() if value is not None or key not in cls.model_fields
        }
        data, network, split = (
            value if isinstance(value := block.get(key), dict) else {} for key in ("data", "network", "split")
        )
        is_table = data.get("kind") not in ("hard", "gaussian")
        defaults = {"holdout": 0.25 if is_table else 0.0, "network": {"kind": "path", "passes": 8}}
        with suppress(KeyError, TypeError, ValueError, ArithmeticError):  # `Split` names the mistake.
            defaults["holdout"] = 1 / max(int(split["folds"]), 2)
        if network.get("kind") != "explicit":
            defaults["features"] = {"kind": "parties" if isinstance(data.get("path"), dict) else "cyclic"}
        if isinstance(fit := block.get("fit", {}), dict):
            block["fit"] = {"intercept": is_table} | fit
        return defaults | block

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if isinstance(self.network, ExplicitNetwork) and self.features is not None:
            raise InputError(
                "an explicit network lists each agent's features itself. Remove this key.", "features"
            )
        parties = self.party_names()
        needs_parties = isinstance(self.features, PartyFeatures) or (
            isinstance(self.features, GreedyFeatures) and self.features.by == "party"
        )
        if needs_parties and not parties:
            raise InputError(
                "name each party's columns here, or give `data.path` a file per party.", "features.columns"
            )
        for party in self.features.order if isinstance(self.features, PartyFeatures) else []:
            if party not in parties:
                raise InputError(f"unknown party {party!r}. {suggestion(party, parties)}", "features.order")
        kind = self.features.kind if self.features else ""
        if getattr(self.network, "memory", False) and kind in ("random", "greedy"):
            raise InputError(
                f"it needs parties whose turns are known beforehand, and `{kind}` features have none. "
                "Use `parties` or `cyclic` features, or remove this key.",
                "network.memory",
            )
        self.fit.check_target(self.data.target)
        if isinstance(self.data, Generated | CustomData) and self.split != AT_RANDOM:
            raise InputError("is for tables. Generated rows are drawn anew in each replicate.", "split")
        self.split.check_study(self.holdout, self.replicates)
        self.channel.check_flips(self.data.target, self.exact)
        if self.exact and self.holdout:
            raise InputError("a study with infinite rows has none to hold out.", "holdout")
        if self.exact and self.fit.message == "probability":
            raise InputError("exact values exist only for logits. Give `data.rows` a count.", "fit.message")
        if self.exact and self.fit.model != "linear":
            raise InputError("exact values exist only for `linear`. Give `data.rows` a count.", "fit.model")
        if self.exact and self.fit.penalty != "none":
            raise InputError("exact values exist only without one. Give `data.rows` a count.", "fit.penalty")
        for key in ("step", "noise", "use"):
            if self.exact and getattr(self.channel, key, None):
                raise InputError(
                    "exact values exist only without it. Give `data.rows` a count.", f"channel.{key}"
                )
        return self

    @model_validator(mode="after")
    def _exposure_can_be_limited(self) -> Self:
        if self.channel.max_exposure is None:
            return self
        key, kind = "channel.max_exposure", self.features.kind if self.features else ""
        if isinstance(self.data, Generated):
            raise InputError("guards the columns of a table, and these data are generated.", key)
        if kind in ("random", "greedy"):
            raise InputError(
                f"needs parties whose turns are known beforehand, and `{kind}` features have none.", key
            )
        if (getattr(self.network, "passes", 0) or 0) > EXPOSURE_ROUNDS:
            raise InputError(f"follows at most {EXPOSURE_ROUNDS} passes. Lower `network.passes`.", key)
        return self
