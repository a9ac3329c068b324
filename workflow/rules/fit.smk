rule pooled:
    """Fit the model that sees every feature."""
    input:
        ancient(driver.inputs("pooled")),
    output:
        directory("results/store/pooled/{id}"),
    log:
        "results/logs/pooled/{id}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=requests.memory("pooled"),
        runtime=requests.minutes("pooled"),
    shell:
        STEP


rule stage:
    """Fit a block of agents into Parquet logit columns."""
    input:
        ancient(driver.inputs("stage")),
    output:
        directory("results/store/stage/{id}"),
    log:
        "results/logs/stage/{id}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=requests.memory("stage"),
        runtime=requests.minutes("stage"),
    shell:
        STEP
