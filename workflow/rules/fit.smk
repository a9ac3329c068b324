use rule step as pooled with:
    """Fit the model that sees every feature."""
    wildcard_constraints:
        step="pooled",
    group:
        cluster.group


use rule step as stage with:
    """Fit a block of agents into Parquet logit columns."""
    wildcard_constraints:
        step="stage",
    group:
        cluster.group
