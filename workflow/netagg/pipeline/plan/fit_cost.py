"""The time and memory that one fit takes, by its learner. The figures are rounded measurements."""

from dataclasses import dataclass

from netagg.config.fit import Fit

_CURVE_COLUMNS = 11


@dataclass(frozen=True)
class FitCost:
    fit: Fit
    rows: float
    classes: int = 0
    """0 unless the target is `classes`."""

    @property
    def message(self) -> int:
        """The columns of an agent's scores."""
        return max(1, self.classes - 1)

    @property
    def is_threaded(self) -> bool:
        """Whether threads pay. They share out parts of the rows, or the folds of trees."""
        return self.rows >= (10_000 if self.fit.learner == "trees" else 250_000)

    def columns(self, features: float, parents: float = 0) -> float:
        return features * (_CURVE_COLUMNS if self.fit.coding == "additive" else 1) + parents * self.message

    def seconds(self, columns: float) -> float:
        rows, learner = self.rows, self.fit.learner
        if learner == "trees":
            return self._forests * (0.1 + 0.02 * columns + rows * (4e-5 + 3e-6 * columns))
        if learner == "estimator":  # As for a small forest.
            return 0.5 + rows * (2e-4 + 1e-5 * columns)
        blocks = self.message * (self.message + 2) / 2 if self.classes else 1  # Of the Hessian.
        newton = 3e-5 + rows * (4e-9 + 1e-9 * columns + 2e-10 * columns**2) * blocks
        if self.classes or learner == "ridge":
            newton += 1e-10 * (columns * self.message) ** 3
        if learner != "ridge":
            return newton
        return (newton + self.message * (1e-3 + 6e-8 * rows * columns)) * (
            4 if self.fit.penalty == "auto" else 1
        )

    def memory(self, columns: float) -> float:
        """Bytes besides the inputs."""
        learner, hessian = self.fit.learner, 8 * (columns * self.message) ** 2
        if learner in ("trees", "estimator"):
            return 8 * self.rows * (3 * columns + 30 * max(1, self.classes))
        if learner == "ridge":
            return 8 * self.rows * (7 * columns + 5 * self.message**2) + 8 * hessian
        return 8 * self.rows * 6 * self.classes + 4 * hessian if self.classes else 0.0

    @property
    def model_bytes(self) -> float:
        """Of a saved model, with the copies that writing or reading it makes."""
        if self.fit.learner == "trees":
            return 4e6 * self._forests
        return min(4e3 * self.rows, 4e8) if self.fit.learner == "estimator" else 0.0

    @property
    def _forests(self) -> float:
        """The trees, as a multiple of the 150 rounds that a small table takes. More rows support more."""
        return max(1, self.classes) * min(max(1, self.rows / 5e4) ** (1 / 3), 7)
