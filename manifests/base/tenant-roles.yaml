# No write to helmreleases/status: the reconciler trusts what it recorded there.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: helm-tenancy-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [helm.bitnami.com]
    resources: [helmreleases]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [helm-tenancy.dev]
    resources: [refusallogs]
    verbs: [get, list, watch]
  - apiGroups: [openreports.io, wgpolicyk8s.io]
    resources: [reports, policyreports]
    resourceNames: [helm-tenancy]
    verbs: [get]
