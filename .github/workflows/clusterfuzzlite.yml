name: ClusterFuzzLite

on:
  pull_request:
    paths: [".clusterfuzzlite/**", "corpus/seeds/**", "fuzz/**", "harness/**", "reference/**"]

permissions: read-all

jobs:
  fuzz:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      # Without a checkout, the actions do not see base_os_version, and run on Ubuntu 20.04.
      - uses: actions/checkout@v6
      - uses: google/clusterfuzzlite/actions/build_fuzzers@v1
        with:
          language: c++
          sanitizer: address
          github-token: ${{ github.token }}
      - uses: google/clusterfuzzlite/actions/run_fuzzers@v1
        with:
          mode: code-change
          sanitizer: address
          fuzz-seconds: 600
          github-token: ${{ github.token }}
