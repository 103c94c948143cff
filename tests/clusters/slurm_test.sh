#!/usr/bin/env bash
# slurm_test.sh BUILD_FOLDER TEST: jobs under a real Slurm of two nodes.
set -euo pipefail
here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
# shellcheck source=tests/package/expect.sh
. "$here/../package/expect.sh"
build=$1
export PATH=$build/bin:$PATH:/usr/sbin:/sbin SENNIT_LOG=info SENNIT_TIMEOUT=60
small=(--device host --maxbytes 4K --stepfactor 8 --iters 2)

ran_across_nodes() { says 'values : 0 OK' 'reaches rank [0-9] by tcp \(eth0 to 10\.0\.0\.[12]\)' "$1 ranks"; }

SrunStartsAJobWithEachKindOfPmi() {
  local kind
  for kind in none pmi2 pmix; do
    succeeds srun --mpi="$kind" --nodes 2 --ntasks 3 sennit bench all_reduce "${small[@]}"
    ran_across_nodes 3
    succeeds srun --mpi="$kind" --nodes 1 --ntasks 2 "$build/examples/all_reduce"
    says 'rank 0 of 2: 0 wrong' 'rank 1 of 2: 0 wrong'
  done
}

RanksAreSlurmsHoweverItLaysThemOut() {
  local kind
  for kind in none pmi2; do
    succeeds srun --mpi="$kind" --label --nodes 2 --ntasks 4 --distribution cyclic "$build/examples/all_reduce"
    says '^0: rank 0 of 4: 0 wrong' '^1: rank 1 of 4: 0 wrong' '^2: rank 2 of 4: 0 wrong' '^3: rank 3 of 4: 0 wrong'
  done
}

RankZeroOffTheFirstNodeNeedsPmiOrARootAndSaysSo() {
  printf '%s\n' node2 node1 node2 >layout
  export SLURM_HOSTFILE=$PWD/layout
  local job=(--label --kill-on-bad-exit --ntasks 3 --distribution arbitrary "$build/examples/all_reduce")
  fails srun "${job[@]}"
  says 'rank 0 is on node2.*--mpi=pmi2.*SENNIT_ROOT=node2:PORT'
  succeeds srun --mpi=pmi2 "${job[@]}"
  says '^1: rank 1 of 3: 0 wrong'
  SENNIT_ROOT=node2:4000 succeeds srun "${job[@]}"
  says '^1: rank 1 of 3: 0 wrong'
}

TwoStepsOfOneJobRunAtOnce() {
  # shellcheck disable=SC2016
  succeeds salloc --nodes 2 --ntasks 8 sh -c 'srun --overlap -N2 -n2 "$0" & srun --overlap -N2 -n3 "$0" && wait $!' \
    "$build/examples/all_reduce"
  says 'rank 1 of 2: 0 wrong' 'rank 2 of 3: 0 wrong'
}

ATaskThatNeverJoinsIsNamed() {
  # shellcheck disable=SC2016
  SENNIT_TIMEOUT=3 fails srun --nodes 2 --ntasks 3 sh -c '[ "$SLURM_PROCID" = 2 ] || exec "$0"' "$build/examples/all_reduce"
  says 'rank 2 of 3 did not join'
}

MpirunStartsAJobInsideAnAllocation() {
  need mpirun.openmpi mpiexec.hydra
  succeeds salloc --nodes 2 --ntasks-per-node 2 mpirun.openmpi --allow-run-as-root --bind-to none \
    sennit bench all_reduce "${small[@]}"
  ran_across_nodes 4
  succeeds salloc --nodes 2 --ntasks-per-node 2 mpiexec.hydra sennit bench all_reduce "${small[@]}"
  ran_across_nodes 4
}

TheExampleScriptRunsUnderSbatch() {
  succeeds sbatch --output out "$here/../../examples/all_reduce.sbatch" "${small[@]}"
  while [[ -n $(squeue --noheader) ]]; do sleep 0.1; done # sbatch --wait looks far less often
  succeeds cat out
  ran_across_nodes 4
  succeeds scontrol show job
  says JobState=COMPLETED
}

if [[ ${3:-} == inside ]]; then
  "$2"
  exit
fi
need_root
need slurmctld slurmd srun munged ip
exec "$here/slurm.sh" "$here/slurm_test.sh" "$build" "$2" inside
