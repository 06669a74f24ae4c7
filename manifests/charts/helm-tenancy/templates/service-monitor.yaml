{{- if (.Values.serviceMonitor).enabled }}
apiVersion: v1
kind: Service
metadata:
  name: helm-tenancy-metrics
  namespace: {{ quote .Release.Namespace }}
  labels:
    app.kubernetes.io/name: helm-tenancy
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: helm-tenancy
  ports:
    - { name: webhook, port: 8080, targetPort: webhook-health }
    - { name: reconciler, port: 8081, targetPort: sidecar-health }
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: helm-tenancy
  namespace: {{ quote .Release.Namespace }}
  {{- with .Values.serviceMonitor.labels }}
  labels: {{ toJson . }}
  {{- end }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: helm-tenancy
      app.kubernetes.io/component: metrics
  # Or Prometheus would rename our label `namespace`, and put this release's namespace in its place.
  endpoints:
    - { port: webhook, honorLabels: true }
    - { port: reconciler, honorLabels: true }
{{- end }}
