# What the reconciler needs with any engine.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: helm-tenancy-claims
rules:
  - apiGroups: [helm-tenancy.dev]
    resources: [releaseclaims]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [helm-tenancy.dev]
    resources: [tenancypolicies]
    verbs: [list, watch]
  - apiGroups: [helm.bitnami.com]
    resources: [helmreleases]
    verbs: [get, list, watch, patch]
  - apiGroups: [helm.bitnami.com]
    resources: [helmreleases/status]
    verbs: [patch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: helm-tenancy-claims
  namespace: helm-tenancy
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [helm-tenancy-sync]
    verbs: [get, list, watch, update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [helm-tenancy-reconciler]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
