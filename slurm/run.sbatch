#!/bin/bash
# One search across nodes. It checkpoints before its time limit and requeues itself until it is done.
#   sbatch [SBATCH OPTIONS] slurm/run.sbatch run TABLE [OPTIONS]      (or optimize, resume, evaluate, compare)
# Submit it with dagger's environment active and the site's MPI loaded: the job inherits both.
#SBATCH --job-name=dagger
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=32
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append

launcher=${DAGGER_LAUNCHER:-mpirun -n $SLURM_NTASKS}
max_requeues=${DAGGER_MOST_REQUEUES:-100}
RESUME_ME=75
warned='' cancelled=''

# USR1 is the only signal that every launcher forwards and then waits on. A launcher that is a shell script,
# such as Intel MPI's mpirun, would die of it instead, so the signal goes to the script's children.
request_stop() {
  local children child
  if [[ $(readlink "/proc/$1/exe") =~ /(ba|da|k|z|c|tc)?sh$ ]] && children=$(pgrep -P "$1"); then
    for child in $children; do request_stop "$child"; done
  else
    kill -USR1 "$1"
  fi
}

# The controller is asked, because SLURM_ARRAY_* and SLURM_RESTART_COUNT may be inherited from the submitter.
requeue_job() {
  local record job=$SLURM_JOB_ID restart_count=${SLURM_RESTART_COUNT:-0}
  record=$(scontrol --oneliner show job "$job" | grep "^JobId=$job ")
  # An array's last task has the array's own job ID, which would requeue all its tasks.
  if [[ $record =~ \ ArrayJobId=([0-9]+)\ ArrayTaskId=([0-9]+) ]]; then job=${BASH_REMATCH[1]}_${BASH_REMATCH[2]}; fi
  if [[ $record =~ \ Restarts=([0-9]+) ]]; then restart_count=${BASH_REMATCH[1]}; fi
  if ((restart_count < max_requeues)); then
    scontrol requeue "$job" || echo "Not requeued: SLURM refused. Submit the job again to resume." >&2
  else
    echo "Not requeued: DAGGER_MOST_REQUEUES ($max_requeues) is reached. Submit the job again to resume." >&2
  fi
}

# TERM comes from scancel or preemption, and SLURM itself then decides whether to requeue.
trap 'warned=1; request_stop $launcher_pid' USR1
trap 'cancelled=1; request_stop $launcher_pid' TERM
$launcher python -m dagger "$@" &
launcher_pid=$!
while kill -0 $launcher_pid 2>/dev/null; do wait $launcher_pid; done # a signal interrupts `wait`
wait $launcher_pid
status=$?

# A USR1 that arrives before the ranks install their handlers kills them, with another exit status.
if [[ $status != 0 && ! $cancelled && ($status == "$RESUME_ME" || $warned) ]]; then
  requeue_job
fi
exit $status
