# Generated from src/api by `make generate`. Do not edit.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - helmreleases.yaml
  - releaseclaims.yaml
  - releasesummaries.yaml
  - refusallogs.yaml
  - tenancypolicies.yaml
