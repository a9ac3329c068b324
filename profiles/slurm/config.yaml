# docs/cluster.md explains these settings, and how to name an account, a partition or a time limit.
executor: slurm
jobs: 100
local-cores: 2
latency-wait: 60
slurm-init-seconds-before-status-checks: 10
# netagg asks squeue, and then sacct, whichever is named here. With sacct, the plugin prints a warning.
slurm-status-command: squeue
