{{- /* Generated from manifests/base/webhook-roles.yaml by `make generate`. Do not edit. */}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: helm-tenancy-webhook
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: { helm-tenancy.dev/aggregate-to-webhook: "true" }
    - matchLabels: { helm-tenancy.dev/aggregate-to-governed: "true" }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: helm-tenancy-webhook-base
  labels:
    helm-tenancy.dev/aggregate-to-webhook: "true"
rules:
  - apiGroups: [helm-tenancy.dev]
    resources: [releaseclaims, refusallogs]
    verbs: [get, create, update]
  - apiGroups: [helm-tenancy.dev]
    resources: [tenancypolicies]
    verbs: [get, list, watch]
  - apiGroups: [helm.bitnami.com]
    resources: [helmreleases]
    verbs: [get]
  - apiGroups: [helm.toolkit.fluxcd.io, helm.fluxcd.io]
    resources: [helmreleases]
    verbs: [get]
  - apiGroups: [helm.cattle.io]
    resources: [helmcharts]
    verbs: [get]
  - apiGroups: [helm.crossplane.io, helm.m.crossplane.io]
    resources: [releases]
    verbs: [get]
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [get]
  - apiGroups: [helm.k0sproject.io]
    resources: [charts]
    verbs: [get]
  - apiGroups: [addons.cluster.x-k8s.io]
    resources: [helmreleaseproxies]
    verbs: [get]
  - apiGroups: [fleet.cattle.io]
    resources: [bundles, helmops]
    verbs: [get]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [helm-tenancy, helm-tenancy-governed]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: helm-tenancy-webhook
  namespace: {{ quote .Release.Namespace }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [helm-tenancy-tls]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [helm-tenancy-sync]
    verbs: [list, watch]
