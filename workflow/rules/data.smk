rule generate:
    """Draw data sets from a known population."""
    input:
        after=flow.after,
    output:
        flow.stamp("results/store/generate/{id}"),
    log:
        "results/logs/generate/{id}.log",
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
        "{params.launch} generate/{wildcards.id:q} {threads}"


rule table:
    """Read or draw, join, split and encode users' tables."""
    input:
        after=flow.after,
    output:
        flow.stamp("results/store/table/{id}"),
    log:
        "results/logs/table/{id}.log",
    localrule: cluster.is_light("table")
    conda:
        driver.environment
    threads: flow.threads
    resources:
        mem_mb=cluster.memory,
        runtime=cluster.minutes,
    params:
        launch=driver.launch,
    shell:
        "{params.launch} table/{wildcards.id:q} {threads}"
