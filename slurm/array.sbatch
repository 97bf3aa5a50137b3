#!/bin/bash
# One run for each line of LIST, a file of paths to tables. Each requeues itself until it is done.
#   sbatch --array=1-$(grep -c '' LIST) [SBATCH OPTIONS] slurm/array.sbatch LIST [OPTIONS OF run]
# Submit it from the directory that holds slurm/, or set DAGGER_JOB to the path of run.sbatch.
#SBATCH --job-name=dagger
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=8
#SBATCH --time=01:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -eu

list=${1:?give a file that lists the tables}
line=${SLURM_ARRAY_TASK_ID:?submit this with --array=1-N}
table=$(awk -v line="$line" 'NR == line { sub(/\r$/, ""); print }' "$list")
exec bash "${DAGGER_JOB:-slurm/run.sbatch}" run "${table:?line $line of $list names no table}" "${@:2}"
