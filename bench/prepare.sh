# shellcheck shell=bash
# Installs MPIs under $stage, and builds each of the given C files against each, as
# $stage/NAME.RUNTIME.

# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../scripts/common.sh"

# If $INSTALLED names a prefix, that is measured, and nothing is built.
prepare_minimpi() {
  install_packages "${build_packages[@]}" "${namespace_packages[@]}" catch2 python3 jq
  stage=$(mktemp -d /tmp/minimpi-bench.XXXXXX)
  trap 'rm -rf "$stage"' EXIT
  chmod 755 "$stage"
  if [[ -n ${INSTALLED:-} ]]; then
    cp -a "$INSTALLED/." "$stage/minimpi"
  else
    build_into "$stage/minimpi" -DBUILD_TESTING=ON
  fi
  local source
  for source; do "$stage/minimpi/bin/minicc" -O2 -g "$source" -o "$stage/$(basename "$source" .c).minimpi"; done
}

# The peers too.
prepare() {
  command -v micromamba >/dev/null || { echo "bench: the peers come from conda-forge, so this needs micromamba" >&2 && exit 2; }
  install_packages "${guest_packages[@]}" perftest libmpich-dev
  prepare_minimpi "$@"
  local peer source
  for peer in mpich mvapich openmpi impi; do
    install_peer "$peer"
    ln -s "$TESTBED_CACHE/peers/$peer" "$stage/$peer"
    for source; do compile_with_peer "$peer" -O2 -g "$source" -o "$stage/$(basename "$source" .c).$peer"; done
  done
}

# For ScaLAPACK's xdlu: twenty matrices of order 700, which is near the most that it has room for, in
# blocks of 16, on a 1 x 2 grid.
write_lu_input() {
  local orders
  orders=$(printf '700 %.0s' {1..20})
  printf '%s\n' "'LU'" "'bench'" "'LU.out'" 6 20 "$orders" "$orders" 1 16 1 1 1 1 1 1 2 1.0 F >LU.dat
}
