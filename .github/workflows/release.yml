name: Release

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
          # Static, since a broker's image may be old, Alpine or bare. glibc's allocator keeps the speed.
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu, link: -C target-feature=+crt-static }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, link: -C target-feature=+crt-static }
          - { os: macos-14, target: aarch64-apple-darwin }
          - { os: macos-14, target: x86_64-apple-darwin }
          - { os: windows-2022, target: x86_64-pc-windows-msvc, flags: -C target-feature=+crt-static }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
      RUSTFLAGS: ${{ matrix.flags }}
      CARGO_PROFILE_RELEASE_STRIP: "true"
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95.0 --profile minimal --target "$TARGET"
      - run: cargo +1.95.0 rustc --release --locked --target "$TARGET" --bin eos -- ${{ matrix.link }}
      - name: Run it on a healthy log
        run: '"target/$TARGET/release/eos" triage testdata/kafka/4.3.1/transactions/data --key order_id'
      - name: Check that it is static
        if: runner.os == 'Linux'
        run: file "target/$TARGET/release/eos" | grep -E 'static(ally|-pie) linked'
      - name: Pack
        run: |
          name="eos-$GITHUB_REF_NAME-$TARGET"
          mkdir dist "$name"
          cp -r README.md CHANGELOG.md LICENSE docs man completions sql prometheus "$name"
          if [ "$RUNNER_OS" = Windows ]; then
            cp "target/$TARGET/release/eos.exe" "$name"
            7z a "dist/$name.zip" "$name"
          else
            cp "target/$TARGET/release/eos" "$name"
            tar -czf "dist/$name.tar.gz" "$name"
          fi
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with: { merge-multiple: true }
      - run: sha256sum eos-* >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes eos-* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
