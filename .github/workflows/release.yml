# Makes the npm tarball and an archive for each platform, and keeps them as the run's artifacts. It publishes nothing.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  archive:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x64, runner: ubuntu-24.04 }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm }
          - { platform: darwin-x64, runner: macos-15-intel }
          - { platform: darwin-arm64, runner: macos-15 }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v7
        with: { persist-credentials: false }
      - uses: actions/setup-node@v7
        with: { node-version: 24, package-manager-cache: false }
      - name: Check that the tag names the version
        if: github.ref_type == 'tag'
        run: test "$GITHUB_REF_NAME" = "v$(node -p 'require("./package.json").version')"
      - run: npm ci --ignore-scripts
      - run: npm run release
      - name: Bundle and load a TypeScript handler with nothing but the archive
        run: |
          tar -xzf release/*.tar.gz -C "$RUNNER_TEMP"
          mkdir -p "$RUNNER_TEMP/trial/api" && cd "$RUNNER_TEMP/trial"
          echo 'export const handler = (): number => 1;' > api/index.ts
          echo 'packages: { api: { source: api, runtime: nodejs24.x, handler: index.handler, build: node } }' > lambda-ship.yaml
          env PATH= "$RUNNER_TEMP/lambda-ship/lambda-ship" test
      - uses: actions/upload-artifact@v7
        with: { name: "${{ matrix.platform }}", path: release/*.tar.gz*, if-no-files-found: error }
      - if: matrix.platform == 'linux-x64'
        uses: actions/upload-artifact@v7
        with: { name: npm, path: release/*.tgz*, if-no-files-found: error }
