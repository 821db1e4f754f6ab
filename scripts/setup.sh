# shellcheck shell=bash
# The set-up that the other scripts share; they source it. A step that is done is skipped.
#
# THAW_VENV         a Python environment to use as it is, in place of build/venv
# THAW_MSLITE_VENV  the same for the MindSpore Lite runtime, in place of build/mslite
# THAW_PRESET       the CMake preset to build and test (default: release)

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
preset=${THAW_PRESET:-release}
venv=${THAW_VENV:-$PWD/build/venv}
export THAW_BIN_DIR=$PWD/build/$preset/bin
export PATH=$venv/bin:$PWD/build/tools/bin:$PATH

step() { printf '\n== %s\n' "$*"; }

install_packages() {
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  step "Installing ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# build TARGET...
build() {
  local packages
  mapfile -t packages < <(grep -v '^#' scripts/packages.txt)
  install_packages "${packages[@]}"
  step "Building into build/$preset"
  cmake --preset "$preset" --log-level=WARNING >/dev/null
  cmake --build --preset "$preset" --parallel "$(nproc)" --target "$@"
}

# make_venv FOLDER REQUIREMENTS
make_venv() {
  cmp -s "$2" "$1/requirements.txt" && return
  install_packages ca-certificates python3-venv
  step "Installing $2 into $1"
  /usr/bin/python3 -m venv "$1"
  "$1/bin/pip" install --quiet --no-compile --requirement "$2"
  # tf-keras would bring a second TensorFlow beside tensorflow-cpu.
  "$1/bin/pip" install --quiet --no-compile --no-deps \
    "tf-keras~=$("$1/bin/pip" freeze | sed -nE 's/^tensorflow([-_]cpu)?==([0-9]+\.[0-9]+).*/\2/p').0"
  cp "$2" "$1/requirements.txt"
}

install_judges() {
  [[ -n ${THAW_VENV:-} ]] || make_venv "$venv" tests/requirements.txt
}

# install_from_conda_forge FOLDER PACKAGE...: for what Debian lacks. Needs install_judges.
install_from_conda_forge() {
  [[ $(cat "$1/packages.txt" 2>/dev/null) == "${*:2}" ]] && return
  step "Installing ${*:2} from conda-forge into $1"
  python scripts/conda_forge.py "$@"
  echo "${*:2}" >"$1/packages.txt"
}

install_api_tools() { install_from_conda_forge build/tools grpcurl buf; }

# The MindSpore Lite runtime, whose wheel is for Python 3.7 alone. Needs install_judges.
install_mslite() {
  [[ -z ${THAW_MSLITE_VENV:-} ]] || return 0
  cmp -s tests/mslite-requirements.txt build/mslite/requirements.txt && return
  install_from_conda_forge build/mslite python=3.7 pip
  build/mslite/bin/python -m pip install --quiet --requirement tests/mslite-requirements.txt
  cp tests/mslite-requirements.txt build/mslite/requirements.txt
}

# Starts a thaw-server on loopback until the script ends, and sets $server to its address.
start_server() {
  local log=build/thaw-server.log
  : >"$log"
  "$THAW_BIN_DIR/thaw-server" --listen 127.0.0.1:0 --metrics-listen 127.0.0.1:0 >>"$log" 2>&1 &
  server_pid=$!
  trap 'kill "$server_pid" && wait "$server_pid"' EXIT
  until server=$(grep -m1 -oP 'listening on \K[\d.]+:\d+' "$log"); do
    kill -0 "$server_pid" 2>/dev/null || { trap - EXIT; cat "$log" >&2; return 1; }
    sleep 0.1
  done
  step "thaw-server listens on $server"
}
