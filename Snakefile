# The entry point: `snakemake --cores all` runs config/config.yaml, or the file given with --configfile.


include: "workflow/Snakefile"


rule default:
    """An included rule is never the default target."""
    default_target: True
    input:
        rules.all.input,
    localrule: True
