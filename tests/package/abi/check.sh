#!/usr/bin/env bash
# check.sh INCLUDE_FOLDER LIBRARY LIST [--update]: holds the C ABI against the list. An update takes additions only.
set -euo pipefail
list=$3
now=$("$(dirname "${BASH_SOURCE[0]}")/describe.sh" "$1" "$2")

# A struct that may grow is still the same one at a larger size.
lost=$(awk '
  function subject(line) { if (line ~ /^struct .* may grow/) sub(/[0-9]+$/, "", line); return line }
  NR == FNR { last_word[subject($0)] = $NF; next }
  !(subject($0) in last_word) || (subject($0) != $0 && last_word[subject($0)] + 0 < $NF + 0)' - "$list" <<<"$now")
new=$(grep -vxFf "$list" <<<"$now" || true)

if [[ -n $lost ]]; then
  printf '%s\n' "abi: released programs rely on what has been removed or changed. Restore it:" "$lost" >&2
  if [[ -n $new ]]; then printf '%s\n' "abi: these are new:" "$new" >&2; fi
  exit 1
elif [[ ${4:-} == --update ]]; then
  printf '%s\n' "$now" >"$list"
elif [[ -n $new ]]; then
  printf '%s\n' "abi: these are new. If they are to stay for ever, run ./dev abi and commit the list:" "$new" >&2
  exit 1
fi
