#!/usr/bin/env bash
# Runs the arithmetic tests on an emulated CPU.
#   emulate.sh neon BUILD_FOLDER [CMAKE_OPTION...]   cross-compiles them for AArch64 first
#   emulate.sh sse2 PROGRAM                          on the least x86-64 CPU
set -euo pipefail

# need PROGRAM_OR_FOLDER PACKAGE
need() {
  if command -v "$1" >/dev/null || [[ -d $1 ]]; then return; fi
  echo "$1 is missing: install the Debian package $2"
  if [[ ${CI:-} == true ]]; then exit 1; fi
  exit 77 # skipped
}

# passes_on INSTRUCTION_SET COMMAND...: the tests pass, and those of that set were not skipped.
passes_on() {
  local output status=0
  output=$("${@:2}" 2>&1) || status=$?
  echo "$output"
  [[ $status == 0 ]] && grep -q "OK \].*/$1 " <<<"$output"
}

case ${1:-} in
  neon)
    need aarch64-linux-gnu-g++ g++-aarch64-linux-gnu
    need qemu-aarch64 qemu-user
    need /usr/src/googletest googletest
    # The caller's flags are for the native compiler.
    env -u CXXFLAGS -u LDFLAGS cmake -S "$(dirname "$0")/neon" -B "$2" -G Ninja -DCMAKE_SYSTEM_NAME=Linux \
      -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ "${@:3}"
    cmake --build "$2" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
    passes_on neon qemu-aarch64 -cpu cortex-a53 -L /usr/aarch64-linux-gnu "$2/bin/arithmetic_test"
    ;;
  sse2)
    need qemu-x86_64 qemu-user
    # QEMU shows the real /proc/cpuinfo, which the Dispatch suite reads. A wrong choice is an illegal instruction here.
    passes_on baseline qemu-x86_64 -cpu qemu64,-sse3 "$2" --gtest_filter='-Dispatch.*'
    ;;
  *)
    echo "usage: $0 neon BUILD_FOLDER [CMAKE_OPTION...] | sse2 PROGRAM" >&2
    exit 2
    ;;
esac
