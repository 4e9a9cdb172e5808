name: Build

on:
  push:
    branches: [main]
    tags: ['v*']
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  package:
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: ubuntu-24.04
            command: dist/linux-unpacked/resources/bin/coppice
          - os: macos-15
            command: dist/mac-arm64/Coppice.app/Contents/Resources/bin/coppice
          - os: windows-2025
            command: dist/win-unpacked/resources/bin/coppice.cmd
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
          cache: npm

      - name: Install system packages
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y libgtk-3-0t64 libnss3 libasound2t64 libgbm1 libsecret-1-0 bubblewrap socat \
            gnome-keyring dbus-x11 fonts-noto-cjk xvfb xauth
          # The tests run commands under bubblewrap, which needs user namespaces.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0

      - name: Check and test
        if: runner.os == 'Linux'
        run: .ci/run

      - run: npm run package
      - name: Run the packaged command
        run: ${{ matrix.command }} --version
      - uses: actions/upload-artifact@v4
        with:
          name: coppice-${{ runner.os }}
          path: |
            dist/*.deb
            dist/*.dmg
            dist/*.exe
          if-no-files-found: error

      - name: Install and use the packages
        if: runner.os == 'Linux'
        run: sudo env "PATH=$PATH" npm run test:package
