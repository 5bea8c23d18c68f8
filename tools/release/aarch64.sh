#!/usr/bin/env bash
# Cross-compiles the library for linux-aarch64, and reproduces the hash table on NEON under qemu.
set -euo pipefail
cd "$(dirname "$0")/../.."

command -v qemu-aarch64 >/dev/null || {
  echo "aarch64: needs qemu-aarch64, which Debian's qemu-user package has" >&2
  exit 1
}
work=$PWD/build/aarch64
triple=aarch64-conda-linux-gnu
compiler=$work/tools/bin/$triple-g++

# In a prefix of its own, since a second toolchain in .env/ would change the first.
create() {
  local manager
  manager=$(command -v micromamba mamba conda | head -n 1) || true
  "$manager" create --yes --channel conda-forge --prefix "$@"
}
pinned() { sed -n "s/^  - $1==//p" environment.yml; }
# The cross compiler has a version of its own, since it can lag behind the native one.
[[ -x $compiler ]] || create "$work/tools" gxx_linux-aarch64==15.2.0 \
  "sysroot_linux-aarch64==$(pinned sysroot_linux-64)"

# The dependencies are only headers, so the host's serve.
./dev run cmake -B "$work" -G Ninja --log-level=WARNING \
  -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
  -DCMAKE_C_COMPILER="$work/tools/bin/$triple-gcc" -DCMAKE_CXX_COMPILER="$compiler"
./dev run cmake --build "$work" --target ndforge
"$compiler" -std=c++20 -O1 -static-libstdc++ -static-libgcc -Iinclude tests/release/draw_row.cc \
  -L"$work/lib" -lndforge -Wl,-rpath,"$work/lib" -o "$work/draw_row"

rows=0
while IFS=$'\t' read -r seed op dtype shape parameters expected; do
  [[ $seed == [0-9]* ]] || continue
  read -ra settings <<<"$parameters"
  found=$(qemu-aarch64 -L "$work/tools/$triple/sysroot" "$work/draw_row" \
    "$seed" "$op" "$dtype" "$shape" "${settings[@]}" | sha256sum)
  if [[ ${found%% *} != "$expected" ]]; then
    echo "aarch64: other bytes for $op $dtype ($shape) $parameters, seed $seed" >&2
    exit 1
  fi
  rows=$((rows + 1))
done <tests/data/hashes.tsv
((rows > 0))
echo "aarch64: all $rows rows of the hash table match"

"$compiler" -std=c++20 -O1 -static-libstdc++ -static-libgcc -Iinclude tests/same_bits/*.cc \
  -L"$work/lib" -lndforge -Wl,-rpath,"$work/lib" -o "$work/same_bits"
qemu-aarch64 -L "$work/tools/$triple/sysroot" "$work/same_bits" tests/data/math_hashes.tsv cpu
