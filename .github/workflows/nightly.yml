name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  slow-tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - run: scripts/test --all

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
      - uses: actions/checkout@v6
      - if: matrix.engine == 'libfuzzer'
        uses: actions/cache/restore@v5
        with:
          path: grown
          key: corpus-${{ matrix.shard }}-${{ github.run_id }}
          restore-keys: corpus-${{ matrix.shard }}-
      - name: Fuzz
        run: |
          flags=(--engine "$ENGINE" --seed "$SEED" --markdown "$GITHUB_STEP_SUMMARY")
          if [[ $ENGINE == libfuzzer ]]; then flags+=(--corpus grown); fi
          scripts/run fuzz --time 3000 --jobs "$(nproc)" "${flags[@]}"
      - name: Fuzz the readers of files
        if: matrix.engine == 'libfuzzer'
        run: |
          for reader in case_reader expression_reader npy_reader; do
            mkdir -p "grown/$reader" findings
            "build/clang/lib/tensorvet/fuzz-$reader" -seed="$SEED" -max_total_time=300 \
              -artifact_prefix=findings/ "grown/$reader" "corpus/seeds/$reader"
          done
      - if: always() && matrix.engine == 'libfuzzer'
        uses: actions/cache/save@v5
        with:
          path: grown
          key: corpus-${{ matrix.shard }}-${{ github.run_id }}
      - if: failure()
        uses: actions/upload-artifact@v7
        with:
          name: findings-${{ matrix.engine }}-${{ matrix.shard }}
          path: findings

  libraries:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        library:
          - jax
          - mlx
          - mnn
          - ncnn
          - numpy
          - onnx-reference
          - onnxruntime
          - onnxruntime-ep-webgpu
          - onnxruntime-webgpu
          - opencv
          - openvino
          - paddle
          - pyarrow
          - tensorflow
          - torch
          - torch-decomposition
          - tvm
          - tvm-ffi
          - warp
    steps:
      - uses: actions/checkout@v6
      - if: endsWith(matrix.library, '-webgpu')
        uses: mamba-org/setup-micromamba@v2
      - run: scripts/test-libraries 300 ${{ matrix.library }}
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.library }}
          path: findings/libraries

  packaging:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - run: scripts/test-install
      - run: scripts/test-oss-fuzz

  aarch64:
    runs-on: ubuntu-24.04
    # Its qemu can emulate other page sizes, and its mirrors have the arm64 libraries.
    container: debian:12
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
      - run: scripts/test-aarch64
      - if: failure()
        uses: actions/upload-artifact@v7
        with:
          name: findings-aarch64
          path: findings

  python-kernels:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - run: scripts/test-python-kernels

  torch-extensions:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
      - uses: mamba-org/setup-micromamba@v2
      - run: scripts/test-torch-extensions
