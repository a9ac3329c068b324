rule social_check:
    """Check a social study's models, graph and matrices."""
    input:
        dataset=flow.parents("dataset"),
        partition=flow.parents("partition"),
        after=flow.after,
    output:
        flow.stamp("results/store/social_check/{id}"),
    log:
        "results/logs/social_check/{id}.log",
    localrule: cluster.is_light("social_check")
    conda:
        driver.environment
    resources:
        mem_mb=cluster.memory,
        runtime=cluster.minutes,
    params:
        launch=driver.launch,
    shell:
        "{params.launch} social_check/{wildcards.id:q}"


rule social_parties:
    """Fit each party's own model, as its log-likelihood ratio."""
    input:
        dataset=flow.parents("dataset"),
        partition=flow.parents("partition"),
        pooled=flow.parents("pooled"),
        after=flow.after,
    output:
        flow.stamp("results/store/social_parties/{id}"),
    log:
        "results/logs/social_parties/{id}.log",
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
        "{params.launch} social_parties/{wildcards.id:q}"


rule social:
    """Design combination matrices, and find their exponents and errors."""
    input:
        parties=flow.parents("parties"),
        after=flow.after,
    output:
        flow.stamp("results/store/social/{id}"),
    log:
        "results/logs/social/{id}.log",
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
        "{params.launch} social/{wildcards.id:q} {threads}"
