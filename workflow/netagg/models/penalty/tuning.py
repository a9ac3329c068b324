"""How a party picks its strength. Strengths are tried at half powers of ten, and a `power` counts those.

Messages were fitted to the very rows that are left out. By leave-one-out loss alone, the first party to
overfit would seem to leave nothing for the others. So each party also judges its columns without messages,
which is honest, and shares that curve as its vote. Leaving what the votes suggest costs a toll.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from netagg.models.kernels import relative_change
from netagg.models.learners import Carried, Vote
from netagg.models.padded.matrix import PaddedMatrix
from netagg.models.penalty.curvature import Curvature, curvature_at, whitened
from netagg.models.penalty.left_out import left_out
from netagg.models.penalty.newton import minimise, refreshed
from netagg.models.penalty.objective import Point, Problem
from netagg.models.solver import largest_size

_USUAL = 2
"""Alone, a party pays the toll below this power. Else a column that separates a few rows takes it to 0."""
_TOLL = 1.0
"""For each power, in summed log likelihood."""
_VOTED = 10
"""How many of the highest powers a vote covers."""
_MOST_FITS = 10
_NEAR = 0.1
"""While no score has moved by more, a curvature and a forecast still hold."""


class Tuned(NamedTuple):
    power: int
    loss: float
    """Summed over the rows, each left out in turn."""
    point: Point
    curvature: Curvature


class Choice(NamedTuple):
    strength: float
    relief: float
    vote: Vote
    tuned: Tuned


def choose(
    problem: Problem, fixed: np.ndarray, own: np.ndarray, heard: np.ndarray, start: Point, carried: Carried
) -> Choice:
    """The strength on the `own` weights. The others have `fixed` ones, among them those that are `heard`."""
    rows, vote = len(problem.label), carried.vote
    top = _power(30.0 * rows)
    if vote is None or not heard.any():
        assert not isinstance(problem.columns, PaddedMatrix)
        alone = problem._replace(columns=problem.columns[~heard]) if heard.any() else problem
        begun = _begun(alone, alone.at(0 * start.weights[:, ~heard]), _USUAL)
        tuned, costs = _tune(
            alone,
            fixed[~heard],
            1.0 * own[~heard],
            begun,
            top,
            lambda power: _TOLL * np.maximum(_USUAL - power, 0),
        )
        vote = Vote(tuned.power, costs)
        if not heard.any():
            return Choice(10 ** (tuned.power / 2), 1.0, vote, tuned)

    anchor = _anchor(vote, carried.votes, top, wide=carried.others > rows)
    # How far the messages can have fitted noise: their columns against the rows that are still in doubt.
    in_doubt = rows if problem.loss.target == "number" else 4 * start.curvature.mean(axis=0).sum()
    toll = _TOLL * (1 + 8 * carried.others / max(in_doubt, carried.others, 1))
    begun = _begun(problem, start, min(anchor, _power(carried.strength)) if carried.strength else anchor)
    tuned, _ = _tune(problem, fixed, 1.0 * own, begun, top, lambda power: toll * np.abs(power - anchor))
    strength = 10 ** (tuned.power / 2)
    lowered = _relieve(problem, fixed + strength * own, own | heard, tuned, carried.others)
    relief = 10 ** (lowered.power / 2) if lowered else 1.0
    return Choice(strength * relief, relief, vote, lowered or tuned)


def _anchor(own: Vote, others: Sequence[Vote], top: int, wide: bool) -> int:
    """The power that suits all parties together, unless the party's own vote pays the toll to another."""
    powers, votes = top - np.arange(_VOTED), [own, *others]
    common = powers[np.argmin(np.sum([vote.costs for vote in votes], axis=0))]
    anchor = (
        powers[np.argmin(own.costs + _TOLL * np.abs(powers - common))] if own.power in powers else own.power
    )
    if wide and common < top - 1:  # Alone, each party took the others' signal for noise.
        anchor -= 1
    # Alone, a party may need large weights to piece together what another simply holds.
    return int(max(anchor, min(_USUAL, np.ceil(np.median([vote.power for vote in votes])))))


