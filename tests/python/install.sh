#!/usr/bin/env bash
# install.sh PYTHON BUILD: makes the wheel from a finished build, and installs it into BUILD/python/site.
set -euo pipefail
build=$(realpath "$2")
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
pip=("$1" -m pip --quiet --disable-pip-version-check)

rm -rf "$build"/python/{site,wheel}
SENNIT_WHEEL_FROM=$build "${pip[@]}" wheel --no-build-isolation --no-deps --wheel-dir "$build/python/wheel" "$root"
PIP_ROOT_USER_ACTION=ignore "${pip[@]}" install --no-index --target "$build/python/site" "$build"/python/wheel/*.whl
