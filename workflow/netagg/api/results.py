"""Read any version of a results folder."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from netagg.errors import InputError
from netagg.store.folder import Store
from netagg.store.parquet import read_table
from netagg.store.versions.history import Manifest, find_version
from netagg.words import suggestion

if TYPE_CHECKING:
    from netagg.relay.stored import StoredRun


def load(folder: str | PathLike[str] = "results", version: str | None = None) -> "Results":
    """The current version, or the one with this name or unique prefix."""
    store = Store(Path(folder).expanduser().resolve())
    return Results(store, find_version(store, version))


class Results:
    """One version. Everything comes from the store, and is checked against its hash as it is read.

    `case` may be left out where a study has only one.
    """

    def __init__(self, store: Store, manifest: Manifest) -> None:
        self.store, self.manifest = store, manifest
        self.version: str = manifest["version"]
        self.studies: list[str] = list(manifest["studies"])

    def __repr__(self) -> str:
        return f"<Results {self.version}: {', '.join(self.studies)}>"

    def _study(self, study: str) -> Mapping[str, Any]:
        if study not in self.studies:
            raise InputError(
                f"version {self.version} has no study {study!r}. {suggestion(study, self.studies)}"
            )
        found: Mapping[str, Any] = self.manifest["studies"][study]
        return found

    def table(self, study: str, name: str) -> pd.DataFrame:
        """Any of the study's tables, named as its file is."""
        summary = self.store.open(self._study(study)["summary"])
        if (file := f"published/{name}.parquet") not in summary.files:
            known = [Path(other).stem for other in summary.files if other.endswith(".parquet")]
            raise InputError(f"study {study!r} has no table {name!r}. {suggestion(name, known)}")
        return read_table(summary, file).to_pandas()

    def agents(self, study: str) -> pd.DataFrame:
        return self.table(study, "agents")

    def coefficients(self, study: str) -> pd.DataFrame:
        """Estimates in the user's units. Their standard errors treat the parents' logits as fixed."""
        return self.table(study, "coefficients")

    def claims(self, study: str) -> pd.DataFrame:
        return self.table(study, "claims")

    def which_case(self, study: str, case: int | None) -> int:
        """Refuses to guess among several."""
        self._study(study)
        cases = self.manifest["config"]["studies"][study]
        if case is None and len(cases) == 1:
            return 0
        if case is None or not 0 <= case < len(cases):
            listed = [f"  {index}: {each['swept']}" for index, each in enumerate(cases[:20])]
            raise InputError(
                "\n".join(
                    [f"study {study!r} has {len(cases)} case(s). Choose one with `case` (--case):", *listed]
                )
            )
        return case

    def settings(self, study: str, case: int | None = None) -> Mapping[str, Any]:
        """A case's resolved settings."""
        index = self.which_case(study, case)
        found: Mapping[str, Any] = self.manifest["config"]["studies"][study][index]["settings"]
        return found

    def locate(
        self, study: str, case: int | None = None, replicate: int = 0
    ) -> tuple[Mapping[str, Any], int]:
        """A run's batch, and its place there."""
        wanted = self.which_case(study, case), replicate
        for batch in self._study(study)["batches"]:
            for index, run in enumerate(batch["runs"]):
                if (run["case"], run.get("replicate", 0)) == wanted:
                    return batch, index
        raise InputError(f"study {study!r} has no replicate {replicate}. They count from 0.")

    def stored_run(self, study: str, case: int | None = None, replicate: int = 0) -> "StoredRun":
        from netagg.config.fit import Fit
        from netagg.relay.stored import StoredRun

        batch, index = self.locate(study, case, replicate)
        if self.settings(study, case)["protocol"] != "relay" or "stages" not in batch["artefacts"]:
            raise InputError(f"study {study!r} fits no agents on rows, so it has no logits or models.")
        fit = Fit(**self.settings(study, case)["fit"])
        return StoredRun(self.store, batch["artefacts"], index, batch["runs"][index]["dataset"], fit)

    def logits(
        self, study: str, case: int | None = None, replicate: int = 0, agents: Sequence[str] | None = None
    ) -> pd.DataFrame:
        """`row`, `split`, and a column for every agent, or for those named (which may include `pooled`)."""
        run = self.stored_run(study, case, replicate)
        wanted = (
            [agent.name for agent in run.models.agents]
            if agents is None
            else [agents]
            if isinstance(agents, str)
            else agents
        )
        names = list(dict.fromkeys(run.models.find(name).name for name in wanted))
        rows = order = np.arange(run.design.train + run.design.holdout)
        if run.design.encoding is not None:
            identity = read_table(run.dataset, f"{run.place}/rows.parquet")
            order = np.argsort(identity["position"].to_numpy())
            rows = identity["row"].take(order).to_pandas()
        values = np.empty((len(names), len(order)))
        columns = dict(zip(names, values, strict=True))
        for name, logit in run.logits(names):
            columns[name][:] = logit[order]
        frame = pd.DataFrame(values.T, columns=names, copy=False)
        frame.insert(0, "split", np.where(order < run.design.train, "train", "holdout"))
        frame.insert(0, "row", rows)
        return frame

    def predict(
        self,
        study: str,
        new_rows: pd.DataFrame,
        agent: str | None = None,
        case: int | None = None,
        replicate: int = 0,
    ) -> pd.DataFrame:
        """`probability` and `logit` from the output agent, another agent, or `pooled`."""
        from netagg.relay.predict import predict_frame

        return predict_frame(self.stored_run(study, case, replicate).models, agent, new_rows)

    def result(
        self, study: str, agent: str | None = None, case: int | None = None, replicate: int = 0
    ) -> Any:
        """The statsmodels `LogitResults` of the output agent, another agent, or `pooled`."""
        from netagg.relay.inference import agent_results

        run = self.stored_run(study, case, replicate)
        return agent_results(run.models, run.sample(run.models.behind(agent)), agent)

    def summary(
        self, study: str, agent: str | None = None, case: int | None = None, replicate: int = 0
    ) -> Any:
        """The statsmodels summary of `result(...)`."""
        from netagg.relay.inference import agent_summary

        run = self.stored_run(study, case, replicate)
        return agent_summary(run.models, run.sample(run.models.behind(agent)), agent)
