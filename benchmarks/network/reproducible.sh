#!/usr/bin/env bash
# Measures reproducible mode beside the default, on hosts that are network namespaces. Needs root.
#
#   reproducible.sh BUILD_FOLDER [PLACEMENT[@RATE]]...
#
# A placement has a digit for each rank, which is its host. A rate, as tc takes it, limits each host both ways.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
program=$(realpath "$1")/network/reproducible_benchmark
shift
(($#)) || set -- 00 0000 00000000 {0011,0123,00001111,00112233,000111,01010101}{,@1gbit}

prefix=sennit-$$
hosts=$(printf '%s\n' "${@%@*}" | fold -w 1 | sort -u)
trap 'for host in switch $hosts; do ip netns delete "$prefix-$host"; done' EXIT
ip netns add "$prefix-switch"
ip -n "$prefix-switch" link add name rail up type bridge
for host in $hosts; do
  ip netns add "$prefix-$host"
  ip -n "$prefix-switch" link add name "port$host" master rail up type veth peer name eth0 netns "$prefix-$host"
  ip -n "$prefix-$host" addr add "10.0.0.$((host + 1))/24" dev eth0
  for device in lo eth0; do ip -n "$prefix-$host" link set "$device" up; done
done
sleep 1

limit() {
  for host in $hosts; do
    tc -n "$prefix-$host" qdisc "$1" dev eth0 root "${@:2}"
    tc -n "$prefix-switch" qdisc "$1" dev "port$host" root "${@:2}"
  done
}

for job; do
  echo "== $job"
  placement=${job%@*} sizes=(64 4096 65536 1048576 16777216) pids=()
  if [[ $job == *@* ]]; then
    sizes=(4194304)
    limit add tbf rate "${job#*@}" burst 256kb latency 20ms
  fi
  for ((rank = 0; rank < ${#placement}; ++rank)); do
    RANK=$rank WORLD_SIZE=${#placement} SENNIT_ROOT=10.0.0.$((${placement:0:1} + 1)):7000 SENNIT_TIMEOUT=30 \
      timeout 300 ip netns exec "$prefix-${placement:rank:1}" "$program" "${sizes[@]}" &
    pids+=($!)
  done
  for pid in "${pids[@]}"; do wait "$pid"; done
  if [[ $job == *@* ]]; then limit delete; fi
done
