use rule step as social_check with:
    """Check a social study's models, graph and matrices."""
    wildcard_constraints:
        step="social_check",
    localrule: cluster.is_light("social_check")


use rule step as social_parties with:
    """Fit each party's own model, as its log-likelihood ratio."""
    wildcard_constraints:
        step="social_parties",
    group:
        cluster.group


use rule step as social with:
    """Design combination matrices, and find their exponents and errors."""
    wildcard_constraints:
        step="social",
    group:
        cluster.group
