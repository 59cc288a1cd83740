name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          # The controller needs a glibc no older than the one that it was built with.
          - {runner: ubuntu-24.04, container: "rust:1-bookworm"}
          - {runner: ubuntu-24.04-arm, container: "rust:1-bookworm"}
          - {runner: macos-latest}
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    steps:
      - uses: actions/checkout@v4
      - if: runner.os == 'Linux'
        run: apt-get update && apt-get install -y clang dpkg-dev gcc-mingw-w64-x86-64 llvm
      - if: runner.os == 'macOS'
        run: rustup update stable && brew install llvm mingw-w64 && echo "$(brew --prefix llvm)/bin" >>"$GITHUB_PATH"
      - run: scripts/release
        env:
          BRINE_THIN_TARGETS: x86_64-unknown-linux-musl,aarch64-unknown-linux-musl,armv7-unknown-linux-musleabihf,x86_64-pc-windows-gnu
      - uses: actions/upload-artifact@v4
        with:
          name: brine-${{ matrix.runner }}
          path: dist/*

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum brine* >SHA256SUMS && gh release create "$GITHUB_REF_NAME" --generate-notes brine* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
