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

  onnx-operators:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    env:
      SHARD: ${{ matrix.shard }}
    steps:
      - uses: actions/checkout@v6
      - name: Check and fuzz
        run: |
          python=$(scripts/make-env build/envs/operators onnxruntime onnx)
          flags=(--impl onnxruntime --python "$python" --op 'onnx:*' --shard "$SHARD/4" --out findings)
          flags+=(--known conformance/known/onnxruntime-operators.json --markdown "$GITHUB_STEP_SUMMARY")
          mkdir results
          status=0
          scripts/run check "${flags[@]}" --json "results/check-$SHARD.json" || status=1
          scripts/run fuzz "${flags[@]}" --time 300 --json "results/fuzz-$SHARD.json" || status=1
          exit "$status"
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: onnx-operators-${{ matrix.shard }}
          path: |
            results
            findings

  onnx-report:
    if: always()
    needs: onnx-operators
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - uses: actions/download-artifact@v7
        with:
          pattern: onnx-operators-*
          merge-multiple: true
      - run: scripts/run report results/*.json --html onnx-operators.html
      - uses: actions/upload-artifact@v7
        with:
          name: onnx-report
          path: onnx-operators.html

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
