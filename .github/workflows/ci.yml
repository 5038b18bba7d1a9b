# The same scripts that a developer runs, on the Debian release whose packages they name.
name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  run:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    container:
      image: debian:12
      # --init reaps the test servers. setarch needs personality(), which seccomp would refuse.
      options: --init --security-opt seccomp=unconfined
    steps:
      - uses: actions/checkout@v4
      # Sanitizers may not start under the wide address randomisation of new kernels.
      - run: setarch --addr-no-randomize .ci/run

  portability:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    container:
      image: debian:12
      options: --init
    strategy:
      fail-fast: false
      matrix:
        configuration: [standard-only, gcc-latest, clang, aarch64, windows, packages, mysql]
    steps:
      - uses: actions/checkout@v4
      - if: contains(fromJSON('["gcc-latest", "packages", "mysql"]'), matrix.configuration)
        run: .ci/need-packages bzip2 ca-certificates
      - if: contains(fromJSON('["gcc-latest", "packages", "mysql"]'), matrix.configuration)
        uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/portability ${{ matrix.configuration }}
