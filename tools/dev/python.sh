# The parts of ./dev that concern Python and PyTorch.
# shellcheck shell=bash

# install_venv NAME PACKAGES...: into build/toolkits/NAME, once.
install_venv() {
  local toolkit=$PWD/build/toolkits/$1
  if [[ -e $toolkit/complete ]]; then return; fi
  echo "dev: installing ${*:2} into $toolkit"
  python3 -c 'import ensurepip' 2>/dev/null || install_missing python3-venv
  python3 -m venv --clear "$toolkit"
  "$toolkit/bin/python" -m pip install -q --no-compile "${@:2}"
  touch "$toolkit/complete"
}

# conda-forge has a build for the CPU alone. PyPI's brings gigabytes of CUDA with it.
install_torch() {
  local toolkit=$PWD/build/toolkits/torch tools=(numpy pytest hatchling)
  if [[ -e $toolkit/complete ]]; then return; fi
  if ! command -v micromamba >/dev/null; then
    install_venv torch 'torch==2.14.*' "${tools[@]}"
    return
  fi
  echo "dev: installing PyTorch into $toolkit"
  rm -rf "$toolkit"
  micromamba create -y -p "$toolkit" --override-channels -c conda-forge pytorch-cpu=2.14 pip "${tools[@]}" >/dev/null
  touch "$toolkit/complete"
}

install_python_tools() { install_venv python-tools 'ruff==0.17.*' 'mypy==2.5.*' numpy matplotlib hatchling; }
python_tools=build/toolkits/python-tools/bin

lint_python() {
  install_python_tools
  sources '*.py' | xargs $python_tools/ruff format --check --quiet
  sources '*.py' | xargs $python_tools/ruff check --quiet
  $python_tools/mypy --no-error-summary
}

format_python() {
  install_python_tools
  sources '*.py' | xargs $python_tools/ruff format --quiet
}

wheel() {
  install_python_tools
  build release OFF
  SENNIT_WHEEL_FROM=$PWD/build/release $python_tools/hatchling build --target wheel --directory build/wheel
}

# with_package PYTHON ARGUMENTS...: with the package installed from build/release.
with_package() {
  tests/python/install.sh "$1" build/release
  PYTHONPATH=$PWD/build/release/python/site TORCH_EXTENSIONS_DIR=$PWD/build/release/python "$@"
}

torch_cuda() {
  install_venv torch-cuda torch numpy pytest hatchling
  build release OFF
  with_package build/toolkits/torch-cuda/bin/python -m pytest tests/torch/jobs_test.py
}

torch_bench() {
  install_torch
  build release OFF
  with_package build/toolkits/torch/bin/python -m torch.distributed.run --standalone --local-addr 127.0.0.1 \
    --nproc-per-node "${1:-2}" benchmarks/torch/against_gloo.py
}
