"""The paper's claims, and the one rule on which of them apply to a way of fitting and speaking."""

from netagg.models.turn import Method

UPPER = {
    "Lemma 3.1": "An agent's residuals are orthogonal to each of its inputs",
    "Monotonicity": "An agent's loss lies between the pooled loss and its best parent's",
    "Lemma 3.3": "Excess equals the mean KL divergence from the pooled model",
    "Lemma 3.4": "Excess is at least twice the mean squared gap in probability",
    "Lemma 3.5": "Excess is at most the residual's product with the pooled logit",
    "Lemma 3.6": "That product is at most B Bx sqrt(m eps / 2)",
    "Theorem 3.8": "Excess is at most B Bx M / sqrt(D)",
    "M^2/D bound": "Excess is at most (B^2 Bx^2 M / 2 + log 2) / floor(D / M)",
}
"""Section 3, which leads to the upper bounds on any data."""
LOWER = {
    "Lemma 4.1": "After pass p, the logit uses only the last p features",
    "Lemma 4.2": "The logit is c (Z_k + noise), with noise variance at least 1/p",
    "Lemma 4.3": "At the same c, the least noise has the least loss",
    "Lemma 4.4": "The scale c lies strictly between 0 and 1",
    "Theorem 4.5": "Infinite-sample excess is at least the floor",
}
"""Section 4, which leads to the floor on the hard instance."""
STATEMENTS = UPPER | LOWER


def exemptions(method: Method) -> dict[str, str]:
    """The claims that do not apply, each with the reason.

    Lemma 3.1 asks only that an agent minimise its loss. The others also need every message to be linear in
    the features.
    """
    learner, channel = method.learner.departure, method.channel.departure
    if method.learner.loss.target != "binary":
        learner = learner or "the label is not binary"
    reasons = dict.fromkeys(STATEMENTS, learner or channel) | {"Lemma 3.1": learner}
    return {claim: reason for claim, reason in reasons.items() if reason}
