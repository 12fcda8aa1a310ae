#!/usr/bin/env bash
# Makes the action in the current folder run a published image and published binaries.
# Usage: pin.sh IMAGE DOWNLOAD_URL FOLDER_OF_BINARIES
set -euo pipefail
image=$1 url=$2 binaries=$3

sed -i -e '/# A release replaces/d' -e "s|^  image: Dockerfile$|  image: docker://$image|" action.yml
grep -qF "docker://$image" action.yml

(cd "$binaries" && sha256sum eval-action-*) |
  jq --raw-input --null-input --arg url "$url" \
    '{url: $url, sha256: [inputs | split("  ") | {(.[1]): .[0]}] | add}' > native/release.json
