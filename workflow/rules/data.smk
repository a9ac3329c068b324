rule generate:
    """Draw data sets from a known population."""
    input:
        ancient(driver.inputs("generate")),
    output:
        directory("results/store/generate/{id}"),
    log:
        "results/logs/generate/{id}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=requests.memory("generate"),
        runtime=requests.minutes("generate"),
    shell:
        STEP


rule table:
    """Read, join, split and encode users' tables."""
    input:
        ancient(driver.inputs("table")),
    output:
        directory("results/store/table/{id}"),
    log:
        "results/logs/table/{id}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=requests.memory("table"),
        runtime=requests.minutes("table"),
    shell:
        STEP
