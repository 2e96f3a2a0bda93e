name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  fuzz:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        engine: [generate, libfuzzer]
        shard: [0, 1, 2, 3]
    env:
      SEED: ${{ github.run_number }}${{ matrix.shard }}
      ENGINE: ${{ matrix.engine }}
    steps:
      - uses: actions/checkout@v4
      - if: matrix.engine == 'libfuzzer'
        uses: actions/cache/restore@v4
        with:
          path: grown
          key: corpus-${{ matrix.shard }}-${{ github.run_id }}
          restore-keys: corpus-${{ matrix.shard }}-
      - name: Fuzz
        run: |
          flags=(--engine "$ENGINE" --seed "$SEED" --markdown "$GITHUB_STEP_SUMMARY")
          if [[ $ENGINE == libfuzzer ]]; then flags+=(--corpus grown); fi
          scripts/run fuzz --time 3000 --jobs "$(nproc)" "${flags[@]}"
      - name: Fuzz the case reader
        if: matrix.engine == 'libfuzzer'
        run: |
          mkdir -p grown/case_reader findings
          build/clang/lib/tensorvet/fuzz-case_reader -seed="$SEED" -max_total_time=600 \
            -artifact_prefix=findings/ grown/case_reader corpus/seeds/case_reader
      - if: always() && matrix.engine == 'libfuzzer'
        uses: actions/cache/save@v4
        with:
          path: grown
          key: corpus-${{ matrix.shard }}-${{ github.run_id }}
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: findings-${{ matrix.engine }}-${{ matrix.shard }}
          path: findings

  libraries:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        library: [onnxruntime, torch, tvm-ffi, onnx-reference, numpy, jax, pyarrow, opencv, openvino]
    steps:
      - uses: actions/checkout@v4
      - run: scripts/test-libraries 300 ${{ matrix.library }}
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.library }}
          path: findings/libraries

  packaging:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: scripts/test-install
      - run: scripts/test-oss-fuzz

  python-kernels:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: scripts/test-python-kernels
