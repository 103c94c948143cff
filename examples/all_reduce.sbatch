#!/bin/bash
# Times an all-reduce across two nodes. Options before the file are Slurm's, and those after it the benchmark's:
#
#   sbatch all_reduce.sbatch
#   sbatch --nodes 4 --ntasks-per-node 8 --gpus-per-node 8 all_reduce.sbatch --maxbytes 1G
#
# Let each task see all of its node's GPUs, as --gpus-per-node does. A GPU cannot map the memory of one that is hidden.
#SBATCH --job-name=sennit
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --time=10
set -euo pipefail

# Every connection between nodes must prove this. srun hands it to the tasks.
SENNIT_SECRET=$(head -c 32 /dev/urandom | base64)
export SENNIT_SECRET

# Rank 0's address travels through PMI-2, so the nodes' names need not resolve. --mpi=pmix and --mpi=none work too.
srun --mpi=pmi2 --kill-on-bad-exit sennit bench all_reduce "$@"
