# netagg takes its own lock, which ends with the process. Snakemake's outlives a killed run.
nolock: true
# An artefact is whole or absent, so one that a killed run left is kept.
ignore-incomplete: true
# An artefact's id is in its path, so a change of settings, code or input is a new file.
rerun-triggers: mtime
scheduler: greedy
