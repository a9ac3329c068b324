"""Read any version of a results folder."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from netagg.api.notebook import shown
from netagg.errors import InputError
from netagg.store.folder import Store
from netagg.store.parquet import read_table
from netagg.store.versions.history import Manifest, find_version
from netagg.words import suggestion

if TYPE_CHECKING:
    from netagg.relay.stored import StoredRun


def load(
    folder: str | PathLike[str] = "results", version: str | None = None, *, trust: bool = False
) -> "Results":
    """Open a version of a results folder.

    Args:
        folder: The folder that a run wrote.
        version: A name, or a unique prefix of an id. By default the current version.
        trust: Whether predictions may run a study's own channel, and unpickle its scikit-learn estimators.
    Returns:
        That version's `Results`.

    >>> "randhie" in netagg.load("results").studies
    True
    """
    store = Store(Path(folder).expanduser().resolve())
    return Results(store, find_version(store, version), trust)


class Results:
    """One version, from `load`. Everything comes from the store, and is checked against its hash.

    Attributes:
        version: Its id.
        studies: The names of its studies. The examples are from the default config.

    >>> results = netagg.load("results")
    >>> len(results.version)
    20
    """

    def __init__(self, store: Store, manifest: Manifest, trust: bool = False) -> None:
        self.store, self.manifest, self.trust = store, manifest, trust
        self.version: str = manifest["version"]
        self.studies: list[str] = list(manifest["studies"])

    def __repr__(self) -> str:
        return f"<Results {self.version}: {', '.join(self.studies)}>"

    def _repr_html_(self) -> str:
        cases = self.manifest["config"]["studies"]
        rows = [
            (name, cases[name][0]["settings"]["protocol"], len(cases[name]), ", ".join(self._tables(name)))
            for name in self.studies
        ]
        return shown(self, pd.DataFrame(rows, columns=["study", "protocol", "cases", "tables"]))

    def _tables(self, study: str) -> list[str]:
        files = self.store.open(self._study(study)["summary"]).files
        return [Path(file).stem for file in files if file.endswith(".parquet")]

    def _study(self, study: str) -> Mapping[str, Any]:
        if study not in self.studies:
            raise InputError(
                f"version {self.version} has no study {study!r}. {suggestion(study, self.studies)}"
            )
        found: Mapping[str, Any] = self.manifest["studies"][study]
        return found

    def table(self, study: str, name: str) -> pd.DataFrame:
        """Return the table `name` of a `study`, named as its file is.

        >>> results.table("randhie", "runs")["output"][0]
        'a18'
        """
        summary = self.store.open(self._study(study)["summary"])
        if (file := f"published/{name}.parquet") not in summary.files:
            raise InputError(
                f"study {study!r} has no table {name!r}. {suggestion(name, self._tables(study))}"
            )
        return read_table(summary, file).to_pandas()

    def agents(self, study: str) -> pd.DataFrame:
        """Return a row for each agent of a `study`, with its losses and bounds.

        >>> results.agents("randhie")["depth"].head(3).tolist()
        [1, 2, 3]
        """
        return self.table(study, "agents")

    def coefficients(self, study: str) -> pd.DataFrame:
        """Return a `study`'s estimates in your units. Standard errors treat the parents' logits as fixed.

        >>> results.coefficients("randhie")["term"].head(2).tolist()
        ['intercept', 'lncoins']
        """
        return self.table(study, "coefficients")

    def effects(self, study: str) -> pd.DataFrame:
        """Return each output agent of a `study` as one model of all parties' columns, in your units.

        One that is neither linear nor additive has `table(study, "importance")` instead.

        >>> results.effects("randhie")["term"].head(2).tolist()
        ['intercept', 'lncoins']
        """
        return self.table(study, "effects")

    def claims(self, study: str) -> pd.DataFrame:
        """Return a `study`'s audit: for each run, whether each claim of the paper holds.

        >>> results.claims("randhie").loc[0, ["claim", "verdict"]].tolist()
        ['Lemma 3.1', 'holds']
        """
        return self.table(study, "claims")

    def plot(
        self,
        study: str,
        name: str,
        *,
        ax: Any = None,
        panel: int | None = None,
        cases: int | Sequence[int] | None = None,
        series: str | Sequence[str] | None = None,
        truth: int | str | None = None,
        rival: int | str | None = None,
        step_size: float | None = None,
    ) -> Any:
        """Draw a figure of the report from the stored tables. docs/figures.md lists them.

        Args:
            study, name: The figure, named as its file is.
            ax: A Matplotlib Axes, or one for each panel. By default a new figure, as in the report.
            panel: Which of several panels to draw into one Axes, counted from 0.
            cases, series, truth, rival, step_size: What to show, where the figure has that choice.
        Returns:
            `ax`, or the new `Figure`.

        >>> results.plot("randhie", "excess").axes[0].get_ylabel()
        'Excess (nats)'
        """
        from netagg.api.plotting import plot

        selections = {
            "cases": cases,
            "series": series,
            "truth": truth,
            "rival": rival,
            "step_size": step_size,
        }
        figure = plot(self, study, name, selections, ax, panel)
        return figure if ax is None else ax

    def which_case(self, study: str, case: int | None) -> int:
        """Return `case` if the `study` has it, or 0 for None where it has only one.

        >>> results.which_case("randhie", None)
        0
        """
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
        """Return the settings of a `study`'s `case`, with every default filled in.

        >>> results.settings("randhie")["holdout"]
        0.25
        """
        index = self.which_case(study, case)
        found: Mapping[str, Any] = self.manifest["config"]["studies"][study][index]["settings"]
        return found

    def locate(
        self, study: str, case: int | None = None, replicate: int = 0
    ) -> tuple[Mapping[str, Any], int]:
        """Return the manifest's batch for a `study`, `case` and `replicate`, and that run's place in it.

        >>> results.locate("randhie", replicate=1)[1]
        1
        """
        wanted = self.which_case(study, case), replicate
        for batch in self._study(study)["batches"]:
            for index, run in enumerate(batch["runs"]):
                if (run["case"], run.get("replicate", 0)) == wanted:
                    return batch, index
        raise InputError(f"study {study!r} has no replicate {replicate}. They count from 0.")

    def stored_run(self, study: str, case: int | None = None, replicate: int = 0) -> "StoredRun":
        """Return the stored columns and models of a `study`, `case` and `replicate`. Their form may change.

        >>> results.stored_run("randhie").design.label
        'mdvis'
        """
        from netagg.config.exchange import Exchange
        from netagg.config.fit import Fit
        from netagg.relay.stored import StoredRun

        batch, index = self.locate(study, case, replicate)
        if self.settings(study, case)["protocol"] != "relay" or "stages" not in batch["artefacts"]:
            raise InputError(f"study {study!r} fits no agents on rows, so it has no logits or models.")
        fit = Fit.model_validate(self.settings(study, case)["fit"], context={"trust": self.trust})
        settings = dict(self.settings(study, case))
        if "use" in settings.get("channel", {}):  # Its code as it ran, whatever has become of the files.
            sources = self.store.open(batch["artefacts"]["stages"][0]).read_json(f"{index}/channel.json")
            settings["channel"] = settings["channel"] | {"sources": sources}
        exchange = Exchange.of(settings, self.manifest["config"]["seed"], replicate, self.trust)
        return StoredRun(
            self.store.open, batch["artefacts"], index, batch["runs"][index]["dataset"], fit, exchange
        )

    def logits(
        self, study: str, case: int | None = None, replicate: int = 0, agents: Sequence[str] | None = None
    ) -> pd.DataFrame:
        """The logits of one run, on all its rows.

        Args:
            study, case, replicate: The run. `case` may be left out where a study has only one.
            agents: Names, which may include `pooled`. By default every agent.
        Returns:
            `row` (the id or position), `split` (`train` or `holdout`), and a column for each agent. For a
            number that holds its predictions. Each of several classes but the first has `AGENT[CLASS]`.

        >>> list(results.logits("randhie", agents=["a1", "pooled"]))
        ['row', 'split', 'a1', 'pooled']
        """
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
        headings = [heading for name in names for heading in run.design.score_columns(name)]
        values = np.empty((len(names), run.method.learner.loss.width, len(order)))
        columns = dict(zip(names, values, strict=True))
        for name, logit in run.logits(names):
            columns[name][:] = logit[..., order]
        frame = pd.DataFrame(values.reshape(len(headings), len(order)).T, columns=headings, copy=False)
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
        *,
        policy: str | None = None,
        step_size: float | None = None,
        learning: str | None = None,
    ) -> pd.DataFrame:
        """Score new rows. A warning counts their missing values and unseen categories.

        Args:
            study, case, replicate: The run, as for `logits`.
            new_rows: The columns that the agent depends on, as `party.column` where there are several files.
            agent: An agent's name, or `pooled`. By default the output agent.
            policy, step_size, learning: For a social study, which takes readings for `new_rows` and returns
                beliefs, all as `SocialResult.predict` does. One on a table's parties takes their columns.
        Returns:
            `probability` and `logit`, under the index of `new_rows`. For several classes they are
            `probability[CLASS]` and the likeliest `class`, and for a number `prediction`.

        >>> new_rows = pd.DataFrame({"lncoins": [0, 4.5], "idp": 0, "lpi": 5, "fmde": 0})
        >>> results.predict("randhie", new_rows, "a1")["probability"].round(1).tolist()
        [0.8, 0.7]
        """
        from netagg.relay.predict import predict_frame

        social: dict[str, Any] = {"policy": policy, "step_size": step_size, "learning": learning}
        if self.settings(study, case)["protocol"] == "social":
            from netagg.api.social import predict_readings, warn_of

            if not isinstance(new_rows, pd.DataFrame):
                raise InputError(f"the readings should be a pandas DataFrame, not {type(new_rows).__name__}.")
            social |= {"case": case, "replicate": replicate, "agent": agent}
            beliefs, sentences = predict_readings(self, study, new_rows, **social)
            warn_of(sentences[1:])
            return beliefs.to_pandas()
        if any(value is not None for value in social.values()):
            raise InputError("`policy`, `step_size` and `learning` are for social studies only.")
        return predict_frame(self.stored_run(study, case, replicate).models, agent, new_rows)

    def save(
        self,
        study: str,
        path: str | PathLike[str],
        agent: str | None = None,
        case: int | None = None,
        replicate: int = 0,
        *,
        force: bool = False,
    ) -> None:
        """Write a model to one file with no training row in it, for `netagg.load_model`.

        Args:
            study, agent, case, replicate: The model, as for `predict`.
            path: The file. An earlier model there is replaced, and anything else only with `force`.

        >>> results.save("randhie", "randhie.netagg")
        >>> netagg.load_model("randhie.netagg").agent
        'a18'
        """
        from netagg.api.saved import save_model

        run, case = self.stored_run(study, case, replicate), self.which_case(study, case)
        source = f"study {study}, case {case}, replicate {replicate}, version {self.version}"
        save_model(path, run.models, agent, run.fit, self.settings(study, case)["data"], source, force)

    def result(
        self, study: str, agent: str | None = None, case: int | None = None, replicate: int = 0
    ) -> Any:
        """Return an agent's statsmodels results, of `Logit`, `MNLogit` or `OLS`. `study`, `agent`, `case` and
        `replicate` are as for `predict`.

        >>> list(results.result("randhie", "a2").params.index)
        ['intercept', 'physlm', 'disea', 'logit(a1)']
        """
        from netagg.relay.inference import agent_results

        run = self.stored_run(study, case, replicate)
        return agent_results(run.models, run.sample(run.models.behind(agent)), agent)

    def summary(
        self, study: str, agent: str | None = None, case: int | None = None, replicate: int = 0
    ) -> Any:
        """Return the statsmodels summary of `result` for the same `study`, `agent`, `case` and `replicate`.

        The coefficients of an agent with parents are corrections to what it heard. See `effects`.

        >>> "logit(a1)" in str(results.summary("randhie", "a2"))
        True
        """
        from netagg.relay.inference import agent_summary

        run = self.stored_run(study, case, replicate)
        return agent_summary(run.models, run.sample(run.models.behind(agent)), agent)
