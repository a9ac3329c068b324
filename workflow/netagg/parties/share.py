"""A party's share of the trained model, which is all that it needs to score new rows with the others."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from netagg.data.design import Design
from netagg.parties.desk import Desk
from netagg.parties.letter import Content

_FILE = "model.json"


@dataclass(frozen=True)
class Share:
    terms: dict[str, str]
    """Of the agreement."""
    session: str
    reading: dict[str, Any]
    design: Design
    output: str
    """As in `End`."""
    party: str
    """The one that gets the predictions."""
    turns: dict[str, dict[str, Any]]
    """The `parents` and the saved `model` of each own agent up to the output."""
    coefficients: list[list[float]] | None
    """Of a linear output, on the intercept and the own columns. The parties' intercepts add up to its own."""
    exposure: dict[str, Any]
    """As in the ledger, after the last of those agents."""
    final: Any = None
    """Where labels are flipped, the saved model that the label's party fitted to the true ones."""

    @property
    def in_effect(self) -> np.ndarray | None:
        """The `coefficients`, after any `final` turn."""
        if self.coefficients is None:
            return None
        own = np.array(self.coefficients)
        return own if self.final is None else np.array(self.final[:-1]) + self.final[-1] * own

    def keep(self, desk: Desk) -> None:
        desk.keep(_FILE, Content(asdict(self)))

    @classmethod
    def find(cls, desk: Desk) -> "Share | None":
        if not (kept := desk.find(_FILE)):
            return None
        fields = kept.body
        return cls(design=Design.of(fields.pop("design")), **fields)
