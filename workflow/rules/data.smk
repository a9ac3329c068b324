use rule step as generate with:
    """Draw data sets from a known population."""
    wildcard_constraints:
        step="generate",
    group:
        cluster.group


use rule step as table with:
    """Read, join, split and encode users' tables."""
    wildcard_constraints:
        step="table",
    localrule: cluster.is_light("table")
