# shellcheck shell=bash
# The set-up that the other scripts share; they source it. A step that is done is skipped.
#
# THAW_VENV    a Python environment to use as it is, in place of build/venv
# THAW_PRESET  the CMake preset to build and test (default: release)

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
preset=${THAW_PRESET:-release}
venv=${THAW_VENV:-$PWD/build/venv}
export THAW_BIN_DIR=$PWD/build/$preset/bin
export PATH=$venv/bin:$PWD/build/tools/bin:$PATH
# So that checkouts in different folders share the compiler's cache.
export CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1 CCACHE_DEPEND=1
export CCACHE_SLOPPINESS=include_file_mtime,include_file_ctime,time_macros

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

# Debian and Ubuntu have neither grpcurl nor buf. The checks that need them are skipped without.
install_api_tools() {
  hash grpcurl buf 2>/dev/null && return
  if hash micromamba 2>/dev/null; then
    step "Installing grpcurl and buf into build/tools"
    micromamba create --yes --quiet --prefix "$PWD/build/tools" --channel conda-forge grpcurl buf
  else
    echo "note: install grpcurl and buf, or micromamba, for the checks that use them" >&2
  fi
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
