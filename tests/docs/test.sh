#!/usr/bin/env bash
# test.sh BUILD_FOLDER TEST: the manual against the sources.
set -euo pipefail
cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/../.."
. tests/package/expect.sh

TroubleshootingQuotesMessagesThatExist() {
  local messages quotes quote
  # Adjacent literals are joined, as by the compiler.
  messages=$(find src -name '*.cc' -exec cat {} + | sed -zE 's/"\s*\n\s*"//g' | grep -v '^ *//' | grep '"')
  quotes=$(grep -oE '"[^"]+"' docs/troubleshooting.md | sed -E 's/"//g; s/[][().*+?^$|\\]/\\&/g; s/…/[^"]*/g')
  while read -r quote; do
    grep -qE -- "\"[^\"]*$quote" <<<"$messages" || fail "docs/troubleshooting.md quotes what no message says: $quote"
  done <<<"$quotes"
}

LinksLeadToFilesAndHeadingsThatExist() {
  local page link file
  for page in README.md docs/*.md; do
    while read -r link; do
      file=$(dirname "$page")/${link%%#*}
      if [[ $link == \#* ]]; then file=$page; fi
      [[ -e $file ]] || fail "$page links to $link, which does not exist"
      [[ $link == *\#* ]] || continue
      # As GitHub names a heading.
      grep -qxF -- "${link#*#}" <(sed -nE '/^#+ /{ s/^#+ //; s/[^[:alnum:] _-]//g; s/ /-/g; s/.*/\L&/p }' "$file") ||
        fail "$page links to $link, which is no heading"
    done < <(grep -oP '\]\(\K[^):]+(?=\))' "$page")
  done
}

"$2"
