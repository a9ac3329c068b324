rule summarise:
    """Join a study's tables and draw its figures."""
    input:
        ancient(driver.inputs("summarise")),
    output:
        directory("results/store/summarise/{id}"),
    log:
        "results/logs/summarise/{id}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=requests.memory("summarise"),
        runtime=requests.minutes("summarise"),
    shell:
        STEP


rule report:
    """Put the studies on one page."""
    input:
        ancient(driver.inputs("report")),
    output:
        directory("results/store/report/{id}"),
    log:
        "results/logs/report/{id}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=requests.memory("report"),
        runtime=requests.minutes("report"),
    shell:
        STEP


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
    shell:
        "{PYTHON:q} -P {LAUNCHER:q} publish/{driver.version:q}"
