#!/usr/bin/env bash
# Builds this machine's wheel, and puts its binary beside it under the name that the native action asks for.
# Usage: wheel.sh FOLDER [MATURIN_OPTION...]
set -euo pipefail
folder=$1
shift

maturin build --release --locked --out "$folder" "$@"
unpacked=$(mktemp -d)
python -m zipfile --extract "$folder"/*.whl "$unpacked"
# shellcheck disable=SC2016 # The template is JavaScript's.
name=$(node --print '`eval-action-${process.platform}-${process.arch}${process.platform === "win32" ? ".exe" : ""}`')
install -m 755 "$unpacked"/*.data/scripts/eval-action* "$folder/$name"
"$folder/$name" --version
