#!/usr/bin/env bash
# test.sh BUILD_FOLDER TEST: the C ABI against its list, and that check against edited copies of the headers.
set -euo pipefail
here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
# shellcheck source=tests/package/expect.sh
. "$here/../expect.sh"
library=$1/lib/libsennit.so
enter_scratch
cp -r "$here/../../../include" "$here/list.txt" .

check() { "$here/check.sh" include "$library" list.txt "$@"; }
edit() { sed -i -E "$2" "include/sennit/$1"; }
# Keeps only what the check calls removed or changed.
breaks() {
  fails check --update
  cmp list.txt "$here/list.txt"
  says 'Restore it'
  output=${output%%abi: these are new*}
}

IsAsListed() {
  succeeds check
}

ARemovalOrAChangeFailsAndCannotBeListed() {
  edit sennit.h 's/SENNIT_AVG = 4/SENNIT_AVG = 9/; /sennit_group_end\(void\)/d; s/(sennit_comm_set_tag.*)uint64_t/\1uint32_t/'
  edit sennit.h 's/char bytes\[128\]/char bytes[256]/; s/^  void\* handle;/&\n  int32_t appended;/'
  edit sennit.h 's/^  uint64_t sends;/  uint64_t inserted;\n&/; /^  int32_t cuda_(device|blocks);/d'
  edit transport.h 's/MAX_ADDRESS_BYTES 8192/MAX_ADDRESS_BYTES 4096/; s/(\(\*poll\)\(void\* connection)/\1, int/'
  breaks
  says 'SENNIT_AVG = 4' 'function sennit_group_end' 'function sennit_comm_set_tag' 'struct sennit_unique_id' \
    'struct sennit_stream' 'sennit_counters.sends at 24' 'struct sennit_comm_info' 'MAX_ADDRESS_BYTES' 'transport.poll'
  never_says 'struct sennit_counters|sennit_all_reduce'
}

ALibraryThatLacksASymbolOrItsSonameFails() {
  echo 'int sennit_version(void) { return 0; }' | "${CC:-cc}" -shared -Wl,-soname,libsennit.so.1 -o other.so -x c -
  library=other.so
  breaks
  says 'export sennit_all_reduce' 'soname libsennit.so.0'
  never_says 'export sennit_version'
}

AnAdditionFailsUntilItIsListed() {
  edit sennit.h 's/^SENNIT_API int sennit_version.*/&\nSENNIT_API int sennit_novelty(void);/; s/SENNIT_BXOR = 7/&, SENNIT_NEW_OP/'
  edit sennit.h 's/^\} sennit_counters;/  uint64_t novel;\n&/; s/uint64_t tag\)/uint64_t renamed)/'
  fails check
  says './dev abi' 'function sennit_novelty' 'SENNIT_NEW_OP = 8' 'sennit_counters.novel'
  never_says 'set_tag'
  succeeds check --update
  succeeds check
}

"$2"
