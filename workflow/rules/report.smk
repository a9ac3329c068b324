rule summarise:
    """Join a study's tables and draw its figures."""
    input:
        tables=flow.parents("tables"),
        after=flow.after,
    output:
        flow.stamp("results/store/summarise/{id}"),
    log:
        "results/logs/summarise/{id}.log",
    localrule: cluster.is_light("summarise")
    conda:
        driver.environment
    threads: flow.threads
    resources:
        mem_mb=cluster.memory,
        runtime=cluster.minutes,
    params:
        launch=driver.launch,
    shell:
        "{params.launch} summarise/{wildcards.id:q} {threads}"


rule report:
    """Put the studies on one page."""
    input:
        summaries=flow.parents("summaries"),
        after=flow.after,
    output:
        flow.stamp("results/store/report/{id}"),
    log:
        "results/logs/report/{id}.log",
    localrule: cluster.is_light("report")
    conda:
        driver.environment
    resources:
        mem_mb=cluster.memory,
        runtime=cluster.minutes,
    params:
        launch=driver.launch,
    shell:
        "{params.launch} report/{wildcards.id:q}"


rule publish:
    """Record the version and copy its tables, figures and report out of the store."""
    input:
        artefacts=flow.last_artefacts,
        shown=flow.for_snakemakes_report,
    output:
        flow.marker,
    log:
        f"results/logs/publish/{flow.version}.log",
    localrule: True
    conda:
        driver.environment
    params:
        launch=driver.launch_here,
        version=flow.version,
    shell:
        "{params.launch} publish/{params.version}"


rule published:
    """Hand one of those copies to a rule of your own, or to the command line as a target."""
    input:
        version=flow.version_with,
    output:
        update("results/{file}"),
    log:
        "results/logs/published/{file}.log",
    wildcard_constraints:
        file=r"report\.html|manifest\.json|studies/[^/]+/[^/]+",
    localrule: True
    conda:
        driver.environment
    shell:
        "test -f {output:q}"
