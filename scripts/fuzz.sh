#!/usr/bin/env bash
# Fuzzes the parsers under ASan and UBSan, one at a time. See docs/testing.md.
# usage: scripts/fuzz.sh [SECONDS [model|plan|tally ...]]
set -euo pipefail
cd "$(dirname "$0")/.."
seconds=${1:-600}
parsers=${*:2}
PATH=$PWD/.venv/bin:$PATH

cmake -S . -B build/fuzz -G Ninja --log-level=WARNING -DPython_EXECUTABLE="$(command -v python)" \
  -DCMAKE_CXX_COMPILER="${CXX:-clang++}" -DCMAKE_BUILD_TYPE=Instrumented \
  -DCMAKE_CXX_FLAGS="-O1 -gline-tables-only" -DLIFTWOOD_FUZZ=ON -DLIFTWOOD_SANITIZE=address,undefined
cmake --build build/fuzz

mkdir -p build/fuzz/corpus
cd build/fuzz/corpus
../tests/fuzz/fuzz_seeds
for parser in ${parsers:-model plan tally}; do
  UBSAN_OPTIONS=print_stacktrace=1 "../tests/fuzz/fuzz_$parser" "$parser" -max_total_time="$seconds" \
    -max_len=65536 -malloc_limit_mb=256 -rss_limit_mb=2048 -timeout=20 -artifact_prefix="$parser-" \
    -print_final_stats=1
done
