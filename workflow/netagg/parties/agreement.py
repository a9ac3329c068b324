"""The config that parties agree on. It comes from outside, so nothing that it names is opened or imported."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from netagg.config.base import is_safe_study_name
from netagg.config.exchange import Exchange
from netagg.config.features import PartyFeatures
from netagg.config.load import TopLevel
from netagg.config.network import PathNetwork
from netagg.config.problems import SettingsError, validated
from netagg.config.relay import RelayStudy
from netagg.config.table import TableData
from netagg.config.use import Use
from netagg.errors import InputError, in_study
from netagg.relay.layout import Layout
from netagg.relay.partition import Offer, partition
from netagg.store.integrity import digest
from netagg.words import some, suggestion

_NO_CODE = "`use` names code, and an agreement never makes netagg import any."
_SHARED = {"data", "holdout", "split", "network", "features", "fit", "channel"}


@dataclass(frozen=True)
class Agreement:
    """As the party `me` reads it."""

    name: str
    seed: int
    study: RelayStudy
    data: TableData
    me: str

    @property
    def parties(self) -> list[str]:
        return self.data.party_names()

    @property
    def others(self) -> list[str]:
        return [party for party in self.parties if party != self.me]

    @property
    def terms(self) -> dict[str, str]:
        """A hash of each block that must be the same for all. What is under `data.path` is a party's own."""
        blocks = self.study.model_dump(include=_SHARED)
        blocks["data"]["path"] = self.parties
        return {key: digest(value) for key, value in ({"seed": self.seed} | blocks).items()}

    @property
    def reading(self) -> dict[str, Any]:
        """The `data` block with the options of the own file alone."""
        block = self.data.model_dump(mode="json")
        own = block["path"][self.me]
        return block | {"path": {self.me: own | {"path": ""}}}

    def with_options(self, options: Mapping[str, Any]) -> "Agreement":
        """With these for the own file."""
        files = self.data.path
        assert isinstance(files, dict)
        files = files | {self.me: files[self.me].model_copy(update=options)}
        return replace(self, data=self.data.model_copy(update={"path": files}))

    def layout(self, features: list[str]) -> Layout:
        """With the own `features`. The other parties' agents have none, since only they know them."""
        held = {party: features if party == self.me else [] for party in self.parties}
        return partition(self.study.network, self.study.features, Offer(features, parties=held))

    def exchange(self, secret: int) -> Exchange:
        """Noise and flips come from a `secret`, since the others know the seed."""
        return Exchange.of(self.study.model_dump(include={"network", "channel"}), secret, 0)


def parse_agreement(document: Mapping[str, Any], me: str) -> Agreement:
    top = validated(TopLevel, dict(document))
    (name, block), *more = top.studies.items()
    if more:
        raise InputError(f"an agreement has one study, and this has {some(top.studies)}.", "studies")
    with in_study(name):
        if not is_safe_study_name(name):
            raise InputError("the name is not a safe folder name. Use letters, digits and underscores.")
        for key, usual in (("protocol", "relay"), ("sweep", {})):
            if isinstance(block, dict) and (block.get(key) or usual) != usual:
                raise InputError("real parties fit one network that passes logits. Remove this key.", key)
        study = validated(RelayStudy, block)  # Without a folder, no path in it is looked up.
        if isinstance(study.data, Use):
            raise InputError(_NO_CODE, "data.use")
        if not isinstance(study.data, TableData) or len(study.data.party_names()) < 2:
            raise InputError("name two parties or more, as in {bank: a.csv, shop: b.csv}.", "data.path")
        if refusals := [InputError(cause, key) for key, cause in _refusals(study, study.data)]:
            raise SettingsError(refusals)
        agreement = Agreement(name, top.seed, study, study.data, me)
        if me not in agreement.parties:
            raise InputError(f"there is no party {me!r}. {suggestion(me, agreement.parties)}", "--as")
        layout = agreement.layout([])
        if idle := set(agreement.parties) - set(map(layout.party, layout.agents)):
            raise InputError(f"gives no turn to {some(sorted(idle))}. Every party needs one.", "network")
        return agreement


def _refusals(study: RelayStudy, data: TableData) -> Iterator[tuple[str, str]]:
    """What a rehearsal can do and parties that are apart cannot, by key."""
    folders = [party.casefold() for party in data.party_names() if is_safe_study_name(party)]
    if len(set(folders)) < len(data.party_names()):
        yield (
            "data.path",
            "each party's name is also its folder's. Use letters, digits, underscores and hyphens, and let "
            "no two differ only in case.",
        )
    if data.join == "left":
        yield "data.join", "`left` would send parties the labels of rows that they do not hold. Use `inner`."
    if not isinstance(study.network, PathNetwork):
        yield "network.kind", "real parties take turns on a `path`."
    elif not isinstance(study.features, PartyFeatures):
        yield "features.kind", "each real party holds the columns of its own file. Use `parties`."
    elif study.features.columns:
        yield "features.columns", "each real party holds the columns of its own file. Remove this key."
    for key, value in (("fit.model", study.fit.model), ("channel", study.channel)):
        if isinstance(value, Use):
            yield key, _NO_CODE
    if study.fit.prior == "always":
        yield "fit.prior", "the prior's rows would give a party's coefficients away. Use `fit.penalty`."
    for key, count in (("replicates", study.replicates), ("split.folds", study.split.folds or 1)):
        if count > 1:
            yield key, "real parties train once, since each further run gives more away. Remove this key."
    if study.channel.max_exposure is None:
        yield (
            "channel.max_exposure",
            "an agreement must say how much of a column its messages may give away, such as 0.95. "
            "1 sets no limit.",
        )
