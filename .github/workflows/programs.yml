# Builds both editions for each system. This workflow has never run: see docs/install.md.
name: programs

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # The oldest Ubuntu on offer, as the program needs a glibc no older than its builder's.
        system: [ubuntu-22.04, windows-2022, macos-14]
        edition: [standard, training]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install uv
      - name: Install the libraries that go into the Linux program
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y libegl1 libgl1 libgomp1 libxkbcommon-x11-0 libxcb-cursor0 \
            libxcb-icccm4 libxcb-keysyms1 libxcb-randr0 libxcb-shape0 libxcb-xfixes0
      - if: runner.os == 'Linux' && matrix.edition == 'training'
        uses: mamba-org/setup-micromamba@v2
      - if: runner.os == 'Windows'
        run: |
          choco install nsis --no-progress --yes
          echo 'C:\Program Files (x86)\NSIS' >> "$GITHUB_PATH"
      - name: Install the OpenMP library that XGBoost and LightGBM link to
        if: runner.os == 'macOS'
        run: brew install libomp
      - run: python packaging/build.py ${{ matrix.edition == 'training' && '--training' || '' }}
      - name: Let the program check itself
        run: dist/${{ matrix.edition }}/medviewer/medviewer${{ runner.os == 'Windows' && '-cli.exe' || '' }} doctor
      - uses: actions/upload-artifact@v4
        with:
          name: medviewer-${{ matrix.edition }}-${{ runner.os }}
          path: dist/${{ matrix.edition }}/medviewer-*.*
          compression-level: 0
          if-no-files-found: error
