name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
      - uses: mamba-org/setup-micromamba@v3
      - run: scripts/wheel --old-glibc dist
      - name: The wheel has the tag's version
        if: github.ref_type == 'tag'
        run: ls "dist/tensorvet-${GITHUB_REF_NAME#v}"-py3-none-*.whl
      - run: scripts/test-install dist/*.whl
      - uses: actions/upload-artifact@v7
        with:
          name: wheel
          path: dist
          if-no-files-found: error

  oldest-system:
    needs: wheel
    runs-on: ubuntu-24.04
    # glibc 2.28, the libstdc++ of g++ 8, and no compiler.
    container: almalinux:8
    timeout-minutes: 15
    steps:
      - run: dnf install --assumeyes git-core python3.12 libstdc++
      - uses: actions/checkout@v6
      - uses: actions/download-artifact@v8
        with:
          name: wheel
          path: dist
      - run: |
          python3.12 -m venv venv
          venv/bin/pip install --only-binary :all: dist/*.whl pytest
          venv/bin/tensorvet check --impl cpu --impl cuda-emulation
          venv/bin/tensorvet fuzz --engine libfuzzer --cases 2000 --seed 1
          venv/bin/pytest examples/python

  draft:
    if: github.ref_type == 'tag'
    needs: oldest-system
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: wheel
          path: dist
      - run: gh release create "$GITHUB_REF_NAME" dist/*.whl --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
