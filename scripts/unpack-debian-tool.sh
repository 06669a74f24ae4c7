#!/usr/bin/env bash
# Unpacks one program of a Debian package into .tools/debian/bin, without root: PACKAGE PROGRAM.
set -euo pipefail
bin="$(cd "$(dirname "$0")/.." && pwd)/.tools/debian/bin"
[ -x "$bin/$2" ] && exit

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$bin" "$scratch"/{lists,cache/archives}/partial
cd "$scratch"
# Package lists of our own, because the system's may be missing and only root can fetch them.
apt=(apt-get -qq -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch/cache" -o APT::Sandbox::User="$(id -un)")
"${apt[@]}" update || true
"${apt[@]}" download "$1"
dpkg -x ./*.deb root
mv "root/usr/bin/$2" "$bin/"
