# shellcheck shell=bash disable=SC2034  # The legs use these variables.
# Sourced by every leg: moves to the repository's root and gives the leg an empty folder, $out.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD
ci=${LANEWISE_CI_DIR:-$root/build/ci}
out=$ci/$(basename "$0")
rm -rf "$out"
mkdir -p "$out"

jobs=${JOBS:-$(nproc)}
export CMAKE_BUILD_PARALLEL_LEVEL=$jobs

# What .ci/setup installs from conda-forge.
extras=$ci/extras
export PATH=$PATH:$extras/tools/bin

# .ci/setup configures the whole project here, which downloads every dependency.
project=$ci/project
packages=$project/conda
xsimd_headers=$packages/xsimd/include
eigen_headers=$packages/Eigen3/include/eigen3
prefix_path="$packages/xsimd;$packages/Eigen3;$packages/dlpack;$packages/mdspan"
prefix_path+=";$packages/Catch2;$packages/benchmark"

# For calling a compiler directly.
flags=(-std=c++20 -Wall -Wextra -Wconversion -Wshadow -Wpedantic -Werror -I"$root/include"
  -isystem "$xsimd_headers" -isystem "$eigen_headers"
  -isystem "$packages/dlpack/include" -isystem "$packages/mdspan/include")

# The tests that every compiler and instruction set runs. Only the `test` leg builds them all.
compact_tests='smoke'

fail() {
  echo "error: $*" >&2
  exit 1
}

# files PATTERN...: the project's files, committed or not, that match.
files() { git ls-files --cached --others --exclude-standard -- "$@"; }

# for_each COMMAND...: runs COMMAND once per line of input, $jobs at a time.
for_each() { xargs -r -d '\n' -n 1 -P "$jobs" "$@"; }

# build_project SOURCE [CMAKE_ARGUMENT...]: builds a CMake project in $out, with warnings as errors.
build_project() {
  cmake -S "$1" -B "$out" -DCMAKE_PREFIX_PATH="$prefix_path" -DLANEWISE_DEPENDENCIES=installed \
    -DCMAKE_COMPILE_WARNING_AS_ERROR=ON "${@:2}"
  cmake --build "$out"
}

# run_compact_tests [CMAKE_ARGUMENT...]
run_compact_tests() {
  build_project . -DLANEWISE_BUILD_TESTS=ON -DLANEWISE_TEST_FILTER="$compact_tests" -DCMAKE_CXX_FLAGS=-O1 "$@"
  ctest --test-dir "$out" --label-exclude large --output-on-failure --no-tests=error
}

# expect_output PATTERN COMMAND...: COMMAND succeeds, and prints a match of PATTERN.
expect_output() {
  "${@:2}" 2>&1 | tee "$out/output"
  grep -qE -- "$1" "$out/output" || fail "${*:2} did not print: $1"
}

# expect_failure PATTERN COMMAND...: COMMAND fails, and prints a match of PATTERN.
expect_failure() {
  if "${@:2}" >"$out/output" 2>&1; then fail "${*:2} should have failed"; fi
  grep -E -- "$1" "$out/output" || { cat "$out/output"; fail "${*:2} did not print: $1"; }
}
