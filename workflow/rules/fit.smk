rule pooled:
    """Fit the model that sees every feature."""
    input:
        dataset=flow.parents("dataset"),
        after=flow.after,
    output:
        flow.stamp("results/store/pooled/{id}"),
    log:
        "results/logs/pooled/{id}.log",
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
        "{params.launch} pooled/{wildcards.id:q} {threads}"


rule stage:
    """Fit a block of agents into Parquet logit columns. They hear the previous stage and earlier ones."""
    input:
        dataset=flow.parents("dataset"),
        pooled=flow.parents("pooled"),
        partition=flow.parents("partition"),
        previous=flow.parents("previous"),
        earlier=flow.parents("earlier"),
        after=flow.after,
    output:
        flow.stamp("results/store/stage/{id}"),
    log:
        "results/logs/stage/{id}.log",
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
        "{params.launch} stage/{wildcards.id:q} {threads}"
