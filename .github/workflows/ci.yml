name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  synth:
    name: dist/ is what cdk8s synth writes
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
          cache: npm
      - run: npm ci
      - run: npx cdk8s synth --no-check-upgrade
      - name: Compare, untracked files included
        run: |
          git add --all dist
          git diff --cached --exit-code -- dist

  test:
    name: Lint, types and tests
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
          cache: npm
      - uses: mamba-org/setup-micromamba@v2
      - name: Allow the namespaces and the bridge of the tests' node
        run: |
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          sudo modprobe br_netfilter
      # Only root can give that node a range of ids of its own. The node does not run as root.
      - run: sudo --preserve-env env "PATH=$PATH" .ci/run
