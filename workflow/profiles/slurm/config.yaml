# snakemake --profile workflow/profiles/slurm      (needs the `slurm` extra)
executor: slurm
jobs: 20
# A timed job must run alone, so it gets a node of its own.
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
