#!/usr/bin/env bash
# Measures Sennit beside its peers between two network namespaces. Needs root.
#
#   compare.sh BUILD_FOLDER [tcp|limited|ucx|verbs]...
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
build=$(realpath "$1")
here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
shift
(($#)) || set -- tcp limited ucx verbs

# In the virtual machine: both directions together, in MB/s, on one rail.
if [[ -n ${SOFT_ROCE_GUEST:-} ]]; then
  for _ in 1 2 3; do
    perftest=(ib_write_bw -d rxe0 -x 1 -b -F -s 1048576 -n 60 --report_gbits)
    "${perftest[@]}" >/dev/null 2>&1 &
    sleep 1
    "${perftest[@]}" 127.0.0.1 2>&1 | awk '$1 == 1048576 { print "ib_write_bw -b", $4 * 125 }'
    wait
    for rank in 0 1; do
      RANK=$rank WORLD_SIZE=2 SENNIT_HOST_ID=$rank SENNIT_TRANSPORTS=verbs SENNIT_VERBS_DEVICES=rxe0 \
        "$build/bin/sennit" bench all_gather --device host -b 8M -e 8M -n 10 -w 1 |
        awk '$1 == 8388608 { print "sennit all_gather", $1 / $6 }' &
    done
    wait
  done
  exit
fi

RACE_FOLDER=$(mktemp -d)
export RACE_FOLDER
hosts=("sennit-$$-0" "sennit-$$-1")
trap 'for host in "${hosts[@]}"; do ip netns delete "$host"; done; rm -r "$RACE_FOLDER"' EXIT
for host in "${hosts[@]}"; do ip netns add "$host" && ip -n "$host" link set lo up; done
for rail in 0 1; do
  ip -n "${hosts[0]}" link add "eth$rail" type veth peer name "eth$rail" netns "${hosts[1]}"
  for host in 0 1; do
    ip -n "${hosts[host]}" addr add "10.$rail.0.$((host + 1))/24" dev "eth$rail"
    ip -n "${hosts[host]}" link set "eth$rail" up
  done
done
printf '#!/bin/sh\nshift\nexec ip netns exec %s unshare --uts sh -c "hostname second; $*"\n' "${hosts[1]}" >"$RACE_FOLDER/agent"
chmod +x "$RACE_FOLDER/agent"
sleep 1

# race TITLE "MPIRUN OPTIONS" ARGUMENTS...
race() {
  local options
  read -ra options <<<"$2"
  echo "== $1"
  timeout 600 ip netns exec "${hosts[0]}" mpirun.openmpi --allow-run-as-root --bind-to none -x RACE_FOLDER \
    --mca plm_rsh_agent "$RACE_FOLDER/agent" --host 10.0.0.1,10.0.0.2 "${options[@]}" -n 2 "$build/network/race" "${@:3}"
}

limit() {
  for host in "${hosts[@]}"; do
    for rail in 0 1; do tc -n "$host" qdisc "$1" dev "eth$rail" root "${@:2}"; done
  done
}

largest=$((64 << 20))
over_tcp='--mca pml ob1 --mca btl tcp,self --mca btl_tcp_if_include eth0'
for what; do
  case $what in
    tcp) race "TCP" "$over_tcp -x SENNIT_INTERFACES=eth0" 8 $largest sennit mpi gloo ;;
    limited)
      limit add tbf rate 1gbit burst 256kb latency 20ms
      race "One link of 1 Gbit/s" "$over_tcp -x SENNIT_INTERFACES=eth0" $largest $largest sennit stream
      race "Two such links, beside a stream on one" "$over_tcp" $largest $largest sennit stream
      limit delete
      ;;
    ucx)
      race "UCX on TCP" "--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any -x UCX_TLS=tcp,self -x UCX_NET_DEVICES=eth0 -x SENNIT_TRANSPORTS=ucx" 8 $largest sennit mpi
      ;;
    verbs) "$here/../../tests/network/soft_roce.sh" "$build/soft_roce" "$here/compare.sh" "$build" ;;
    *) echo "compare.sh: \"$what\" is none of tcp, limited, ucx and verbs." >&2 && exit 2 ;;
  esac
done
