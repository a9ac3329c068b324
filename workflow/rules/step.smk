# What the rules share. Each names its `step`: the module in netagg/steps/ that does the work, and the
# folder in results/store/ that holds the output. On a cluster, a rule either joins a `group`, which is
# one submission, or stays local while it is light.


rule step:
    """The pattern of the other rules."""
    input:
        driver.stamped(cluster.inputs),
    output:
        artefact(),
    log:
        "results/logs/{step}/{id}.log",
    wildcard_constraints:
        step="step",
    conda:
        ENVIRONMENT
    threads: 1  # A second BLAS thread would change the last bits.
    resources:
        mem_mb=cluster.memory,
        runtime=cluster.minutes,
        lanes=cluster.lanes,
    params:
        launch=driver.launch,
    shell:
        "{params.launch} {wildcards.step:q}/{wildcards.id:q}"
