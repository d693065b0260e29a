# A tag such as v1.2.3 builds every package, and then publishes them. A run by hand publishes nothing.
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

env:
  RUSTUP_TOOLCHAIN: "1.95"
  MATURIN_VERSION: v1.14.1

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - if: github.event_name == 'push'
        run: scripts/check-tag "$GITHUB_REF_NAME"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - run: .ci/run
      - run: scripts/check-install

  build:
    strategy:
      matrix:
        # npm gets the static binary for Linux, which runs on any distribution.
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu, manylinux: "2_28" }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, manylinux: "2_28" }
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-musl, manylinux: musllinux_1_2, npm: linux-x64 }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl, manylinux: musllinux_1_2, npm: linux-arm64 }
          - { runner: macos-15-intel, target: x86_64-apple-darwin, npm: darwin-x64 }
          - { runner: macos-15, target: aarch64-apple-darwin, npm: darwin-arm64 }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc, npm: win32-x64, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    env:
      BINARY: target/${{ matrix.target }}/release/keyplan${{ matrix.suffix }}
      # The command then needs no Visual C++ runtime on the user's machine.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with: { python-version: "3.11" }
      - name: Build the command and its wheel
        uses: PyO3/maturin-action@e83996d129638aa358a18fbd1dfb82f0b0fb5d3b # v1.51.0
        with:
          maturin-version: ${{ env.MATURIN_VERSION }}
          rust-toolchain: ${{ env.RUSTUP_TOOLCHAIN }}
          target: ${{ matrix.target }}
          manylinux: ${{ matrix.manylinux }}
          args: --release --strip --compatibility pypi --out wheels
      - name: Build the runtime's wheel
        uses: PyO3/maturin-action@e83996d129638aa358a18fbd1dfb82f0b0fb5d3b # v1.51.0
        with:
          maturin-version: ${{ env.MATURIN_VERSION }}
          rust-toolchain: ${{ env.RUSTUP_TOOLCHAIN }}
          target: ${{ matrix.target }}
          manylinux: ${{ matrix.manylinux }}
          args: --release --strip --compatibility pypi --out wheels --manifest-path python/Cargo.toml
      - name: Check that the command generates the same files on this platform
        run: '"$BINARY" gen --check'
      - name: Try the wheels
        if: ${{ !endsWith(matrix.target, 'musl') }}
        run: |
          pip install wheels/*.whl
          keyplan --version
          cd "$RUNNER_TEMP" && python -c 'import keyplan_runtime'
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: wheels-${{ matrix.target }}
          path: wheels
          if-no-files-found: error
      - if: matrix.npm
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: cli-${{ matrix.npm }}
          path: ${{ env.BINARY }}
          if-no-files-found: error

  pack:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { pattern: cli-*, path: binaries }
      - run: scripts/pack-npm packages binaries
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with: { name: npm, path: packages, if-no-files-found: error }

  # Each of these jobs skips what is already published, so one that fails can run again.
  publish-crates:
    if: github.event_name == 'push'
    needs: [check, pack]
    runs-on: ubuntu-24.04
    environment: release
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - env:
          CARGO_REGISTRY_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN }}
        run: |
          for crate in keyplan-runtime keyplan; do
            cargo info --registry crates-io "$crate@${GITHUB_REF_NAME#v}" || cargo publish --locked --package "$crate"
          done

  publish-npm:
    if: github.event_name == 'push'
    needs: [check, pack]
    runs-on: ubuntu-24.04
    environment: release
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: npm }
      - env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          registry=$(npm config get registry)
          npm config set "${registry#https:}:_authToken" "$NPM_TOKEN"
          # The command comes last, since it is of no use without the others.
          for tarball in ./keyplan-cli-*.tgz ./keyplan-runtime-*.tgz ./keyplan-[0-9]*.tgz; do
            package=$(tar -xOf "$tarball" package/package.json | jq -r '.name + "@" + .version')
            [[ $(npm view "$package" version) ]] || npm publish --access public "$tarball"
          done

  publish-wheels:
    if: github.event_name == 'push'
    needs: [check, pack]
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { pattern: wheels-*, path: dist, merge-multiple: true }
      - uses: pypa/gh-action-pypi-publish@ed0c53931b1dc9bd32cbe73a98c7f6766f8a527e # v1.13.0
        with: { skip-existing: true }
