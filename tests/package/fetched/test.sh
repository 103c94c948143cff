#!/usr/bin/env bash
# test.sh BUILD_FOLDER [--afresh]: clones, configures, links, installs and runs a project that fetches Sennit.
# Compiling takes minutes, so without --afresh the object files come from the build folder.
set -euo pipefail
here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
# shellcheck source=tests/package/expect.sh
. "$here/../expect.sh"
# shellcheck source=tests/package/installed.sh
. "$here/../installed.sh"
build=$1
source=$here/../../..
need git ninja
git -C "$source" rev-parse 2>/dev/null || skip "the sources are not a git checkout"
enter_scratch

# The working tree, with its uncommitted changes.
git init -q -b main origin
git -C "$source" ls-files -z --cached --others --exclude-standard |
  tar -c -C "$source" --null --ignore-failed-read -T - | tar -x -C origin
git -C origin add --all
git -C origin -c user.name=test -c user.email=test@invalid -c commit.gpgsign=false commit -q -m 'The working tree'

options=(-G Ninja -DURL="file://${PWD// /%20}/origin" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON)
for name in CMAKE_{C,CXX,CUDA}_COMPILER CMAKE_UNITY_BUILD SENNIT_BUILD_{CUDA,MPI} SENNIT_CUDA_{LICENCE,MACHINE_CODE}; do
  if grep -q "^$name:" "$build/CMakeCache.txt"; then options+=("-D$name=$(cached "$build" "$name")"); fi
done
if [[ ${2:-} != --afresh ]]; then options+=(-DCMAKE_{C,CXX,CUDA}"_COMPILER_LAUNCHER=$here/reuse-object.sh;$build"); fi
mkdir project
cp "$here"/{CMakeLists.txt,program.c} project/
succeeds cmake -S project -B work "${options[@]}"

# The project names no build type. Sennit is optimised all the same, and leaves the project as it is.
output=$(grep '"command".*/sennit-src/src/kernels/' work/compile_commands.json)
says 'executor\.cc'
output=$(grep -v ' -O3 -DNDEBUG ' <<<"$output" || true)
never_says .
output=$(grep '"command".*/program\.c' work/compile_commands.json; ls work work/_deps/sennit-build)
never_says ' -O3 | -Wall |CPack|^tests$'

succeeds cmake --build work --parallel "$(nproc)" --target program
modules=(work/_deps/sennit-build/lib/libsennit_transport_verbs.so)
if [[ -e $build/lib/libsennit_cuda.so ]]; then modules+=(work/_deps/sennit-build/lib/libsennit_cuda.so); fi
succeeds ls "${modules[@]}"
succeeds work/program

succeeds cmake --build work --parallel "$(nproc)"
succeeds cmake --install work --prefix "$PWD/first"
mv first moved
rm -rf work origin
succeeds moved/bin/sennit run -n 2 -- moved/bin/program
says 'the sum is 42'
works_in_place "$build" "$PWD/moved/bin/sennit" "$PWD/moved"
echo "The fetched Sennit builds, installs and runs."
