# A tag like v0.2.0 publishes. Started by hand on a branch, it only builds. CONTRIBUTING.md has the steps.
name: Release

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
  checks:
    uses: ./.github/workflows/ci.yml

  build:
    name: ${{ matrix.platform }}
    strategy:
      fail-fast: false
      matrix:
        include:
          # These images have an old glibc, so the binary runs on any Linux from 2018 on.
          - { platform: manylinux_2_28_x86_64, runner: ubuntu-24.04, image: quay.io/pypa/manylinux_2_28_x86_64 }
          - { platform: manylinux_2_28_aarch64, runner: ubuntu-24.04-arm, image: quay.io/pypa/manylinux_2_28_aarch64 }
          - { platform: macosx_11_0_arm64, runner: macos-15 }
          - { platform: win_amd64, runner: windows-2025, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.image }}
    timeout-minutes: 90
    env:
      PLATFORM: ${{ matrix.platform }}
      BINARY: evenkeel${{ matrix.suffix }}
      MACOSX_DEPLOYMENT_TARGET: "11.0"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: dtolnay/rust-toolchain@master
        with:
          toolchain: "1.95"
      - uses: actions/setup-python@v6
        if: ${{ !matrix.image }}
        with:
          python-version: "3.11"
      - if: matrix.image
        run: echo /opt/python/cp311-cp311/bin >>"$GITHUB_PATH"
      - name: Build the wheel, and with it the binary
        run: |
          python -m pip install wheel
          python -m pip wheel --no-deps --wheel-dir dist ./python
          python -m wheel tags --remove --platform-tag "$PLATFORM" dist/*.whl
      - name: Install it, and try the server
        run: |
          python -m pip install dist/*.whl
          evenkeel bias tests/fixtures/recsys/log.jsonl --catalog tests/fixtures/recsys/catalog.tsv
          python -c 'import evenkeel; assert evenkeel.serve(enable="bias").logs() == []'
      - name: Compare the tag with the version
        if: github.ref_type == 'tag'
        run: test "$(evenkeel --version)" = "evenkeel ${GITHUB_REF_NAME#v}"
      - name: Pack the binary
        run: |
          cp "target/release/$BINARY" .
          tar -czf "dist/evenkeel-$PLATFORM.tar.gz" "$BINARY" README.md LICENSE-APACHE LICENSE-MIT
      - uses: actions/upload-artifact@v4
        with:
          name: dist-${{ matrix.platform }}
          path: dist

  image:
    needs: [checks, build]
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: docker build -f docker/Dockerfile -t evenkeel .
      - run: docker run --rm evenkeel --version
      - name: Push it
        if: github.ref_type == 'tag'
        env:
          TOKEN: ${{ github.token }}
        run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker tag evenkeel "$image"
          docker push "$image"

  github:
    if: github.ref_type == 'tag'
    needs: image
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - name: Publish the files, with this version's part of the changelog
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          awk -v version="${GITHUB_REF_NAME#v}" '/^## / { on = ($2 == version); next } on' CHANGELOG.md >notes.md
          (cd dist && sha256sum -- * >../SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file notes.md dist/* SHA256SUMS

  pypi:
    if: vars.PUBLISH_TO_PYPI == 'true'
    needs: github
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - run: rm dist/*.tar.gz
      - uses: pypa/gh-action-pypi-publish@release/v1
