#!/usr/bin/env bash
# Builds the C++ tests with each compiler, optimization level and machine, and runs them. Each build must
# give the pinned signatures on every instruction set that it has. See docs/verifying.md.
#
#   scripts/across-builds.sh [BUILD ...]     gcc gcc-O0 clang clang-O0 aarch64; all of them by default
set -euo pipefail
cd "$(dirname "$0")/.."

bin=$(realpath -m "${VENV:-.venv}")/bin
export PATH=$bin:$PATH
googletest=${GOOGLETEST_SOURCE:-/usr/src/googletest}
clang=${CLANGXX:-$(command -v clang++ clang++-19 | head -n 1 || true)}

need() {
  command -v "$1" >/dev/null || [ -e "$1" ] || { echo "$1 is missing: $2" >&2; exit 2; }
}

check() {
  local folder=build/across/$1 options=() runner=()
  case $1 in
    gcc | gcc-O0)
      need g++ "install g++"
      options=(-DCMAKE_CXX_COMPILER=g++) ;;
    clang | clang-O0)
      need "${clang:-clang++}" "install clang-19, or set CLANGXX"
      options=(-DCMAKE_CXX_COMPILER="$clang") ;;
    aarch64)
      need aarch64-linux-gnu-g++ "install g++-aarch64-linux-gnu"
      need qemu-aarch64 "install qemu-user"
      need "$googletest" "install googletest, or set GOOGLETEST_SOURCE"
      options=(-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64
        -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++
        -DLIFTWOOD_GOOGLETEST_SOURCE="$googletest")
      runner=(qemu-aarch64 -L /usr/aarch64-linux-gnu) ;;
    *) echo "There is no build $1." >&2; exit 2 ;;
  esac
  [[ $1 != *-O0 ]] || options+=(-DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-O0)
  mkdir -p "$folder"
  {
    cmake -S . -B "$folder" -G Ninja -DLIFTWOOD_TESTS=ON -DPython_EXECUTABLE="$bin/python" "${options[@]}" &&
      cmake --build "$folder" --target liftwood_tests --parallel "$(nproc)" &&
      "${runner[@]}" "$folder/tests/cpp/liftwood_tests" --gtest_brief=1 --gtest_filter="${TESTS:-*}"
  } >"$folder/log" 2>&1
}

need "$bin/python" "run make build first, or set VENV"
[ $# -gt 0 ] || set -- gcc gcc-O0 clang clang-O0 aarch64
status=0
for build in "$@"; do
  if check "$build" && grep -q 'PASSED  ] [1-9]' "build/across/$build/log"; then
    printf '%-10s passed %s\n' "$build" "$(grep -o '[0-9]* tests\?\.$' "build/across/$build/log" | tail -n 1)"
  else
    printf '%-10s FAILED: see build/across/%s/log\n' "$build" "$build"
    status=1
  fi
done
exit $status
