#!/usr/bin/env bash
# test.sh BUILD_FOLDER TEST: ./dev compare with Debian's peers. No time is judged.
set -euo pipefail
cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/../.."
. tests/package/expect.sh
build=$1

compare() { python3 -B benchmarks/compare/compare.py --build "$build" --rounds 1 "$@"; }

RacesEveryCollectiveAndLeavesThePageAlone() {
  local page number='[0-9][0-9,.]*'
  page=$(cksum docs/performance.md)
  succeeds compare --peers openmpi4 gloo --sizes 20000
  for collective in All-reduce All-gather Broadcast Reduce All-to-all; do
    says "^\| $collective, 20,000 B \| $number \| $number \| $number \| $number \("
  done
  says "^\| Reduce-scatter, 20,000 B, in place \| $number \| $number \| - \|" "of the 11 cases" "Windows ÷ bare loop"
  [[ $(cksum docs/performance.md) == "$page" ]] || fail "a narrowed run changed docs/performance.md"
}

NamesAContenderWhoseResultIsWrong() {
  LD_PRELOAD=$build/tests/compare/libwrong_sum.so fails compare --peers openmpi4 --collectives all_reduce --sizes 20000
  says "a wrong result at element 4999" "compare: openmpi4 (failed at|gave no answer to)"
}

RefusesWorkThatItCannotCheck() {
  fails compare --ranks 17
  says "at most 16 ranks"
}

"$2"
