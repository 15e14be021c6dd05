# snakemake --profile workflow/profiles/slurm      (needs the `slurm` extra)
executor: slurm
jobs: 20
# Timed jobs ask for every core, so that they run alone on one machine. On a cluster that is cut
# down here, and SLURM is asked for a node of their own instead.
cores: 64
max-threads: 4
set-resources:
  meta_arm_generated:
    slurm_extra: "'--exclusive'"
  meta_arm_real:
    slurm_extra: "'--exclusive'"
latency-wait: 60
# Uncomment if your cluster has no defaults:
# default-resources:
#   slurm_account: my_account
#   slurm_partition: my_partition
