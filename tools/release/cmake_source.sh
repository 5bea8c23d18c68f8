#!/usr/bin/env bash
# Builds a C program that takes this commit by FetchContent, which in turn downloads the small
# dependencies. Arguments go to CMake.
source "$(dirname "$0")/../../tests/install/common.sh"

cmake -S "$root/tests/install/c" -B "$work" -G Ninja \
  -DREPOSITORY="file://$root" -DCOMMIT="$(git -C "$root" rev-parse HEAD)" \
  -DCMAKE_DISABLE_FIND_PACKAGE_{hwy,fmt,nlohmann_json}=ON -DNDFORGE_DLPACK_INCLUDE_DIR=OFF "$@"
cmake --build "$work"
expect_checksum FetchContent "$work/job"
