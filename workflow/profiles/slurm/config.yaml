# A SLURM cluster. For your site's account or partition, copy this folder and edit default-resources.
executor: slurm
jobs: 100
local-cores: 1
latency-wait: 60

# Asking sacct hangs where there is no accounting. squeue answers everywhere.
slurm-status-command: squeue
slurm-no-account: true
slurm-init-seconds-before-status-checks: 5
seconds-between-status-checks: 5

default-resources:
  mem_mb: 2000
  # slurm_partition: main
  # slurm_account: my-project

# Minutes and megabytes. The rule `solve` takes its own from the study's solver block.
set-resources:
  propose: {runtime: 30}
  design: {runtime: 15, mem_mb: 1000}
  gradients: {runtime: 30}
  baselines: {runtime: 120}
  subspace: {runtime: 120}
  low_fidelity: {runtime: 30}
  fusion: {runtime: 240, mem_mb: 4000}
  sweep: {runtime: 30}
  surrogates: {runtime: 120}
  correction: {runtime: 120}
  posterior: {runtime: 120}
  calibration_report: {runtime: 30}
  figures: {runtime: 30}
  figures_and_model: {runtime: 30}
  gather: {runtime: 30}

# Short jobs are submitted in pairs. Short solver runs share a job through solver.runs_per_job.
groups: [design=design, gradients=gradients, low_fidelity=low_fidelity, sweep=sweep]
group-components: [design=2, gradients=2, low_fidelity=2, sweep=2]
