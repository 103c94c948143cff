#!/usr/bin/env bash
# shipped_test.sh BUILD_FOLDER TEST: the tarball and the .deb that CPack has left in BUILD_FOLDER/package/made.
set -euo pipefail
here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
# shellcheck source=tests/package/expect.sh
. "$here/expect.sh"
# shellcheck source=tests/package/installed.sh
. "$here/installed.sh"
build=$1
libdir=$(cached "$build" CMAKE_INSTALL_LIBDIR)
PATH=$PATH:/usr/sbin:/sbin
enter_scratch

unpack_tarball() {
  mkdir moved
  tar -xf "$build"/package/made/sennit-*.tar.gz -C moved --strip-components 1
}
find_deb() {
  need dpkg-shlibdeps
  deb=$(echo "$build"/package/made/sennit_*.deb)
}
need_cuda() { [[ -e $build/lib/libsennit_cuda.so ]] || skip "this build has no CUDA"; }
# objdump's account of all binaries. It refuses the other files.
headers_in() { find "$1" -type f -exec objdump -p {} + 2>/dev/null || true; }

TheTarballRunsWhereverItIsPut() {
  unpack_tarball
  ln -s moved/bin/sennit link
  works_in_place "$build" "$PWD/link" "$PWD/moved"
}

ModulesAreFoundThroughALinkAndAfterAChangeOfFolder() {
  need_cuda
  unpack_tarball
  mkdir links
  ln -s "$PWD/moved/$libdir/libsennit.so.0" links/
  "${CC:-cc}" -I moved/include "$here/fetched/program.c" links/libsennit.so.0 -o program
  export SENNIT_CUDA_MEMORY=2 LD_LIBRARY_PATH=links:$build/gpusim
  succeeds ./program cuda
  says 'on GPU 0'
  succeeds moved/bin/sennit bench all_reduce --device cuda -g 2 "${small[@]}"
}

TheCudaRuntimeIsNvidiasUnchangedWithItsLicence() {
  need_cuda
  unpack_tarball
  cmp moved/"$libdir"/sennit/cuda/libcudart.so.* "$(cached "$build" CUDA_cudart_LIBRARY)"
  succeeds cat "moved/$libdir/sennit/cuda/LICENSE"
  says NVIDIA 'libcudart\.so'
}

NoBinaryLooksForLibrariesInTheBuildOrTheCurrentFolder() {
  unpack_tarball
  output=$(headers_in moved | awk '$1 ~ /^R(UN)?PATH$/ { print $2 }' | tr : '\n')
  says '^[$]ORIGIN'
  output=$(grep -nvE '^([$]ORIGIN|/usr/lib)' <<<"$output" || true)
  never_says .
}

TheDocsStateTheOldestGlibcAndDriver() {
  unpack_tarball
  local headers family
  headers=$(headers_in moved)
  output=$(<"$here/../../docs/install.md")
  if [[ $headers =~ NEEDED\ +libcudart\.so\.([0-9]+) ]]; then
    # From the table in NVIDIA's guide "CUDA Compatibility".
    local -A drivers=([12]=525 [13]=580)
    says "^\| NVIDIA driver .*${drivers[${BASH_REMATCH[1]}]} .?for CUDA ${BASH_REMATCH[1]}"
  fi
  if ! grep -qx VERSION_CODENAME=bookworm /etc/os-release; then skip "the docs describe a build on Debian 12"; fi
  for family in GLIBC GLIBCXX; do
    says "^\| .*\`$(grep -oE "${family}_[0-9.]+" <<<"$headers" | sort -V | tail -n 1)\`"
  done
}

TheDebSuggestsWhatItsModulesNeedAndForcesNoneOfIt() {
  find_deb
  output=$(dpkg-deb --field "$deb" Pre-Depends Depends Recommends | sed -E 's/ \(>= [^)]*\)/+/g')
  [[ $output == 'Depends: libc6+, libgcc-s1+, libstdc++6+' ]] || fail "$output"
  succeeds dpkg-deb --field "$deb" Suggests
  says libibverbs1 libhwloc15
  if [[ -e $build/lib/libsennit_transport_ucx.so ]]; then says libucx0; fi
  if [[ -e $build/lib/libsennit_mpi.so ]]; then says 'libopenmpi|libmpich'; fi
  never_says 'sennit|cuda'
  succeeds dpkg-deb --contents "$deb"
  never_says "^[^l].{4}w|^[^l].{7}w|usr/local|usr/$libdir/lib(nccl|cudart)"
}

# Copies a package of this machine, and all that it depends on, into ./root.
borrow() {
  ! grep -qxF "Package: $1" root/var/lib/dpkg/status || return 0
  local package dependency
  package=$1:$(dpkg --print-architecture)
  { dpkg-query --status "$package" && echo; } >>root/var/lib/dpkg/status
  dpkg-query --listfiles "$package" | sed -n '/gconv/d; /^\/.*\.so[.0-9]*$/p' | xargs -r cp -P --parents -t root
  for dependency in $(dpkg-query -W -f '${Depends}' "$package" | names); do borrow "$dependency"; done
}
names() { sed -E 's/\([^)]*\)|,//g'; }
# As the example Dockerfile's user, who has no name and no home.
in_root() { unshare --net --pid --fork --kill-child --mount-proc="$PWD/root/proc" chroot --userspec=+65534:+65534 root "$@"; }

TheDebRunsOnASystemOfOnlyItsDependenciesAndLeavesNoTrace() {
  need_root
  find_deb
  umask 022
  mkdir -p root/{dev,proc,usr/lib,usr/lib64,var/lib/dpkg}
  ln -s usr/lib usr/lib64 root/
  touch root/{dev/null,var/lib/dpkg/status}
  local dependency dpkg=(dpkg --root "$PWD/root" --log /dev/null)
  fails "${dpkg[@]}" --install "$deb"
  says 'depends on libc6'
  for dependency in $(dpkg-deb --field "$deb" Depends | names); do borrow "$dependency"; done
  succeeds "${dpkg[@]}" --install "$deb"

  succeeds in_root /usr/bin/sennit bench all_reduce --ranks 2 "${small[@]}"
  says 'values : 0 OK'
  if [[ -e $build/lib/libsennit_cuda.so ]]; then
    # Only a runtime that has loaded can say so.
    fails in_root /usr/bin/sennit bench all_reduce --device cuda
    says 'no driver was found'
  fi
  works_in_place "$build" "$PWD/root/usr/bin/sennit" "$PWD/root/usr"

  succeeds "${dpkg[@]}" --purge sennit
  output=$(find root -name '*sennit*')
  never_says .
}

"$2"
