name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  check:
    name: ${{ matrix.steps }}
    strategy:
      fail-fast: false
      # Steps that share a build share a job.
      matrix:
        steps: [lint cuda, test postgres disk, models clients wheel browser]
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    container:
      image: rust:1.95-bookworm
      # The disk step mounts a file system in a namespace of its own.
      options: --privileged
    defaults:
      run:
        shell: bash
    env:
      HF_HOME: /tmp/huggingface
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - name: Install what .ci/run starts from
        run: |
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends python3-venv
          rustup component add clippy rustfmt
      - uses: mamba-org/setup-micromamba@v2
        if: contains(matrix.steps, 'lint')
        with:
          init-shell: none
      - uses: Swatinem/rust-cache@v2
        with:
          key: ${{ matrix.steps }}
      - uses: actions/cache@v4
        if: contains(matrix.steps, 'models')
        with:
          path: /tmp/huggingface
          key: models-${{ hashFiles('languages/*/models.toml', 'models/*/adapter_config.json') }}
      - name: Check
        env:
          STEPS: ${{ matrix.steps }}
        run: |
          read -ra steps <<<"$STEPS"
          .ci/run "${steps[@]}"
