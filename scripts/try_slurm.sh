#!/usr/bin/env bash
# Starts a one-node Slurm on loopback, pre-empts a sweep's job, and checks that it resumes to the same model.
# Needs root, `make install`, and Debian's slurm-wlm and munge. It touches no system configuration.
set -euo pipefail
cd "$(dirname "$0")/.."
if [[ $(hostname) != localhost ]]; then
  # Slurm listens on its host name's address, so give this process a name of its own.
  exec unshare --uts bash -c 'hostname localhost && exec scripts/try_slurm.sh'
fi
scratch=$(mktemp -d)
export SLURM_CONF=$scratch/slurm.conf OMP_NUM_THREADS=1
stop() {
  scancel --user root 2>/dev/null || true
  jobs -p | xargs -r kill 2>/dev/null || true
  echo "logs: $scratch"
}
trap stop EXIT

cat >"$SLURM_CONF" <<CONF
ClusterName=trial
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$scratch/munge.socket,cred_expire=10
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=2,bf_interval=2
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
KillWait=2
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=low Nodes=localhost Default=YES PriorityTier=1
PartitionName=high Nodes=localhost PriorityTier=2
CONF
mkdir "$scratch/state" "$scratch/spool"
mungekey --create --keyfile "$scratch/munge.key"
munged --foreground --force --key-file "$scratch/munge.key" --socket "$scratch/munge.socket" \
  --pid-file "$scratch/munge.pid" --seed-file "$scratch/munge.seed" >"$scratch/munged.log" 2>&1 &
sleep 1
slurmctld -D >"$scratch/slurmctld.log" 2>&1 &
slurmd -D >"$scratch/slurmd.log" 2>&1 &

await() {
  for _ in $(seq 300); do eval "$1" >/dev/null 2>&1 && return; sleep 0.5; done
  echo "timed out waiting for: $1" >&2
  return 1
}
await 'sinfo --noheader --format %t | grep -q idle'

sweep=(.venv/bin/python run.py -m method=rgm dataset=segment_circle method.lam=1,100 trainer.device=cpu)
timeout 600 "${sweep[@]}" hydra/launcher=slurm checkpoint_seconds=2 "output_root=$scratch/slurm" &
launcher=$!
await "ls $scratch/slurm/runs/*/checkpoints/*.safetensors"
sbatch --partition high --cpus-per-task 2 --output /dev/null --wrap 'sleep 2'
wait $launcher

grep -h 'preempted' "$scratch/slurmctld.log"
grep -rh 'Resuming from step' "$scratch/slurm/sweeps"
"${sweep[@]}" "output_root=$scratch/local" >/dev/null
for run in "$scratch"/local/runs/*; do
  cmp "$run/model/weights.safetensors" "$scratch/slurm/runs/${run##*/}/model/weights.safetensors"
done
echo "The pre-empted sweep resumed, and its models equal those of an unbroken local one."
