# shellcheck shell=bash
# Installs minimpi and the peers, and builds each of the given C files against each of them, as
# $stage/NAME.RUNTIME.

# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../scripts/common.sh"

prepare() {
  command -v micromamba >/dev/null || { echo "bench: the peers come from conda-forge, so this needs micromamba" >&2 && exit 2; }
  install_packages "${build_packages[@]}" "${guest_packages[@]}" perftest python3 jq
  local peer source name
  stage=$(mktemp -d /tmp/minimpi-bench.XXXXXX)
  trap 'rm -rf "$stage"' EXIT
  chmod 755 "$stage"
  build_into "$stage/minimpi"
  for peer in mpich mvapich openmpi; do
    install_peer "$peer"
    ln -s "$TESTBED_CACHE/peers/$peer" "$stage/$peer"
  done
  for source; do
    name=$stage/$(basename "$source" .c)
    "$stage/minimpi/bin/minicc" -O2 -g "$source" -o "$name.minimpi"
    for peer in mpich mvapich openmpi; do compile_with_peer "$peer" -O2 -g "$source" -o "$name.$peer"; done
  done
}
