rule evaluate:
    """Measure each agent's excess over the pooled model, and check the theory's bounds and claims."""
    input:
        dataset=flow.parents("dataset"),
        pooled=flow.parents("pooled"),
        partition=flow.parents("partition"),
        stages=flow.parents("stages"),
        after=flow.after,
    output:
        flow.stamp("results/store/evaluate/{id}"),
    log:
        "results/logs/evaluate/{id}.log",
    group:
        cluster.group
    conda:
        driver.environment
    resources:
        mem_mb=cluster.memory,
        runtime=cluster.minutes,
    params:
        launch=driver.launch,
    shell:
        "{params.launch} evaluate/{wildcards.id:q}"


rule exact:
    """Run the infinite-sample protocol, which needs no data set and no fit."""
    input:
        partition=flow.parents("partition"),
        after=flow.after,
    output:
        flow.stamp("results/store/exact/{id}"),
    log:
        "results/logs/exact/{id}.log",
    group:
        cluster.group
    conda:
        driver.environment
    resources:
        mem_mb=cluster.memory,
        runtime=cluster.minutes,
    params:
        launch=driver.launch,
    shell:
        "{params.launch} exact/{wildcards.id:q}"


rule compare:
    """Compare a table's network with its alternatives on held-out rows."""
    input:
        dataset=flow.parents("dataset"),
        pooled=flow.parents("pooled"),
        partition=flow.parents("partition"),
        stages=flow.parents("stages"),
        after=flow.after,
    output:
        flow.stamp("results/store/compare/{id}"),
    log:
        "results/logs/compare/{id}.log",
    group:
        cluster.group
    conda:
        driver.environment
    threads: flow.threads
    resources:
        mem_mb=cluster.memory,
        runtime=cluster.minutes,
    params:
        launch=driver.launch,
    shell:
        "{params.launch} compare/{wildcards.id:q} {threads}"
