rule partition:
    """Wire the agents and give them their features."""
    input:
        ancient(driver.inputs("partition")),
    output:
        directory("results/store/partition/{id}"),
    log:
        "results/logs/partition/{id}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=requests.memory("partition"),
        runtime=requests.minutes("partition"),
    shell:
        STEP


rule preflight:
    """Hold back every fit until all input is checked and the disk is known to be large enough."""
    input:
        ancient(driver.inputs("preflight")),
    output:
        "results/.work/preflight/{id}",
    log:
        "results/logs/preflight/{id}.log",
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        STEP
