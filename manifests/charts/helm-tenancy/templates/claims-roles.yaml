{{- /* Generated from manifests/base/claims-roles.yaml by `make generate`. Do not edit. */}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: helm-tenancy-claims
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: { helm-tenancy.dev/aggregate-to-claims: "true" }
    - matchLabels: { helm-tenancy.dev/aggregate-to-governed: "true" }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: helm-tenancy-claims-base
  labels:
    helm-tenancy.dev/aggregate-to-claims: "true"
rules:
  - apiGroups: [helm-tenancy.dev]
    resources: [releaseclaims]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [helm-tenancy.dev]
    resources: [tenancypolicies]
    verbs: [get, list, watch]
  - apiGroups: [helm-tenancy.dev]
    resources: [tenancypolicies/status]
    verbs: [patch]
  - apiGroups: [helm.bitnami.com]
    resources: [helmreleases]
    verbs: [get, list, watch, patch]
  - apiGroups: [helm.bitnami.com]
    resources: [helmreleases/status]
    verbs: [patch]
  - apiGroups: [helm.toolkit.fluxcd.io, helm.fluxcd.io]
    resources: [helmreleases]
    verbs: [get, list, watch]
  - apiGroups: [helm.cattle.io]
    resources: [helmcharts]
    verbs: [get, list, watch]
  - apiGroups: [helm.crossplane.io, helm.m.crossplane.io]
    resources: [releases]
    verbs: [get, list, watch]
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [get, list, watch]
  - apiGroups: [helm.k0sproject.io]
    resources: [charts]
    verbs: [get, list, watch]
  - apiGroups: [addons.cluster.x-k8s.io]
    resources: [helmreleaseproxies]
    verbs: [get, list, watch]
  - apiGroups: [fleet.cattle.io]
    resources: [bundles, helmops]
    verbs: [get, list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [helm-tenancy, helm-tenancy-governed]
    verbs: [list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [helm-tenancy-governed]
    verbs: [patch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [helm-tenancy.dev]
    resources: [releasesummaries, refusallogs]
    verbs: [get, list, watch]
  - apiGroups: [openreports.io, wgpolicyk8s.io]
    resources: [reports, policyreports]
    resourceNames: [helm-tenancy]
    verbs: [list, watch, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: helm-tenancy-claims
  namespace: {{ quote .Release.Namespace }}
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
