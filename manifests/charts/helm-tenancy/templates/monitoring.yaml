{{- if (.Values.prometheusRule).enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: helm-tenancy
  namespace: {{ quote .Release.Namespace }}
  {{- with .Values.prometheusRule.labels }}
  labels: {{ toJson . }}
  {{- end }}
spec: {{ .Files.Get "files/alerts.yaml" | fromYaml | toJson }}
{{- end }}
{{- if (.Values.dashboard).enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: helm-tenancy-dashboard
  namespace: {{ quote .Release.Namespace }}
  {{- with .Values.dashboard.labels }}
  labels: {{ toJson . }}
  {{- end }}
data:
  helm-tenancy.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
