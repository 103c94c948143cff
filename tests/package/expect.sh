# What the tests that are shell scripts share.
# shellcheck shell=bash

fail() {
  printf 'FAILED: %s\n' "$@" >&2
  exit 1
}

# As ctest's SKIP_RETURN_CODE has it. CI lacks nothing.
skip() {
  [[ ${CI:-} != true ]] || fail "$1"
  echo "skipped: $1"
  exit 77
}

need_root() { ((EUID == 0)) || skip "making a namespace needs root"; }

need() {
  local program
  for program in "$@"; do command -v "$program" >/dev/null || skip "$program is not installed"; done
}

# Moves to an empty folder outside the checkout, whose name has a space, until the script ends.
enter_scratch() {
  scratch=$(mktemp -d -t 'sennit test.XXXXXX')
  trap 'rm -rf "$scratch"' EXIT
  cd "$scratch" || exit
}

# Both keep what the command prints in `output`.
succeeds() { output=$("$@" 2>&1) || fail "$* exited with $?:" "$output"; }
fails() { ! output=$("$@" 2>&1) || fail "$* succeeded:" "$output"; }

# Each takes extended regular expressions.
says() {
  local pattern
  for pattern in "$@"; do grep -qE -- "$pattern" <<<"$output" || fail "\"$pattern\" is not in:" "$output"; done
}
never_says() { ! grep -qE -- "$1" <<<"$output" || fail "\"$1\" is in:" "$output"; }
