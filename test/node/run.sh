#!/usr/bin/env bash
# run.sh [NAME...]: builds the image, and runs each test file of this folder, or those named, on a node of its own.
set -euo pipefail
cd "$(dirname "$0")/../.."
export PATH=$PWD/.tools/node/bin:$PATH:/usr/sbin:/sbin
# The releases that the upgrade tests start from.
releases=(b626272 1b332bd)

missing=()
[ "$(id -u)" = 0 ] || missing+=("root")
[ -d /sys/fs/cgroup/memory ] || missing+=("cgroup v1 (boot with systemd.unified_cgroup_hierarchy=0)")
[ -d /proc/sys/net/bridge ] || missing+=("the kernel module br_netfilter")
for previous in "${releases[@]}"; do
  git cat-file -e "$previous^{commit}" 2>/dev/null || missing+=("the commit $previous (git fetch --unshallow)")
done
for need in containerd runc iptables conntrack ip:iproute2 buildah debootstrap /bin/busybox:busybox-static \
  /usr/lib/cni/bridge:containernetworking-plugins; do
  command -v "${need%:*}" >/dev/null || missing+=("the Debian package ${need#*:}")
done
if [ ${#missing[@]} -gt 0 ]; then
  echo "make test-node cannot run here. It needs:" >&2
  printf '  %s\n' "${missing[@]}" >&2
  exit 1
fi

work=$(mktemp -d /tmp/helm-tenancy-node-XXXX)
failed=()
finish() {
  local status=$?
  for node in "$work"/*/cgroup; do [ ! -e "$node" ] || test/node/down.sh "$(dirname "$node")"; done
  rm -rf "$work"/*.tar "$work/previous"
  if [ $status = 0 ]; then rm -rf "$work"; else echo "The logs are in $work." >&2; fi
}
trap finish EXIT

names=("$@")
[ $# -gt 0 ] || mapfile -t names < <(basename -s .test.ts test/node/*.test.ts)
echo "Building the image"
test/node/image.sh . "$(node -p 'require("./package.json").version')" "$work/image.tar" >"$work/image.log" 2>&1

for name in "${names[@]}"; do
  node=$work/$name
  test/node/up.sh "$node" .tools "$([ "$name" = ipv6 ] && echo ipv6 || echo ipv4)"
  "$node/load" "$work/image.tar" >/dev/null
  if [ "$name" = upgrade ]; then
    for previous in "${releases[@]}"; do
      echo "Building the image of $previous"
      mkdir -p "$work/previous/$previous"
      git archive "$previous" | tar -x -C "$work/previous/$previous"
      test/node/image.sh "$work/previous/$previous" "previous-$previous" "$work/$previous.tar" >"$work/$previous.log" 2>&1
      "$node/load" "$work/$previous.tar" >/dev/null
    done
  fi
  PREVIOUS_RELEASES=$work/previous "$node/enter" node_modules/.bin/vitest run --config test/node/vitest.config.ts \
    "test/node/$name.test.ts" || failed+=("$name")
  test/node/down.sh "$node"
done
[ ${#failed[@]} = 0 ] || { echo "Failed: ${failed[*]}" >&2; exit 1; }
