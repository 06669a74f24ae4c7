{{- /* Generated from manifests/default/network-policy.yaml by `make generate`. Do not edit. */}}
{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: helm-tenancy
  namespace: {{ quote .Release.Namespace }}
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: helm-tenancy
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: {{ .Values.webhook.port }}
      {{- with .Values.networkPolicy.apiServerCIDRs }}
      from:
        {{- range . }}
        - ipBlock: { cidr: {{ quote . }} }
        {{- end }}
      {{- end }}
    - from:
        - namespaceSelector:
            matchLabels:
              helm-tenancy.dev/scrapes-metrics: "true"
      ports:
        - port: {{ .Values.webhook.healthPort }}
        - port: 8081
{{- end }}
