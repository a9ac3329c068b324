"""One case of a table study, averaged over its splits, and the answer that it gives."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from netagg.relay.contributions import NEGLIGIBLE
from netagg.report.relay.cases import CaseView
from netagg.report.relay.stopping import carried_forward, when_stopped
from netagg.report.runs import vary
from netagg.report.study_results import StudyResults
from netagg.report.style import number
from netagg.words import counted

_NAMES = {"baseline": "No features", "stack": "One-shot stack", "network": "Network", "pooled": "Pooled"}


def settled_from(excess: pd.Series, tolerance: float) -> float | None:
    """The first round, of those in the index, from which the excess stays within the tolerance."""
    stays = np.logical_and.accumulate((excess <= tolerance).to_numpy()[::-1])[::-1]
    return float(excess.index[stays.argmax()]) if stays.any() else None


def model_name(model: str, party: object, rounds: float = np.nan) -> str:
    """A row of `comparison` in words."""
    if model == "alone":
        return f"{party} alone"
    return _NAMES[model] if pd.isna(rounds) else f"Network, round {rounds:.6g}"


@dataclass(frozen=True)
class CaseComparison:
    case: int
    label: str
    tolerance: float
    settings: Mapping[str, Any]
    tables: dict[str, pd.DataFrame]
    """The case's own rows of the study's tables."""

    @property
    def held_out(self) -> bool:
        return "comparison" in self.tables

    @property
    def splits(self) -> int:
        return len(self.tables["runs"])

    @property
    def folds(self) -> int:
        """How many of the splits share no held-out row."""
        return int(self.settings["split"]["folds"] or 1)

    @property
    def split_noun(self) -> str:
        return "fold" if self.folds > 1 else "split"

    @property
    def target(self) -> str:
        return str(self.settings["data"]["target"])

    @property
    def is_linear(self) -> bool:
        return self.settings["fit"]["model"] in ("linear", "additive")

    @property
    def rows_settings(self) -> list[Any]:
        """Cases that agree in these hold out the same rows."""
        return [
            bool(self.label_party),
            *(self.settings[key] for key in ("data", "holdout", "split", "replicates")),
        ]

    @property
    def label_party(self) -> str:
        """Where labels are flipped, the party that has the true ones."""
        party = self.tables["runs"].iloc[0].get("label_party")
        return party if isinstance(party, str) else ""

    @property
    def loss_name(self) -> str:
        return "squared error" if self.target == "number" else "log loss"

    @property
    def negligible(self) -> float:
        """A difference in loss that is only rounding."""
        return float(1e-9 * self.baseline["loss"])

    @property
    def held_out_counts(self) -> pd.Series:
        """Summed over one round of the folds."""
        runs = self.tables["comparison"].drop_duplicates("replicate")
        return runs.filter(like="held_out").groupby(runs["replicate"] // self.folds).sum(min_count=1).min()

    @property
    def held_out_words(self) -> str:
        if self.folds > 1:
            again = f" (drawn {self.splits // self.folds} times)" if self.splits > self.folds else ""
            count = self.held_out_counts["held_out"]
            return f"all {count:,.0f} rows, each held out in one of {self.folds} folds{again}"
        sizes = self.tables["runs"]["holdout_rows"]
        rows = "about " * (sizes.nunique() > 1) + counted(round(sizes.mean()), "held-out row")
        return f"{rows} in each of {self.splits:,} splits" if self.splits > 1 else rows

    def amount(self, loss: float) -> str:
        """A loss, with enough digits to tell it from the tolerance."""
        digits = max(1 - math.floor(math.log10(self.tolerance)), 0 if self.target == "number" else 4)
        return f"{round(loss, digits) + 0.0:,.{digits}f}" if digits <= 10 else f"{loss:.4g}"

    def interval(self, row: pd.Series, measure: str) -> str:
        return f"95% interval {self.amount(row[f'{measure}_low'])} to {self.amount(row[f'{measure}_high'])}"

    def with_interval(self, row: pd.Series, measure: str, spell: Callable[[float], str] | None = None) -> str:
        """A value and the half-width of its interval, before that was cut off at the ends of the scale."""
        value, spell = row[measure], spell or self.amount
        if math.isnan(value):
            return number(value)
        half = max(value - row[f"{measure}_low"], row[f"{measure}_high"] - value)
        return spell(value) + (
            "" if math.isnan(half) else f"\N{NO-BREAK SPACE}±\N{NO-BREAK SPACE}{spell(half)}"
        )

    @cached_property
    def alike(self) -> bool:
        """Whether every split has the same network and features, as random or greedy ones need not."""
        on_path = self.settings["network"]["kind"] == "path"  # Only what is remembered can differ there.
        return not vary(self.tables["agents"], "features", *(() if on_path else ["parents"]))

    @property
    def stopped(self) -> str:
        """When and why `until` ended the exchange, if it did."""
        return when_stopped(self.settings, self.tables["runs"], self.tables["agents"], f"{self.split_noun}s")

    @property
    def ran_out(self) -> bool:
        """Whether some split ended only because no more rounds were planned."""
        return bool(self.tables["runs"]["stopped_by"].isna().any())

    @cached_property
    def _same_parties(self) -> bool:
        """Parties that are not named are the agents' sets of features, which can differ between splits."""
        agents = self.tables["agents"]
        if len(self.tables["runs"]["parties"].iloc[0]):
            return True
        if agents["pass"].notna().all() and (agents["features"].map(len) == 1).all():  # Named by feature.
            return agents["features"].str[0].groupby(agents["replicate"]).agg(frozenset).nunique() == 1
        return not vary(agents, "features")

    @cached_property
    def models(self) -> pd.DataFrame:
        """The rows of `comparison` that every split has, as their means, by `name`."""
        rows = carried_forward(self.tables["comparison"])
        if not self._same_parties:
            rows = rows[~rows["model"].isin(["alone", "stack"])]
        names = [model_name(*row) for row in zip(rows["model"], rows["party"], rows["round"], strict=True)]
        means = self._means(rows.assign(name=names), ["name", "model"], "round").set_index("name")
        if (
            self.folds > 1
            and not self.label_party
            and len(alone := means.loc[means["model"] == "alone", "loss"])
        ):
            # Among equals, each fold has a lucky best party. The rival is the best over all folds.
            luck = alone.min() - means["loss"] - means["gain"]
            for end in ("gain", "gain_low", "gain_high"):
                means[end] += luck
        return means

    @cached_property
    def contributions(self) -> pd.DataFrame:
        if "contributions" not in self.tables or not self._same_parties:
            return pd.DataFrame()
        means = self._means(self.tables["contributions"].astype({"needed": float}), ["party"], "features")
        if self.folds > 1:  # Together, the folds can show a gain that none shows alone.
            worth = means["gain_last"] > NEGLIGIBLE * self.pooled["gain_on_baseline"]
            means.loc[worth & (means["gain_last_low"] > 0), "needed"] = 1.0
        return means

    def _means(self, rows: pd.DataFrame, keys: list[str], first: str) -> pd.DataFrame:
        groups = rows.groupby(keys, sort=False)
        means = groups[list(rows.loc[:, first:].select_dtypes("number"))].mean()
        for end in means.filter(regex="_(low|high)$") if self.folds > 1 else ():
            # Folds share no held-out row, so their variances add. Further rounds of folds add no rows.
            measure, _, side = str(end).rpartition("_")
            squares = ((rows[end] - rows[measure]) ** 2).groupby([rows[key] for key in keys], sort=False)
            means[end] = means[measure] + (-1 if side == "low" else 1) * np.sqrt(squares.mean() / self.folds)
        return means[groups.size() == self.splits].reset_index()

    def of_kind(self, model: str) -> pd.DataFrame:
        return self.models[self.models["model"] == model]

    @property
    def network(self) -> pd.Series:
        """The output agent's scores."""
        return self.of_kind("network").iloc[-1]

    @property
    def pooled(self) -> pd.Series:
        return self.of_kind("pooled").iloc[0]

    @property
    def baseline(self) -> pd.Series:
        return self.of_kind("baseline").iloc[0]

    @property
    def best_party(self) -> pd.Series:
        """Or the one that holds the label, if that is hidden from the others."""
        if (own := model_name("alone", self.label_party)) in self.models.index and self.label_party:
            return self.models.loc[own]
        return self.of_kind("alone").nsmallest(1, "loss").iloc[0]

    @property
    def rival(self) -> str:
        """What `gain` is measured against."""
        if len(self.of_kind("alone")):
            return str(self.best_party.name)
        return "the best party alone" if "contributions" in self.tables else "a model with no features"

    @cached_property
    def final_excess(self) -> np.ndarray:
        """The output agent's, in each split, on held-out rows if there are any."""
        return self.tables["agents"].drop_duplicates("replicate", keep="last")[self._measure].to_numpy(float)

    @property
    def ends_within(self) -> int:
        """The splits in which that is at most the tolerance."""
        return int(np.sum(self.final_excess <= self.tolerance))

    @property
    def _measure(self) -> str:
        return "holdout_excess" if self.held_out else "train_excess"

    @cached_property
    def rounds(self) -> pd.DataFrame:
        """Each split's excess after each round of a path, the last maybe unfinished. Empty off a path."""
        agents = self.tables["agents"]
        if self.label_party and self.held_out:  # Only these rows end each round on the true labels.
            network = self.tables["comparison"].query("model == 'network'")
            agents = network.assign(**{"pass": np.ceil(network["round"]), self._measure: network["excess"]})
        agents = agents.dropna(subset="pass")
        ends = agents.drop_duplicates(["replicate", "pass"], keep="last")
        return ends.pivot(index="pass", columns="replicate", values=self._measure).ffill()

    @property
    def round_within(self) -> float | None:
        """The round from which the excess is at most the tolerance: the splits' mean, or else every run's."""
        return settled_from(self.rounds.agg("mean" if self.alike else "max", axis="columns"), self.tolerance)

    @property
    def round_surely_within(self) -> float | None:
        """The round from which the whole interval is within the tolerance."""
        scored = self.of_kind("network").dropna(subset="round")
        return settled_from(scored["excess_high"].set_axis(np.ceil(scored["round"])), self.tolerance)


def table_cases(results: StudyResults, cases: Sequence[CaseView]) -> list[CaseComparison]:
    """The study's cases whose data are tables."""
    tables: dict[int, dict[str, pd.DataFrame]] = {case.index: {"agents": case.agents} for case in cases}
    for name in (
        "runs",
        "comparison",
        "calibration",
        "confusion",
        "contributions",
        "twins",
        "exposure",
        "exposure_stop",
    ):
        if name in results:
            for index, rows in results[name].groupby("case"):
                tables.get(index, {})[name] = rows
    return [
        CaseComparison(case.index, case.label, case.tolerance, case.settings, tables[case.index])
        for case in cases
        if case.is_table
    ]
