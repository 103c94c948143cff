#!/usr/bin/env bash
# reuse-object.sh BUILD_FOLDER COMPILER_COMMAND...: copies that build's object file, if any, instead of compiling.
set -euo pipefail
previous='' object=''
for argument in "${@:2}"; do
  if [[ $previous == -o ]]; then object=$argument; fi
  previous=$argument
done
if [[ $object != _deps/sennit-build/* || ! -e $1/${object#*/*/} ]]; then exec "${@:2}"; fi
cp "$1/${object#*/*/}" "$object"
