use rule step as partition with:
    """Wire the agents and give them their features."""
    wildcard_constraints:
        step="partition",
    localrule: cluster.is_light("partition")


rule preflight:
    """Hold back every fit until all input is checked and the disk is known to be large enough."""
    input:
        ancient(driver.stamped(driver.inputs("preflight"))),
    output:
        "results/.work/preflight/{id}",
    log:
        "results/logs/preflight/{id}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        launch=driver.launch,
    shell:
        "{params.launch} preflight/{wildcards.id:q}"
