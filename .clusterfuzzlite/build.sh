#!/usr/bin/env bash
# Builds the fuzz targets for ClusterFuzzLite and OSS-Fuzz, from the root of the checkout. They set
# $CC, $CXX, $CFLAGS and $CXXFLAGS, which CMake reads, and $LIB_FUZZING_ENGINE, $WORK and $OUT.
set -euo pipefail

build=$WORK/build
cmake -S . -B "$build" -G Ninja -DCMAKE_BUILD_TYPE=None -DTENSORVET_BUILD_TESTS=OFF \
  -DTENSORVET_CUDA=OFF -DTENSORVET_FUZZING_ENGINE="$LIB_FUZZING_ENGINE"
cmake --build "$build" --target tensorvet_fuzzers

for fuzzer in "$build"/lib/tensorvet/fuzz-*; do
  cp "$fuzzer" "$OUT"
  python3 -m zipfile --create "$OUT/${fuzzer##*/}_seed_corpus.zip" "corpus/seeds/${fuzzer##*/fuzz-}"/*
done
