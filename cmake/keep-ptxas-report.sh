#!/usr/bin/env bash
# Runs an nvcc command with `ptxas -v`, and writes that report to OBJECT.ptxas instead of the terminal.
set -euo pipefail

previous=
for argument in "$@"; do
  if [[ $previous == -o ]]; then report=$argument.ptxas; fi
  previous=$argument
done
status=0
"$@" -Xptxas=-v 2>"$report" || status=$?
grep -vE '^ptxas info|bytes stack frame' "$report" >&2 || true
exit "$status"
