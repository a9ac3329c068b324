"""A model in a file of its own, which predicts without its study."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from netagg.config.fit import Fit
from netagg.config.use import Use
from netagg.errors import UntrustedError
from netagg.relay.fitted import Models
from netagg.relay.portable import Portable
from netagg.relay.predict import predict_frame
from netagg.store.model_file import malformed, read_model, write_model


def save_model(
    path: str | PathLike[str],
    models: Models,
    agent: str | None,
    fit: Fit,
    data: Mapping[str, Any] | None,
    source: str,
    force: bool,
) -> None:
    """`data` is a study's stored block, and `source` names the fit in words."""
    name = models.find(agent).name
    origin = f"{'the pooled model' if name == 'pooled' else f'agent {name}'} of {source}"
    network = Portable.of(models, [name], fit, data).model_dump()
    write_model(Path(path).expanduser(), {"origin": origin, "agent": name, "network": network}, force)


def load_model(path: str | PathLike[str], *, trust: bool = False) -> "SavedModel":
    """Open a file that `netagg save`, `Results.save` or `NetworkFit.save` wrote.

    Args:
        path: The file.
        trust: Whether a scikit-learn estimator or a user's channel in it may be unpickled, and run its code.
    Returns:
        The `SavedModel`.

    >>> netagg.load("results").save("randhie", "first.netagg", "a1")
    >>> netagg.load_model("first.netagg")
    <SavedModel: a1, a binary model of 4 features>
    """
    file = Path(path).expanduser()
    contents = read_model(file)
    try:
        network = Portable.model_validate(contents["network"], context={"trust": trust})
        model = SavedModel(network, contents["agent"], str(contents["origin"]), trust)
        network.check(model.agent)
    except (ValueError, TypeError, LookupError, AttributeError):
        raise malformed(file) from None
    uses = [
        part.use
        for part in (network.settings(trust).model, network.exchange.channel)
        if isinstance(part, Use)
    ]
    if uses and not trust:
        raise UntrustedError(
            f"{file} holds a pickle of {uses[0]}, which can run any code when it is "
            "opened. If you trust whoever made it, add `--trust`, or in Python `trust=True`."
        )
    return model


class SavedModel:
    """A model from `load_model`.

    Attributes:
        agent: The agent that was saved, or `pooled`.
        features: The columns that it needs, as `party.column` where the study had several files.
        text_features: Those of them whose levels the file names.
        target: `binary`, `classes` or `number`.
        origin: The agent, study, case, replicate and version that it comes from, in words.

    >>> rows = pd.DataFrame({"member": [0, 0, 0, 0, 1, 1]})
    >>> netagg.fit(rows, [1, 0, 0, 0, 1, 0], {"club": {"features": ["member"]}}).save("club.netagg")
    >>> model = netagg.load_model("club.netagg")
    >>> model.features
    ['member']
    """

    def __init__(self, network: Portable, agent: str, origin: str, trust: bool) -> None:
        self.models, self.data = network.models(trust), network.data
        self.agent, self.target, self.origin = agent, network.target, origin
        kinds = {entry["feature"]: entry["kind"] for entry in network.encoding["features"]}
        self.features: list[str] = list(kinds)
        self.text_features: list[str] = [name for name, kind in kinds.items() if kind == "text"]

    def __repr__(self) -> str:
        return f"<SavedModel: {self.agent}, a {self.target} model of {len(self.features):,} features>"

    def predict(self, new_rows: pd.DataFrame) -> pd.DataFrame:
        """Score `new_rows`, with the columns and the warning of `Results.predict`.

        >>> model.predict(pd.DataFrame({"member": [0, 1]}))["probability"].round(2).tolist()
        [0.25, 0.5]
        """
        return predict_frame(self.models, self.agent, new_rows)
