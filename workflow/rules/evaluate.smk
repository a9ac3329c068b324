use rule step as evaluate with:
    """Measure excess, bounds and claims."""
    wildcard_constraints:
        step="evaluate",
    group:
        cluster.group


use rule step as exact with:
    """Run the infinite-sample protocol."""
    wildcard_constraints:
        step="exact",
    group:
        cluster.group


use rule step as compare with:
    """Compare a table's network with its alternatives on held-out rows."""
    wildcard_constraints:
        step="compare",
    group:
        cluster.group
