# What every way of installing must give.
# shellcheck shell=bash

unset LD_LIBRARY_PATH LD_PRELOAD DESTDIR CUDA_VISIBLE_DEVICES
export LC_ALL=C
small=(--maxbytes 1K --stepfactor 128 --iters 1)

# Prints a variable of a build.
cached() { sed -n "s/^$2:[A-Z]*=//p" "$1/CMakeCache.txt"; }

# Runs a command, and adds the loader's account of it to `output`.
traced() {
  rm -f trace.*
  succeeds env LD_DEBUG=files LD_DEBUG_OUTPUT="$PWD/trace" "$@"
  output+=$'\n'$(grep -h 'calling init' trace.*)
}

# works_in_place BUILD_FOLDER COMMAND PATTERN: its modules and its CUDA runtime come from a folder that matches.
works_in_place() {
  local build=$1 sennit=$2 place=$3
  # shellcheck disable=SC2016
  SENNIT_LOG=info SENNIT_TRANSPORTS=verbs,tcp SENNIT_VERBS_DEVICES=none SENNIT_INTERFACES=lo traced "$sennit" run -n 2 -- \
    sh -c 'SENNIT_HOST_ID=$RANK exec "$@"' - "$sennit" bench all_reduce --device host "${small[@]}"
  says 'values : 0 OK' "init: $place.*/libsennit\.so" "init: $place.*/libsennit_transport_verbs\.so"
  [[ -e $build/lib/libsennit_cuda.so ]] || return 0

  # With no GPU in sight it loads NVIDIA's runtime, and falls back on the host.
  CUDA_VISIBLE_DEVICES='' traced "$sennit" bench all_reduce --ranks 2 "${small[@]}"
  says 'values : 0 OK' "init: $place.*/sennit/cuda/libcudart\.so"
  SENNIT_CUDA_MEMORY=2 traced LD_LIBRARY_PATH="$build/gpusim" "$sennit" bench all_reduce --device cuda -g 2 "${small[@]}"
  says 'values : 0 OK' SIMULATED "init: $place.*/libsennit_cuda\.so"
  never_says 'sennit/cuda/libcudart'
}
