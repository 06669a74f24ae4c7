#!/usr/bin/env bash
# Installs the pinned programs the lab needs from conda-forge into .tools/, once.
set -euo pipefail
cd "$(dirname "$0")/.."

kubernetes="${KUBERNETES_VERSION:-1.34.3}"

find_installer() {
  for candidate in micromamba mamba conda; do
    if command -v "$candidate" >/dev/null; then
      echo "$candidate"
      return
    fi
  done
  echo "helm-tenancy's lab gets Node, etcd, Kubernetes and Helm from conda-forge, and needs micromamba," >&2
  echo "mamba or conda on PATH for that. None was found: install one of them and run this again." >&2
  return 1
}

# The stamp is written last, so an interrupted install or a changed pin is redone.
install() {
  local prefix="$PWD/.tools/$1" installer
  shift
  [ "$(cat "$prefix/.pins" 2>/dev/null)" = "$*" ] && return
  installer=$(find_installer)
  echo "Installing $*"
  rm -rf "$prefix"
  "$installer" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >/dev/null
  echo "$*" >"$prefix/.pins"
}

install node nodejs=24.16.0
install cluster "kubernetes-server=$kubernetes" "kubernetes-client=$kubernetes" etcd=3.4.16
install helm4 kubernetes-helm=4.2.0
install helm3 kubernetes-helm=3.19.0
install jq jq=1.7.1
# Other people's ways of running Helm, which the guards must leave alone.
install helm-users helmfile=1.5.2 opentofu=1.11.5 terraform-provider-helm=3.1.2
