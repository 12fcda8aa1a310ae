# Releases the version in Cargo.toml. It is started by hand, and not by a tag, because the tag
# must point at a commit that names the image's digest, which is known only once the image is built.
name: Release
on: workflow_dispatch

permissions:
  contents: read

concurrency: release

defaults:
  run:
    shell: bash

jobs:
  wheel:
    strategy:
      matrix:
        include:
          # Zig links against an old glibc, so that the binary runs on any current Linux.
          - {os: ubuntu-24.04, options: --zig --compatibility manylinux2014}
          - {os: ubuntu-24.04-arm, options: --zig --compatibility manylinux2014}
          - {os: macos-15}
          - {os: macos-15-intel}
          - {os: windows-2025}
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@d23441a48e516b6c34aea4fa41551a30e30af803 # v6.1.0
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - name: Build the wheel and the binary
        env:
          OPTIONS: ${{ matrix.options }}
        run: |
          python -m venv "$RUNNER_TEMP/python"
          # shellcheck disable=SC1090 # It is under bin, or on Windows under Scripts.
          source "$RUNNER_TEMP"/python/*/activate
          python -m pip install 'maturin[zig]>=1.9,<2'
          read -ra options <<< "$OPTIONS"
          release/wheel.sh dist "${options[@]}"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: dist-${{ matrix.os }}
          path: dist

  image:
    strategy:
      matrix:
        include:
          - {os: ubuntu-24.04, arch: amd64}
          - {os: ubuntu-24.04-arm, arch: arm64}
    runs-on: ${{ matrix.os }}
    permissions:
      contents: read
      packages: write # Pushes the image.
    steps:
      - uses: actions/checkout@d23441a48e516b6c34aea4fa41551a30e30af803 # v6.1.0
        with:
          persist-credentials: false
      - name: Build and push one architecture
        env:
          ARCH: ${{ matrix.arch }}
          GH_TOKEN: ${{ github.token }}
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}:$GITHUB_SHA-$ARCH"
          docker build --tag "$image" --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
          docker run --rm "$image" --version
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          docker push "$image"

  publish:
    needs: [wheel, image]
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: write # Pushes the tags and makes the release.
      packages: write # Pushes the two-architecture image.
      id-token: write # Publishes the wheels without a stored password.
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@d23441a48e516b6c34aea4fa41551a30e30af803 # v6.1.0
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: dist-*
          merge-multiple: true
          path: dist
      - name: Pin the image and the binaries, and tag that commit
        run: |
          tag="v$(cargo metadata --no-deps --format-version 1 | jq -r '.packages[0].version')"
          image="ghcr.io/${GITHUB_REPOSITORY,,}"
          if gh release view "$tag"; then echo "::error::$tag exists. Raise the version in Cargo.toml"; exit 1; fi

          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          docker buildx imagetools create --tag "$image:$tag" "$image:$GITHUB_SHA-amd64" "$image:$GITHUB_SHA-arm64"
          digest=$(docker buildx imagetools inspect "$image:$tag" --format '{{json .Manifest}}' | jq -r .digest)
          release/pin.sh "$image@$digest" "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$tag" dist

          git add action.yml native/release.json
          git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' commit -m "Release $tag"
          gh auth setup-git
          git push origin "HEAD:refs/tags/$tag"
          gh release create "$tag" --verify-tag --notes-file CHANGELOG.md dist/* NOTICE
          # Last, so that @v1 never names a binary that cannot be downloaded yet.
          git push --force origin "HEAD:refs/tags/${tag%%.*}"
      - run: pipx run twine upload dist/*.whl