def _power(strength: float) -> int:
    return round(2 * float(np.log10(strength)))


def _begun(problem: Problem, point: Point, power: int) -> Tuned:
    return Tuned(int(power), np.inf, point, curvature_at(problem, point))


def _deviance(problem: Problem, loss: float | np.ndarray) -> np.ndarray:
    """A summed loss as minus a log likelihood, whatever the noise in a number."""
    return np.asarray(
        len(problem.label) / 2 * np.log(loss + 1e-24) if problem.loss.target == "number" else loss
    )


def _tune(
    problem: Problem,
    fixed: np.ndarray,
    scaled: np.ndarray,
    best: Tuned,
    top: int,
    toll: Callable[[np.ndarray], np.ndarray],
) -> tuple[Tuned, list[float]]:
    """The best factor in the strengths `fixed + factor * scaled`, and what the highest ones cost beyond it.

    One fit forecasts the loss at every factor. The best of them is fitted, and stands only if it is better.
    """
    power, tried = best.power, dict[int, float]()
    basis, judged = best.point, np.zeros(0, int)
    while power not in tried and len(tried) < _MOST_FITS:
        penalty = 10 ** (power / 2) * scaled
        point, curvature = minimise(problem, fixed + penalty, best.point, best.curvature, 3e-2)
        curvature = refreshed(problem, point, curvature, _NEAR)
        if power not in judged or largest_size(relative_change(basis.scores, point.scores)) > _NEAR:
            shifts, losses = left_out(problem, point, curvature, fixed, penalty, top - power)
            basis, judged = point, power + shifts
        costs = _deviance(problem, losses) + toll(judged) - 0.01 * judged  # Ties go up.
        tried[power] = costs[judged == power][0]
        if tried[power] <= min(tried.values()):
            best = Tuned(power, losses[judged == power][0], point, curvature)
            powers, forecast = judged, costs
        # No further than half of the way to a factor that did worse.
        worse = np.setdiff1d(list(tried), best.power)
        near = np.abs(powers - best.power) <= np.abs(powers - worse[:, None]).min(axis=0, initial=1000)
        power = int(powers[near][np.argmin(forecast[near])])
        # Where classes are nearly separated, the forecast flatters weak strengths.
        if (
            power == best.power < top
            and problem.loss.target != "number"
            and best.loss > 1.05 * best.point.loss
        ):
            power += 1
    forecast = np.array([tried.get(power, cost) for power, cost in zip(powers, forecast, strict=True)])
    weaker = powers <= best.power
    forecast[weaker] = np.maximum.accumulate(forecast[weaker])
    return best, np.interp(np.arange(_VOTED) - top, -powers, forecast - tried[best.power]).clip(0).tolist()


def _relieve(
    problem: Problem, strengths: np.ndarray, scaled: np.ndarray, now: Tuned, others: int
) -> Tuned | None:
    """A factor below 1 on the `scaled` strengths of all parties at once, if that gains beyond doubt.

    Columns of two parties may help only together, as a start and an end time do. Each party then shrinks its
    own, and neither can afford the other's. The gain must exceed what the `others` columns make from noise.
    """
    needed, before = 2 * others * problem.loss.width + 10, _deviance(problem, now.loss)
    if not others or needed > len(problem.label) / 2:
        return None
    gradient = problem.gradient(now.point, 0 * strengths)
    gain = np.square(whitened(gradient, now.curvature.whiteners(1e-28 * strengths))).sum() / 2
    if not before - _deviance(problem, max(0.0, now.loss - gain)) > needed:
        return None
    lowered, _ = _tune(
        problem,
        strengths * ~scaled,
        strengths * scaled,
        now._replace(power=0),
        0,
        lambda power: -_TOLL / 4 * power,
    )
    return lowered if before - _deviance(problem, lowered.loss) > needed else None
