"""What `fit` returns."""

from dataclasses import replace
from functools import cached_property
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd

from netagg.api.notebook import shown
from netagg.api.pooling import Pooling, WithPooled
from netagg.api.saved import save_model
from netagg.api.threads import one_thread
from netagg.config.fit import Fit
from netagg.errors import InputError
from netagg.models.metrics import Yardstick
from netagg.relay.evaluate import evaluate_sample
from netagg.relay.fitted import Models
from netagg.relay.fitting import Fitted
from netagg.relay.importance import importance_table
from netagg.relay.layout import Layout
from netagg.relay.portable import Portable
from netagg.relay.predict import predict_frame
from netagg.relay.records import Records
from netagg.relay.sample import Sample
from netagg.store.parquet import ResultTable, to_table


class NetworkFit:
    """A fitted network, from `fit`. Its tables are made when first asked for.

    Its pickle holds no training row. That predicts, saves and has the tables, but no `logits`, `result` or
    `summary`. A copy keeps all.

    >>> rows = pd.DataFrame({"member": [0, 0, 0, 0, 1, 1]})
    >>> fitted = netagg.fit(rows, [1, 0, 0, 0, 1, 0], {"club": {"features": ["member"]}})
    """

    def __init__(
        self, layout: Layout, pooling: Pooling, fitted: list[Fitted], places: pd.Series, options: Fit
    ) -> None:
        """`places` holds the place in the sample of each of the user's rows."""
        sample, method = pooling.sample, pooling.method
        self._options, self._prior, self._pooling = options, sample.prior, pooling
        self._layout, self._sample, self._fitted, self._places = layout, sample, fitted, places
        models = WithPooled({each.agent.name: each.trained.model for each in fitted}, pooling)
        silent = {each.agent.name for each in fitted if each.silent}
        noises = {each.agent.name: each.standing.noises for each in fitted}
        agents, self._ending = [each.agent for each in fitted], fitted[-1].ending
        while self._ending and agents[-1].name != self._ending.output:
            agents.pop()
        self._models = Models(sample.design, agents, models, silent, method, noises)

    def __repr__(self) -> str:
        prior = ", with the prior" if self.prior else ""
        column = self._ending.column if self._ending else ""
        notes = prior + (f", stopped by max_exposure for {column!r}" if column else "")
        return (
            f"<NetworkFit: {len(self._models.agents):,} agents on {self._models.design.train:,} rows{notes}>"
        )

    def _repr_html_(self) -> str:
        losses = ["train_loss", "train_excess", "holdout_loss", "holdout_excess", "holdout_auc"]
        return shown(self, self.agents[["agent", "party", "features", "parents", *losses]])

    def __getstate__(self) -> dict[str, Any]:
        """Only what is named here is pickled."""
        names = ["pooled", *(agent.name for agent in self._models.agents)]
        kept = {name: getattr(self, name) for name in ("_layout", "_prior", "_ending", "_tables")}
        kept |= {name: table for name, table in vars(self).items() if name == "importance"}
        network = Portable.of(self._models, names, self._options, None)
        return {"kept": kept, "network": network.model_dump(), "design": self._models.design}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Whoever unpickles trusts the pickle already.
        network = Portable.model_validate(state["network"], context={"trust": True})
        self._options = network.settings(trust=True)
        self._models = replace(network.models(trust=True), design=state["design"])
        vars(self).update(state["kept"])

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """The rows and models never change, so only the tables that a user can hold are copied."""
        twin = self.__copy__()
        vars(twin).update(
            {name: each.copy() for name, each in vars(self).items() if isinstance(each, pd.DataFrame)}
        )
        return twin

    @cached_property
    def _sample(self) -> Sample:
        """Reached only where `__init__` has not set it."""
        raise InputError(
            "this needs the training rows, and a pickled fit holds none. "
            "Ask for it before pickling, or fit again."
        )

    @property
    def prior(self) -> bool:
        """Whether the prior's pseudo-rows were added.

        >>> fitted.prior
        False
        """
        return self._prior

    def _flow(self) -> Any:
        return self._models.replay(self._models.agents, self._sample.rows)

    @cached_property
    def logits(self) -> pd.DataFrame:
        """Each agent's scores under the features' index, as `AGENT[CLASS]` where there are several classes.

        >>> fitted.logits["club"].round(3).tolist()[:2]
        [-1.099, -1.099]
        """
        names = [
            name for agent in self._models.agents for name in self._sample.design.score_columns(agent.name)
        ]
        values = np.empty((len(self._models.agents), self._sample.loss.width, len(self._places)))
        places = self._places.to_numpy() if self._sample.design.holdout else np.s_[:]
        for rows, (_, scores) in zip(values, self._flow(), strict=True):
            rows[:] = self._sample.without_prior_rows(scores)[..., places]
        return pd.DataFrame(values.reshape(len(names), -1).T, self._places.index, names, copy=False)

    @property
    def held_out(self) -> pd.Series:
        """Whether each row of `logits` was held out.

        >>> int(fitted.held_out.sum())
        0
        """
        train = self._sample.design.train
        return self._places >= train

    @cached_property
    def _tables(self) -> dict[str, ResultTable]:
        records, method, sample = Records(), self._models.method, self._sample
        referee = self._pooling.referee()
        with one_thread():
            pooled = Yardstick(self._pooling.scores, sample.label, sample.loss)
            flow = self._models.replay([each.agent for each in self._fitted], sample.rows)
            for fitted, (inputs, logit) in zip(self._fitted, flow, strict=True):
                evidence = records.add(fitted, inputs, logit, sample, pooled)
                referee.check(fitted, inputs, logit, (evidence.train_loss, evidence.orthogonality))
            return evaluate_sample(
                self._layout, self._sample.design, self._pooling.pooled, records.up_to_output(), method
            )

    @cached_property
    def agents(self) -> pd.DataFrame:
        """One row per agent, with the columns of `agents.parquet`.

        >>> fitted.agents["train_loss"].round(3).tolist()
        [0.606]
        """
        return to_table(self._tables["agents"]).to_pandas()

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """Estimates in the user's units. Their standard errors treat the parents' logits as fixed.

        >>> fitted.coefficients.query("agent == 'club'")["estimate"].round(3).tolist()
        [-1.099, 1.099]
        """
        return to_table(self._tables["coefficients"]).to_pandas()

    @cached_property
    def effects(self) -> pd.DataFrame:
        """The output agent as one model of all columns, in the user's units, if it is linear or additive.

        >>> fitted.effects[["term", "estimate"]].round(3).values.tolist()
        [['intercept', -1.099], ['member', 1.099]]
        """
        if "effects" not in self._tables:
            raise InputError("the output agent is neither linear nor additive. Use `importance`.")
        return to_table(self._tables["effects"]).to_pandas()

    @cached_property
    def importance(self) -> pd.DataFrame:
        """The rise in the output agent's loss once a party's columns, or one `feature`, are shuffled.

        It is measured on the held-out rows, or else on the training rows, which trees and estimators
        score out of fold.

        >>> fitted.importance["feature"].notna().tolist()
        [False, True]
        """
        sample, parties = self._sample, self._layout.parties_of(self._models.agents)
        rows, label, groups = sample.rows, sample.label[: sample.design.train], None
        if sample.design.holdout:
            rows, label, groups = sample.held_out_rows(), sample.holdout_label, sample.holdout_groups
        with one_thread():
            return to_table(importance_table(self._models, rows, label, parties, groups)).to_pandas()

    @cached_property
    def curves(self) -> pd.DataFrame:
        """For `model="additive"`, the output agent's and the pooled model's effect along each column.

        >>> doses = pd.DataFrame({"dose": [0, 1, 2] * 10})
        >>> options = {"target": "number", "model": "additive", "penalty": "none"}
        >>> bent = netagg.fit(doses, [0, 3, 0] * 9 + [-1, 2, 1], {"lab": {"features": ["dose"]}}, **options)
        >>> bent.curves.query("agent == 'lab'")["effect"].round(2).tolist()
        [-1.07, 1.93, -0.87]
        """
        if not self._models.design.curves:
            raise InputError('only `model="additive"` fits curves, and only to numbers and dates.')
        return to_table(self._tables["curves"]).to_pandas()

    @cached_property
    def claims(self) -> pd.DataFrame:
        """The audit of the paper's claims.

        >>> fitted.claims.loc[0, ["claim", "verdict"]].tolist()
        ['Lemma 3.1', 'holds']
        """
        return to_table(self._tables["claims"]).to_pandas()

    def predict(self, new_rows: pd.DataFrame, agent: str | None = None) -> pd.DataFrame:
        """Score `new_rows` by the output agent, an `agent` or `pooled`, with `Results.predict`'s columns.

        >>> fitted.predict(pd.DataFrame({"member": [0, 1]}))["probability"].round(2).tolist()
        [0.25, 0.5]
        """
        return predict_frame(self._models, agent, new_rows)

    def save(self, path: str | PathLike[str], agent: str | None = None, *, force: bool = False) -> None:
        """Write the output agent, an `agent` or `pooled` to a file for `netagg.load_model`.

        An earlier model at `path` is replaced, and anything else only with `force`.

        >>> fitted.save("members.netagg")
        >>> netagg.load_model("members.netagg").agent
        'club'
        """
        save_model(path, self._models, agent, self._options, None, "a fit in Python", force)

    def result(self, agent: str | None = None) -> Any:
        """Return the `Logit`, `MNLogit` or `OLS` results of the output agent, another `agent` or `pooled`.

        >>> fitted.result().bse.round(3).tolist()
        [1.155, 1.826]
        """
        from netagg.relay.inference import agent_results

        return agent_results(self._models, self._sample, agent)

    def summary(self, agent: str | None = None) -> Any:
        """Return the statsmodels summary of `result(agent)`.

        The coefficients of an agent with parents are corrections to what it heard. See `effects`.

        >>> "Logit Regression Results: club" in str(fitted.summary())
        True
        """
        from netagg.relay.inference import agent_summary

        return agent_summary(self._models, self._sample, agent)
