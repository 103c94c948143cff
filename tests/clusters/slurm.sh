#!/usr/bin/env bash
# slurm.sh COMMAND...: runs it, as root, on the login node of a private Slurm with the nodes node1 and node2.
#
# Each node has its own network, name and temporary folder, and all share /run/job, where the command starts. Nothing
# reaches outside, no name is looked up in DNS, and every daemon ends with this script, the first process of its namespace.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
if [[ $1 != --isolated ]]; then
  exec unshare --mount --net --uts --ipc --pid --fork --kill-child --mount-proc "$0" --isolated "$@"
fi
shift

mount -t tmpfs -o mode=755 tmpfs /run
mkdir /run/{job,munge,slurm,tmp}
cd /run/slurm
unset "${!SLURM_@}" "${!SBATCH_@}" "${!SRUN_@}"
export SLURM_CONF=$PWD/slurm.conf TMPDIR=/run/tmp

printf '%s\n' '127.0.0.1 localhost' '10.0.0.1 node1' '10.0.0.2 node2' '10.0.0.9 login' >hosts
printf '%s: files\n' passwd group hosts >nsswitch.conf
for file in hosts nsswitch.conf; do mount --bind "$file" "/etc/$file"; done
hostname login
ip link set lo up
ip link add eth0 up type bridge
ip address add 10.0.0.9/24 dev eth0

cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=login
SlurmUser=root
StateSaveLocation=$PWD/state
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/%n.pid
SlurmdSpoolDir=$PWD/%n
TmpFS=$TMPDIR
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=node[1-2] CPUs=4
PartitionName=all Nodes=ALL Default=YES
END

mungekey --create --keyfile "$PWD/munge.key"
munged --force --key-file "$PWD/munge.key" --log-file "$PWD/munged.log" --seed-file "$PWD/munge.seed"
slurmctld -D &>slurmctld.log &
for n in 1 2; do
  ip netns add "node$n"
  ip link add "to$n" master eth0 up type veth peer name eth0 netns "node$n"
  printf '%s\n' 'link set lo up' "address add 10.0.0.$n/24 dev eth0" 'link set eth0 up' | ip -n "node$n" -batch -
  nsenter --net="/run/netns/node$n" unshare --uts --mount \
    sh -ec "hostname node$n; mkdir node$n; mount -t tmpfs tmpfs $TMPDIR; exec slurmd -D" &>"node$n.log" &
done

status=0
if timeout 60 sh -c 'until sinfo --noheader --format "%D %t" | grep -qx "2 idle"; do sleep 0.1; done'; then
  (cd /run/job && timeout 200 "$@") || status=$?
else
  echo "slurm.sh: the nodes did not come up." >&2
  status=1
fi
if ((status != 0)); then tail -n 8 slurmctld.log node?.log >&2; fi
exit "$status"
