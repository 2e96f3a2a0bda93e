# Fails a pull request only on what its base branch does not get wrong in the same way. Copy it to
# .github/workflows/, and set the wheel's path and the two build commands.
name: Kernels

on: pull_request

permissions:
  contents: read

jobs:
  tensorvet:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          path: new
      - uses: actions/checkout@v6
        with:
          path: old
          ref: ${{ github.event.pull_request.base.sha }}
      - name: Install tensorvet
        run: pipx install new/tools/tensorvet-*.whl
      - name: Build both plug-ins
        run: |
          tensorvet build old/plugin.cpp old/sampler.c -o old.so
          tensorvet build new/plugin.cpp new/sampler.c -o new.so
      - name: Run the suite
        run: >
          tensorvet check --impl new.so --baseline old.so
          --out findings --markdown "$GITHUB_STEP_SUMMARY"
      - name: Fuzz
        run: >
          tensorvet fuzz --impl new.so --baseline old.so --seed 1 --cases 100000
          --out findings --markdown "$GITHUB_STEP_SUMMARY"
      - if: failure()
        uses: actions/upload-artifact@v7
        with:
          name: findings
          path: findings
