# What every install needs, apart from its pods and their bindings.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../crds
  - namespace.yaml
  - tenant-roles.yaml
  - webhook-roles.yaml
  - guard-roles.yaml
  - claims-roles.yaml
  - flow-control.yaml
  - service.yaml
  - webhooks.yaml
