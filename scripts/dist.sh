#!/usr/bin/env bash
# dist.sh FOLDER [IMAGE]: builds what a release publishes. IMAGE is the repository that the install files pull from.
set -euo pipefail
out=$(realpath -m "$1")
image=${2:-helm-tenancy}
cd "$(dirname "$0")/.."
version=$(node -p 'require("./package.json").version')
kubectl=.tools/cluster/bin/kubectl
helm=.tools/helm4/bin/helm
mkdir -p "$out/charts"

# The caller has built dist/ already.
npm pack --ignore-scripts --loglevel=error --pack-destination="$out" >/dev/null
# In a folder of their own, because the chart's archive has the same name as the package's.
"$helm" package manifests/charts/helm-tenancy manifests/charts/helm-tenancy-crds --destination "$out/charts" >/dev/null
for route in crds default ha guard guard-no-crd tiller; do
  "$kubectl" kustomize "manifests/$route" | sed "s|image: helm-tenancy:|image: $image:|" >"$out/helm-tenancy-$version-$route.yaml"
done

cd "$out"
sha256sum -- *.tgz charts/*.tgz *.yaml >SHA256SUMS
cut -d' ' -f3 SHA256SUMS
