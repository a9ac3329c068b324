rule partition:
    """Wire the agents and give them their features. Only a table's are read from its data set."""
    input:
        dataset=flow.parents("dataset"),
        after=flow.after,
    output:
        flow.stamp("results/store/partition/{id}"),
    log:
        "results/logs/partition/{id}.log",
    localrule: cluster.is_light("partition")
    conda:
        driver.environment
    resources:
        mem_mb=cluster.memory,
        runtime=cluster.minutes,
    params:
        launch=driver.launch,
    shell:
        "{params.launch} partition/{wildcards.id:q}"


rule preflight:
    """Hold back every fit until all input is checked and the disk is known to be large enough."""
    input:
        checks=flow.parents("checks"),
    output:
        "results/.work/preflight/{id}",
    log:
        "results/logs/preflight/{id}.log",
    localrule: True
    conda:
        driver.environment
    params:
        launch=driver.launch,
    shell:
        "{params.launch} preflight/{wildcards.id:q}"
