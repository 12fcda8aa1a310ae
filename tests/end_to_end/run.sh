#!/usr/bin/env bash
# The action from end to end, on real parts: podman builds the Dockerfile, act runs the README's workflow,
# and Gitea takes the comment. It needs root on Debian or Ubuntu, and micromamba or conda.
set -euo pipefail
cd "$(dirname "$0")/../.."
export RIG=${RIG:-/var/tmp/eval-action-rig}
export CONTAINERS_STORAGE_CONF=$RIG/storage.conf CONTAINERS_CONF=$RIG/containers.conf
mkdir -p "$RIG/cargo" "$RIG/target"

if ! hash podman runc mmdebstrap jq ip curl 2>/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends podman buildah runc mmdebstrap jq iproute2 curl
fi
[ -x "$RIG/tools/bin/act" ] ||
  "$(command -v micromamba || command -v conda)" create -qy -p "$RIG/tools" -c conda-forge act=0.2.87 gitea=1.25.5

cat > "$CONTAINERS_STORAGE_CONF" <<END
[storage]
driver = "overlay"
graphroot = "$RIG/containers"
runroot = "$RIG/run"
END
# These settings also work inside a sandbox, where podman's defaults do not.
cat > "$CONTAINERS_CONF" <<END
[containers]
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
END

# Debian and this machine's toolchain stand in for the Dockerfile's base image, so that no registry is needed.
base=$(sed -n 's/^FROM \(.*\) AS build$/\1/p' Dockerfile)
if ! podman image exists "$base"; then
  rm -rf "$RIG/base"
  mmdebstrap --quiet --variant=essential --include=ca-certificates,gcc,libc6-dev bookworm "$RIG/base"
  sysroot=$(rustc --print sysroot)
  cp -a "$sysroot/bin" "$sysroot/lib" "$RIG/base/usr/local/"
  tar -C "$RIG/base" --exclude='./dev/*' -c . | podman import -q -c 'ENV PATH=/usr/local/bin:/usr/bin:/bin' - "$base"
  rm -rf "$RIG/base"
fi
cargo vendor --locked "$RIG/vendor" > "$RIG/cargo/config.toml" 2> "$RIG/vendor.log" || { cat "$RIG/vendor.log" >&2; exit 1; }
# Dependencies stay built between runs. Our own crate must not, as cargo trusts the files' dates.
rm -rf "$RIG"/target/*/release/.fingerprint/eval-action-*
podman build -q --pull=never --network host -t localhost/eval-action:test \
  -v "$RIG/vendor:$RIG/vendor" -v "$RIG/cargo:/.cargo" -v "$RIG/target:/src/target" .

size=$(podman image inspect --format '{{.Size}}' localhost/eval-action:test)
echo "The image has $size bytes."
[ "$size" -lt 30000000 ]

# In namespaces of its own, the test reaches nothing but loopback and leaves no process behind.
cargo test --locked --test end_to_end --no-run
unshare --net --pid --fork --kill-child --mount-proc \
  sh -c 'ip link set lo up && cargo test --locked --offline --test end_to_end -- --ignored --nocapture'
