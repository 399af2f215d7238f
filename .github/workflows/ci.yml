name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    # Its compiler and linters are the ones that the project is checked with.
    container:
      image: debian:12
      # The tests leave orphans to be reaped, and use ptrace and the sanitizers.
      options: --init --cap-add SYS_PTRACE --security-opt seccomp=unconfined
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/cache@v4
        with:
          path: .deps
          key: deps-${{ hashFiles('scripts/*.txt', 'tests/capture/fetch_releases.sh') }}
      - run: .ci/run
