"""Maximum likelihood by netagg's compiled Newton steps."""

from netagg.models.linear import MaximumLikelihood
from netagg.models.solver import minimise

LEARNER = MaximumLikelihood(minimise)
