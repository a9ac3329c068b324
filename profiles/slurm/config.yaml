# docs/cluster.md explains these settings, and how to name an account or a partition.
__use_yte__: true
__definitions__:
  - from subprocess import getstatusoutput

executor: slurm
jobs: 100
local-cores: 2
# Each attempt asks for more memory and time. Bad input is not tried again.
retries: 2
latency-wait: 60
slurm-init-seconds-before-status-checks: 10
# sacct remembers finished jobs for longer, but needs an accounting database.
slurm-status-command: ?"squeue" if getstatusoutput("sacct --noheader --jobs 1")[0] else "sacct"
