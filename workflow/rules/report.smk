use rule step as summarise with:
    """Join a study's tables and draw its figures."""
    wildcard_constraints:
        step="summarise",
    localrule: cluster.is_light("summarise")


use rule step as report with:
    """Put the studies on one page."""
    wildcard_constraints:
        step="report",
    localrule: cluster.is_light("report")


rule publish:
    """Record the version and copy its tables, figures and report out of the store."""
    input:
        ancient(driver.artefacts()),
        for_snakemakes_report,
    output:
        driver.marker,
        touch(driver.restored),
    log:
        f"results/logs/publish/{driver.version}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        launch=driver.launch_publish,
    shell:
        "{params.launch:q}"


use rule publish as page with:
    """Let a missing report be named as a target."""
    input:
        driver.marker,
    output:
        "results/report.html",
