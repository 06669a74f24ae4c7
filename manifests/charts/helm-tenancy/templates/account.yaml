apiVersion: v1
kind: ServiceAccount
metadata:
  name: helm-tenancy
  namespace: {{ quote .Release.Namespace }}
{{- $accounts := dict "claims" "helm-tenancy" "webhook" (include "helm-tenancy.apart" . | empty | ternary "helm-tenancy" "helm-tenancy-webhook") }}
{{- if eq .Values.reconciler.engine "helm" }}
{{- $_ := set $accounts "releases" "helm-tenancy" }}
{{- end }}
{{- range $role, $account := $accounts }}
{{- range $kind := list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: helm-tenancy-{{ $role }}
  {{- if eq $kind "Role" }}
  namespace: {{ quote $.Release.Namespace }}
  {{- end }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: helm-tenancy-{{ $role }} }
subjects:
  - { kind: ServiceAccount, namespace: {{ quote $.Release.Namespace }}, name: {{ $account }} }
{{- end }}
{{- end }}
