#!/usr/bin/env bash
# Weakens each fence, flag and barrier of the CUDA kernels in turn, and runs ordering_test.cc on the simulator until a
# test fails. Fails if a mutant survives that survivors.txt does not explain.
#
# Usage: campaign.sh BUILD_FOLDER [PATTERN [TESTS]]
#   PATTERN  only the mutants whose names match this extended regular expression
#   TESTS    only the tests of this GoogleTest filter
set -euo pipefail
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
build=${1:?Usage: campaign.sh BUILD_FOLDER [PATTERN [TESTS]]} pattern=${2:-.} filter=${3:-Ordering.*}
export LD_LIBRARY_PATH=$build/gpusim${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
  echo "weaken: $*" >&2
  exit 1
}

# run_test TEST GPUSIM_WEAKEN SECONDS LOG
run_test() { GPUSIM_WEAKEN=$2 timeout -k 1 "$3" "$build/tests/cuda_test" "--gtest_filter=$1" &>"$4" </dev/null; }

kernel_of_test() {
  case $1 in
    *OneShot*) echo 7Float32ELi1 ;;
    *TwoShot*) echo 7Float32ELi2 ;;
    *) echo 7execute ;;
  esac
}

# Prints the test that notices, if any. Arguments: a log, and KERNEL:N,N... for each kernel that has the mutant.
first_to_notice() {
  local test target status
  for test in "${tests[@]}"; do
    for target in "${@:2}"; do
      [[ ${target%:*} == "$(kernel_of_test "$test")" ]] || continue
      status=0
      run_test "$test" "$target" "${limit[$test]}" "$1" || status=$?
      ((status != 0)) || continue
      grep -q '^gpusim: weakened' "$1" || fail "$test failed before it loaded $target: $(cat "$1")"
      if ((status == 124 || status == 137)); then echo "$test (hangs)"; else echo "$test"; fi
      return
    done
  done
}

# judge NUMBER NAME SOURCE_LINE TARGETS
judge() {
  local targets verdict
  read -ra targets <<<"$4"
  verdict=$(first_to_notice "$work/$1.log" "${targets[@]}") || verdict=ERROR
  if [[ -z $verdict ]]; then verdict=$(awk -F ' [|] ' -v name="$2" '$2 == name { print $1 }' "$work/listed"); fi
  printf '%-24s %-56s %s\n' "$3" "${verdict:-SURVIVED}" "$2" | tee -a "$work/table"
}

# The tests must pass unweakened. That run also shows how long a test may take.
mapfile -t tests < <("$build/tests/cuda_test" "--gtest_filter=$filter" --gtest_list_tests | sed -n 's/^  /Ordering./p')
((${#tests[@]})) || fail "no test matches $filter."
declare -A limit
for test in "${tests[@]}"; do
  start=$SECONDS
  run_test "$test" "" 120 "$work/log" || fail "$test fails with nothing weakened: $(cat "$work/log")"
  limit[$test]=$((5 + 5 * (SECONDS - start)))
done
# Any test loads all the kernels.
run_test "${tests[0]}" list 120 "$work/sites" || fail "the sites could not be listed: $(tail "$work/sites")"
awk -v "root=$here/../../.." -f "$here/name_sites.awk" "$work/sites" | LC_ALL=C sort >"$work/mutants"
grep -E '^(redundant|unmodelled) [|] ' "$here/survivors.txt" >"$work/listed" || true
gone=$(sed 's/^[a-z]* | //' "$work/listed" | grep -vxFf <(cut -f1 "$work/mutants") || true)
[[ -z $gone ]] || fail "survivors.txt lists what the kernels no longer have. Remove or rename:"$'\n'"$gone"

printf '%-24s %-56s %s\n' SOURCE 'NOTICED BY' MUTANT
count=0
while IFS=$'\t' read -r name line targets; do
  [[ $name =~ $pattern ]] || continue
  # Kernels mostly wait for each other, so twice as many as there are cores.
  while (($(jobs -rp | wc -l) >= 2 * $(nproc))); do wait -n || true; done
  judge "$count" "$name" "$line" "$targets" &
  ((++count))
done <"$work/mutants"
wait
((count)) || fail "no mutant matches $pattern."

tally() { awk -v verdict="$1" '$2 ~ verdict { ++n } END { print n + 0 }' "$work/table"; }
noticed=$(tally '^Ordering') redundant=$(tally '^redundant') unmodelled=$(tally '^unmodelled')
echo "$count mutants: $noticed noticed, $redundant redundant, $unmodelled beyond the simulator."
((noticed + redundant + unmodelled == count)) ||
  fail "no test notices the rest. Add one to tests/cuda/ordering_test.cc, or give the reason in $here/survivors.txt."
