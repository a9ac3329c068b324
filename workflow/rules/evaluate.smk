rule evaluate:
    """Measure excess, bounds and claims."""
    input:
        ancient(driver.inputs("evaluate")),
    output:
        directory("results/store/evaluate/{id}"),
    log:
        "results/logs/evaluate/{id}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=requests.memory("evaluate"),
        runtime=requests.minutes("evaluate"),
    shell:
        STEP


rule exact:
    """Run the infinite-sample protocol."""
    input:
        ancient(driver.inputs("exact")),
    output:
        directory("results/store/exact/{id}"),
    log:
        "results/logs/exact/{id}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=requests.memory("exact"),
        runtime=requests.minutes("exact"),
    shell:
        STEP


rule compare:
    """Compare a table's network with its alternatives on held-out rows."""
    input:
        ancient(driver.inputs("compare")),
    output:
        directory("results/store/compare/{id}"),
    log:
        "results/logs/compare/{id}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=requests.memory("compare"),
        runtime=requests.minutes("compare"),
    shell:
        STEP
