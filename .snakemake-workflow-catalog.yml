usage:
  mandatory-flags:
    desc: The Python that runs Snakemake needs the netagg package. Install it from a checkout with `pip install .`
  software-stack-deployment:
    conda: true
  report: true
