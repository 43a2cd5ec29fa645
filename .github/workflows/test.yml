name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.14", command: .ci/run }
          - { os: ubuntu-latest, python: "3.15", command: make test }
          - { os: ubuntu-latest, python: "3.14", command: CC=clang LOGREG_C_OPENMP=0 make test }
          - { os: ubuntu-24.04-arm, python: "3.14", command: make test }
          - { os: ubuntu-latest, python: "3.14", command: make sanitize }
          - { os: macos-latest, python: "3.14", command: make test }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: ${{ matrix.command }}
