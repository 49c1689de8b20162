name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    # Debian, for its Chromium: Ubuntu's is a snap.
    container:
      image: node:22-bookworm
      options: --init
    steps:
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - run: bash .ci/run
      - run: sh tests/run -m slow

  lower-bounds:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    env:
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python .ci/lower_bounds.py > "$RUNNER_TEMP/lowest.txt"
      - run: pip install --constraint "$RUNNER_TEMP/lowest.txt" .
      - run: python .ci/every_command.py

  build:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python quickstart.py --steps 2
      - run: |
          source .venv/*/activate
          pip install psutil pytest
          python .ci/every_command.py
          pytest --noconftest tests/test_workers.py
