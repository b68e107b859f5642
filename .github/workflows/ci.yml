name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  list:
    runs-on: ubuntu-24.04
    outputs:
      legs: ${{ steps.list.outputs.legs }}
    steps:
      - uses: actions/checkout@v4
      - id: list
        run: echo "legs=$(find .ci/legs -type f -printf '"%f"\n' | jq --slurp --compact-output sort)" >> "$GITHUB_OUTPUT"

  leg:
    needs: list
    name: ${{ matrix.leg }}
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        leg: ${{ fromJSON(needs.list.outputs.legs) }}
    steps:
      - run: |
          apt-get update
          apt-get install -y --no-install-recommends ca-certificates git
          git config --global --add safe.directory '*'
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: .ci/setup
      - run: .ci/legs/${{ matrix.leg }}
