#!/bin/bash
# A real two-node SLURM on this machine, in a network namespace of its own, for the tests.
# As root, with Debian's slurm-wlm, munge and iproute2. DIR is absolute and short: it holds sockets.
#   local-slurm.sh start DIR
#   local-slurm.sh run DIR COMMAND...    such as sbatch or squeue
#   local-slurm.sh stop DIR
set -eu
action=$1 folder=$2
namespace=dagger-$(basename "$folder")
host=$(hostname -s)
export SLURM_CONF=$folder/slurm.conf

inside() { ip netns exec "$namespace" "$@"; }

configure() {
  mkdir -p "$folder"/{state,spool/"$host",spool/n2}
  chmod 755 "$folder"
  mungekey --create --force --keyfile="$folder/munge.key"
  echo CgroupPlugin=cgroup/v1 >"$folder/cgroup.conf" # unused, but its detection would fail
  cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=16817
SlurmUser=root
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthType=auth/munge
AuthInfo=socket=$folder/munge.sock,cred_expire=10
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool/%n
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd-%n.pid
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/slurmd-%n.log
TmpFS=$folder/spool/%n
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
FirstJobId=$(($(date +%s) % 60000 * 1000 + 1))
ReturnToService=2
KillWait=10
NodeName=$host NodeAddr=127.0.0.1 Port=16818 CPUs=32 RealMemory=64000
NodeName=n2 NodeHostname=$host NodeAddr=127.0.0.1 Port=16819 CPUs=32 RealMemory=64000
PartitionName=debug Nodes=ALL Default=YES MaxTime=INFINITE State=UP
END
}

start_daemons() {
  inside munged --force --key-file="$folder/munge.key" --socket="$folder/munge.sock" \
    --pid-file="$folder/munged.pid" --log-file="$folder/munged.log" --seed-file="$folder/munged.seed"
  inside slurmctld -c
  for node in "$host" n2; do inside slurmd -c -N "$node"; done
}

case $action in
start)
  configure
  ip netns add "$namespace"
  ip -n "$namespace" link set lo up
  ip -n "$namespace" addr add 127.0.0.2/8 dev lo # names do not resolve while 127.0.0.1 is the only address
  start_daemons </dev/null >"$folder/start.log" 2>&1
  for _ in {1..40}; do
    [ "$(inside sinfo --noheader --format='%t %D' 2>/dev/null)" = "idle 2" ] && exit 0
    sleep 0.5
  done
  echo "SLURM did not come up; its logs are in $folder" >&2
  exit 1
  ;;
run)
  exec ip netns exec "$namespace" "${@:3}"
  ;;
stop)
  inside scancel --partition=debug || true
  for _ in {1..30}; do
    [ -z "$(inside squeue --noheader 2>/dev/null)" ] && break
    sleep 0.5
  done
  for file in "$folder"/{slurmd-*,slurmctld,munged}.pid; do
    [ -s "$file" ] && kill "$(<"$file")" || true
  done
  ip netns delete "$namespace"
  ;;
*)
  echo "usage: $0 start|run|stop DIR" >&2
  exit 2
  ;;
esac
