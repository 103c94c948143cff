#!/usr/bin/env bash
# Gathers the GPU check into a folder and a .tar.gz that need only glibc and an NVIDIA driver.
set -euo pipefail

die() {
  echo "bundle: $1" >&2
  exit 1
}

(($# == 2)) || die "usage: bundle.sh BUILD_FOLDER BUNDLE_FOLDER"
build=$1
bundle=${2%/}
here=$(dirname "${BASH_SOURCE[0]}")
limit_mib=60
# A simulator on the caller's path must not be taken for the real runtime.
unset LD_LIBRARY_PATH LD_PRELOAD

# take FOLDER FILES...: copies of what the build made, without their debugging information.
take() {
  local file
  for file in "${@:2}"; do
    [[ -f $file ]] || die "$file is missing. Build the target gpu_check, which needs nvcc."
    strip --strip-debug -o "$bundle/$1/${file##*/}" "$file"
    take_libraries_of "$file"
  done
}

take_libraries_of() {
  local libraries name arrow rest
  libraries=$(ldd "$1")
  while read -r name arrow rest; do
    [[ $arrow == '=>' ]] || continue
    case $name in
      libc.so.* | libm.so.* | libdl.so.* | librt.so.* | libpthread.so.* | *ld-linux*) continue ;;
    esac
    [[ $rest != 'not found' ]] || die "$1 needs $name, which the loader does not find."
    [[ -e $bundle/lib/$name ]] || cp -L "${rest% (*}" "$bundle/lib/$name"
  done <<<"$libraries"
}

# The Python package, laid out as in the wheel.
take_python() {
  local root=$here/../.. package=$bundle/python/sennit library
  mkdir -p "$package"/{include,lib/sennit,torch_backend}
  cp "$here/ddp.py" "$bundle/python"
  cp "$root"/python/sennit/*.py "$package"
  cp "$root"/src/frontends/torch/*.{cc,h} "$package/torch_backend"
  cp -r "$root/include/sennit" "$package/include"
  take python/sennit/lib/sennit "$build/lib/sennit/libnccl.so.2"
  for library in "$bundle"/lib/*; do
    # PyTorch, and the backend that is compiled there, may need a newer C++ runtime than ours.
    [[ ${library##*/} == @(libstdc++|libgcc_s).* ]] || ln -s "../../../lib/${library##*/}" "$package/lib"
  done
}

if [[ -e $bundle && ! -e $bundle/version ]]; then die "$bundle exists and is not a bundle. Choose another folder."; fi
rm -rf "$bundle" "$bundle.tar.gz"
mkdir -p "$bundle"/{bin,lib,simulator}
git -C "$here" describe --always --dirty >"$bundle/version" 2>/dev/null || echo unknown >"$bundle/version"
install -m 755 "$here/run.sh" "$bundle/run"
take bin "$build"/{bin/sennit,gpu_check/gpu_benchmark,tests/cuda_test}
take lib "$build/lib/libsennit_cuda.so"
runtime=("$bundle"/lib/libcudart.so.*)
take simulator "$build/gpusim/${runtime[0]##*/}" "$build/gpu_check/libnccl-stand-in.so"
take_python

bytes=$(du -sb "$bundle" | cut -f1)
mib=$(((bytes >> 20) + 1))
((bytes < limit_mib << 20)) ||
  die "$bundle holds $mib MiB, and must stay under $limit_mib. Name fewer GPUs in SENNIT_CUDA_MACHINE_CODE."
tar -c -C "$(dirname "$bundle")" "$(basename "$bundle")" | gzip -1 >"$bundle.tar.gz"
echo "The bundle is $bundle ($mib MiB), and packed, $bundle.tar.gz."
