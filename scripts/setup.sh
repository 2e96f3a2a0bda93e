# shellcheck shell=bash
# Shared by the scripts here: installs what is missing, and builds. All talk goes to standard error.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/build/venv
build_packages=(g++ cmake ninja-build nlohmann-json3-dev libcli11-dev libfmt-dev libhwy-dev libdw-dev
  libelf-dev libutfcpp-dev libboost-context-dev python3 python3-pip python3-venv)
clang_packages=(clang-19 libclang-rt-19-dev llvm-19 libomp-19-dev)

say() { printf 'tensorvet: %s\n' "$*" >&2; }

as_root() {
  if [[ $(id -u) == 0 ]]; then "$@"; else sudo "$@"; fi
}

is_installed() {
  [[ $(dpkg-query --show --showformat '${db:Status-Status}\n' "$@" 2>&1 | sort -u) == installed ]]
}

# Runs a command while no other script runs one under the same NAME.
in_turn() {
  mkdir -p "$root/build"
  {
    flock 9
    "${@:2}"
  } 9>"$root/build/.$1.lock"
}

refresh_package_lists() {
  [[ -n ${lists_are_fresh:-} ]] || in_turn apt as_root apt-get update -qq >&2
  lists_are_fresh=1
}

is_available() {
  command -v "$1" >/dev/null && return
  command -v apt-get >/dev/null && refresh_package_lists && apt-cache show "$1" >/dev/null 2>&1
}

# Elsewhere than on Debian or Ubuntu this does nothing, and CMake names what is missing.
install_packages() {
  if ! command -v apt-get >/dev/null || is_installed "$@"; then return; fi
  local package missing=()
  for package; do is_installed "$package" || missing+=("$package"); done
  say "installing with apt-get: ${missing[*]}"
  refresh_package_lists
  in_turn apt as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# clang 19 brings libFuzzer. A release that does not have it builds with g++, without libFuzzer.
has_clang() {
  command -v clang++-19 >/dev/null && return
  [[ ! -e $root/build/default/build.ninja ]] && is_available clang-19
}

# Sets $build to the configured build folder.
configure() {
  local preset=default
  local packages=("${build_packages[@]}" libgtest-dev librapidcheck-dev python3-numpy)
  if has_clang; then
    preset=clang
    packages+=("${clang_packages[@]}")
  fi
  build=$root/build/$preset
  install_packages "${packages[@]}"
  [[ -e $build/build.ninja ]] && return
  say "configuring $build; without a DLPack 1.x header, pip downloads apache-tvm-ffi for its copy"
  quietly cmake -S "$root" --preset "$preset" -DTENSORVET_TEST_PYTHON="$venv/bin/python"
}

# Runs a command, and shows its output only if it fails.
quietly() {
  local log=$root/build/last-step.log
  "$@" >"$log" 2>&1 </dev/null && return
  tail -n 60 "$log" >&2
  say "this failed: $*"
  exit 2
}

configure_and_build() {
  configure
  [[ -e $build/bin/tensorvet ]] || say "building; the first time takes a few minutes"
  quietly cmake --build "$build" --parallel "$(nproc)" --target "$@"
}

# Installs, configures, and builds the given targets.
build_targets() { in_turn build configure_and_build "$@"; }

fill_venv() {
  local stamp=$venv/$1
  cmp -s "$root/scripts/$1" "$stamp" && return
  install_packages python3 python3-venv
  say "installing with pip into $venv: $(grep -v '^#' "$root/scripts/$1" | xargs)"
  [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check -r "$root/scripts/$1" >&2
  cp "$root/scripts/$1" "$stamp"
}

# Makes $venv hold the packages of a requirements file in scripts/.
install_python_packages() { in_turn venv fill_venv "$1"; }

# Makes the environment NAME with these libraries, and prints its interpreter. It comes from
# conda-forge where possible, since PyPI's PyTorch brings gigabytes of CUDA libraries.
make_torch_env() {
  local installer=()
  if command -v micromamba >/dev/null; then installer=(--conda); fi
  "$root/scripts/make-env" "${installer[@]}" "$root/build/envs/$1" "${@:2}"
}
