# Releases the version in Cargo.toml. It is started by hand, and not by a tag, because the tag
# must point at a commit that names the image's digest, which is known only once the image is built.
# After a failure, "Re-run failed jobs" goes on with the same binaries.
name: Release
on: workflow_dispatch

permissions:
  contents: read

concurrency: release

defaults:
  run:
    shell: bash

jobs:
  check:
    runs-on: ubuntu-24.04
    outputs:
      tag: ${{ steps.version.outputs.tag }}
    steps:
      - uses: actions/checkout@d23441a48e516b6c34aea4fa41551a30e30af803 # v6.1.0
        with:
          fetch-depth: 0 # Brings the tags.
          persist-credentials: false
      - name: Check that the owner is filled in
        run: |
          if git grep -nE '(^|[^[:alnum:]-])org/eval-action' -- ':!docs/development.md' ':!.github/workflows/release.yml'; then
            echo "::error::Replace org with the repository's owner in the lines above"
            exit 1
          fi
      - name: Check that the version is new
        id: version
        run: |
          tag="v$(cargo metadata --no-deps --format-version 1 | jq -r '.packages[0].version')"
          if git show-ref --verify --quiet "refs/tags/$tag"; then
            echo "::error::$tag exists. Raise the version in Cargo.toml, or re-run the failed jobs of the run that made it"
            exit 1
          fi
          echo "tag=$tag" >> "$GITHUB_OUTPUT"

  wheel:
    needs: check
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
    needs: check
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

  # Pushing the tag cannot be repeated, so it is the last thing that this job does.
  tag:
    needs: [check, wheel, image]
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: write # Pushes the tag.
      packages: write # Pushes the two-architecture image.
    env:
      GH_TOKEN: ${{ github.token }}
      TAG: ${{ needs.check.outputs.tag }}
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
          image="ghcr.io/${GITHUB_REPOSITORY,,}"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          docker buildx imagetools create --tag "$image:$TAG" "$image:$GITHUB_SHA-amd64" "$image:$GITHUB_SHA-arm64"
          digest=$(docker buildx imagetools inspect "$image:$TAG" --format '{{json .Manifest}}' | jq -r .digest)
          release/pin.sh "$image@$digest" "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$TAG" dist

          git add action.yml native/release.json
          git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' commit -m "Release $TAG"
          gh auth setup-git
          git push origin "HEAD:refs/tags/$TAG"

  # Every step here can be repeated.
  publish:
    needs: [check, tag]
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: write # Makes the release and moves the major tag.
      id-token: write # Publishes the wheels without a stored password.
    env:
      GH_TOKEN: ${{ github.token }}
      TAG: ${{ needs.check.outputs.tag }}
    steps:
      - uses: actions/checkout@d23441a48e516b6c34aea4fa41551a30e30af803 # v6.1.0
        with:
          ref: refs/tags/${{ needs.check.outputs.tag }}
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: dist-*
          merge-multiple: true
          path: dist
      - name: Publish the binaries
        env:
          IS_PRERELEASE: ${{ contains(needs.check.outputs.tag, '-') }}
        run: |
          gh release view "$TAG" || gh release create "$TAG" --draft --verify-tag --notes-file CHANGELOG.md
          is_draft=$(gh release view "$TAG" --json isDraft --jq .isDraft)
          if [ "$is_draft" = true ]; then
            gh release upload "$TAG" --clobber dist/* NOTICE
            gh release edit "$TAG" --draft=false --prerelease="$IS_PRERELEASE"
          fi
      # After the release, so that @v1 never names a binary that cannot be downloaded yet.
      - name: Move the major tag, unless this is a pre-release
        if: ${{ !contains(needs.check.outputs.tag, '-') }}
        run: |
          gh auth setup-git
          git push --force origin "HEAD:refs/tags/${TAG%%.*}"
      - run: pipx run twine upload --skip-existing dist/*.whl
