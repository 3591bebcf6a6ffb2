#!/usr/bin/env bash
# Runs tests/cluster/check_slurm.py against a real one-node SLURM. Needs root on Debian or Ubuntu.
# The node lives in private network, mount, host-name and process namespaces. It listens on their loopback
# alone, leaves this machine's SLURM and MUNGE settings as they are, and cannot outlive this script.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

if [[ ${1:-} != --inside ]]; then
  [[ $EUID == 0 ]] || { echo "Run this as root: it installs packages and makes namespaces." >&2; exit 1; }
  if ! type slurmctld slurmd munged ccx ip >/dev/null 2>&1; then
    apt-get update
    # With /usr/sbin/policy-rc.d absent, apt starts the packages' own services; the test does not use them.
    DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      slurm-wlm munge calculix-ccx iproute2
  fi
  exec unshare --net --mount --uts --pid --fork --kill-child --mount-proc bash "$0" --inside "$@"
fi
shift

hostname node
ip link set lo up
ip addr add 127.0.0.2/8 dev lo # Without a second address, getaddrinfo takes the host for offline.
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /etc/slurm # Snakemake's executor drops SLURM_CONF, so the file must be here.
state=/run/cluster
mkdir -p /run/munge $state/controller $state/node
printf '127.0.0.1 localhost node\n' >$state/hosts
mount --bind $state/hosts /etc/hosts

cat >/etc/slurm/slurm.conf <<CONF
ClusterName=test
SlurmctldHost=node(127.0.0.1)
SlurmUser=root
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
ReturnToService=2
MinJobAge=3600
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/controller.pid
SlurmdPidFile=$state/node.pid
NodeName=node NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=main Nodes=node Default=YES State=UP
CONF

daemons=()
trap 'kill "${daemons[@]}" 2>/dev/null || true' EXIT
start() {
  "$@" >"$state/$1.log" 2>&1 &
  daemons+=($!)
}
await() {
  for _ in $(seq 120); do "$@" && return; sleep 0.5; done
  tail $state/*.log >&2
  echo "SLURM did not start." >&2
  exit 1
}
node_is_idle() { [[ $(sinfo --noheader --format=%T 2>/dev/null) == idle ]]; }

mungekey --create --keyfile $state/munge.key
start munged --foreground --force --key-file $state/munge.key --seed-file $state/munge.seed
await test -S /run/munge/munge.socket.2
start slurmctld -D
start slurmd -D
await node_is_idle

python -m pytest "$here/check_slurm.py" --durations=0 "$@"
