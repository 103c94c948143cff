# The parts of ./dev that install what is missing: packages from the system, and toolkits into build/toolkits.
# shellcheck shell=bash disable=SC2034 # ./dev reads the variables

build_packages=(g++ cmake ninja-build libfmt-dev libhwy-dev libcli11-dev nlohmann-json3-dev libopenmpi-dev openmpi-bin
  libzstd-dev libpugixml-dev libhwloc-dev libibverbs-dev libsodium-dev libucx-dev libpmix-dev)
test_packages=(googletest libgtest-dev libgmock-dev librapidcheck-dev libbenchmark-dev pkg-config libhwloc-plugins
  iproute2 nftables mpich libmpich-dev libgloo-dev gfortran python3-mpi4py git dpkg-dev file dnsmasq-base libyaml-cpp-dev)
lint_packages=(git jq clang-format clang-tidy shellcheck)
if [[ $(uname -m) == x86_64 ]]; then
  test_packages+=(g++-aarch64-linux-gnu qemu-user qemu-system-x86 busybox-static cpio kmod ibverbs-providers)
fi
# Never beside a cluster's own Slurm, whose settings would start Debian's daemons.
if [[ ! -e /etc/slurm/slurm.conf && $(command -v srun || echo /usr/bin/srun) == /usr/bin/srun ]]; then
  test_packages+=(slurmctld slurmd slurm-client munge)
fi
nvcc= # a downloaded one, if in use

install_missing() {
  if ! command -v apt-get >/dev/null; then
    echo "dev: this system has no apt-get. If the next step fails, install its equivalents of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || {
      echo "dev: packages are missing. As root, run: apt-get install ${missing[*]}" >&2
      exit 1
    }
    as_root=(sudo)
  fi
  echo "dev: installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

# Looks where cmake/cuda.cmake does.
has_nvcc() {
  [[ -n ${CUDACXX:-} ]] || PATH=$PATH:${CUDA_HOME:-}/bin:${CUDA_PATH:-}/bin:/usr/local/cuda/bin command -v nvcc >/dev/null
}

# install_cuda MAJOR_VERSION: NVIDIA's compiler and runtime. Sets nvcc.
install_cuda() {
  local -A releases=([12]=12.9 [13]=13.0)
  local release=${releases[$1]} toolkit=$PWD/build/toolkits/cuda$1
  nvcc=$toolkit/bin/nvcc
  if [[ -e $toolkit/complete ]]; then return; fi
  echo "dev: installing CUDA $release into $toolkit"
  rm -rf "$toolkit" "$toolkit-wheels"
  if command -v micromamba >/dev/null; then
    micromamba create -q -y -p "$toolkit" --override-channels -c conda-forge "cuda-version=$release" cuda-nvcc-impl cuda-nvtx-dev
  elif (($1 == 12)); then
    echo "dev: NVIDIA's wheels of CUDA 12 have no nvcc. Install micromamba, which gets it from conda-forge." >&2
    exit 1
  else
    python3 -m pip --version &>/dev/null || install_missing python3-pip
    python3 -m pip install -q --target "$toolkit-wheels" "cuda-toolkit[cccl,crt,cudart,nvcc,nvtx,nvvm]==$release.*"
    mv "$toolkit-wheels/nvidia/cu$1" "$toolkit"
    cp "$toolkit-wheels"/nvidia_cuda_runtime-*/licenses/License.txt "$toolkit/EULA.txt"
    rm -r "$toolkit-wheels"
    # Wheels cannot hold the links that nvcc and the linker look for.
    ln -s lib "$toolkit/lib64"
    ln -s "libcudart.so.$1" "$toolkit/lib/libcudart.so"
  fi
  touch "$toolkit/complete"
}

# The tests hold our declarations of NCCL's interface against NVIDIA's. Looks where tests/nccl/CMakeLists.txt does.
install_nccl_header() {
  local folder home=$PWD/build/toolkits/nccl
  for folder in /usr /usr/local /usr/local/cuda "$home"; do
    if [[ -e $folder/include/nccl.h ]]; then return; fi
  done
  echo "dev: installing nccl.h into $home"
  python3 -m pip --version &>/dev/null || install_missing python3-pip
  rm -rf "$home"
  python3 -m pip install -q --no-deps --target "$home/wheel" 'nvidia-nccl-cu13==2.32.7'
  mv "$home/wheel/nvidia/nccl/include" "$home"
  rm -r "$home/wheel"
}
