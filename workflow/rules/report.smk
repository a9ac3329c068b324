use rule step as summarise with:
    """Join a study's tables and draw its figures."""
    output:
        report(
            artefact(),
            patterns=["published/{figure}.svg"],
            caption="../report/figure.rst",
            category=lambda wildcards: cluster.job(wildcards).study,
            labels={"figure": "{figure}"},
        ),
    wildcard_constraints:
        step="summarise",
    localrule: cluster.is_light("summarise")


use rule step as report with:
    """Put the studies on one page."""
    output:
        report(
            artefact(),
            patterns=["{page}.html"],
            caption="../report/page.rst",
            category="All studies",
            labels={"page": "{page}"},
        ),
    wildcard_constraints:
        step="report",
    localrule: cluster.is_light("report")


rule publish:
    """Record the version and copy its tables, figures and report out of the store."""
    input:
        ancient(driver.artefacts()),
    output:
        driver.published(),
    log:
        f"results/logs/publish/{driver.version}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        # The manifest names netagg's release, which only the Python that it is installed in knows.
        launch=[sys.executable, "-P", LAUNCHER, f"publish/{driver.version}"],
    shell:
        "{params.launch:q}"
