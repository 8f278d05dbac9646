# Builds the Debian packages. For a tag such as v0.2.0, it also attaches them to a draft release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions: {}

jobs:
  package:
    strategy:
      fail-fast: false
      matrix:
        postgres: [15, 16, 17, 18]
        runner: [ubuntu-24.04, ubuntu-24.04-arm] # amd64 and arm64
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    permissions:
      contents: read
    env:
      POSTGRES: ${{ matrix.postgres }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Check the tag
        if: github.ref_type == 'tag'
        run: |
          version=$(node -p 'require("./package.json").version')
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but package.json has version $version."
            exit 1
          fi
      - name: Build
        run: docker build -f docker/Dockerfile --build-arg POSTGRES --target package --output release .
      - name: Run the examples on the installed package
        run: |
          docker compose -f docker/compose.yaml --profile tests build --build-arg POSTGRES
          docker compose -f docker/compose.yaml run --rm tests
      - uses: actions/upload-artifact@v4
        with:
          name: postgresql-${{ matrix.postgres }}-${{ runner.arch }}
          path: release/*.deb
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag'
    needs: package
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum -- *.deb > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --title "$GITHUB_REF_NAME" ./*.deb SHA256SUMS
