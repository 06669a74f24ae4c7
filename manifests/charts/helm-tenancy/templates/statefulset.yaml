{{- $apart := include "helm-tenancy.apart" . }}
{{- $args := ternary (list "reconcile") (list "reconcile" "--engine=none") (eq .Values.reconciler.engine "helm") }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: helm-tenancy
  namespace: {{ quote .Release.Namespace }}
  labels:
    app.kubernetes.io/name: helm-tenancy
    {{- if not $apart }}
    helm-tenancy.dev/webhook: "true"
    {{- end }}
spec:
  replicas: 1
  serviceName: helm-tenancy
  selector:
    matchLabels:
      app.kubernetes.io/name: helm-tenancy
      app.kubernetes.io/component: reconciler
  template:
    metadata:
      labels:
        app.kubernetes.io/name: helm-tenancy
        app.kubernetes.io/component: reconciler
        {{- if not $apart }}
        helm-tenancy.dev/webhook: "true"
        {{- end }}
    spec:
      serviceAccountName: helm-tenancy
      terminationGracePeriodSeconds: 120
      {{- include "helm-tenancy.pod" . | nindent 6 }}
      containers:
        {{- if not $apart }}
        {{- include "helm-tenancy.webhook" . | nindent 8 }}
        {{- end }}
        - name: reconciler
          args: {{ concat $args .Values.reconciler.extraArgs | toJson }}
          ports:
            - { name: sidecar-health, containerPort: 8081 }
          readinessProbe:
            httpGet: { path: /readyz, port: sidecar-health }
          {{- include "helm-tenancy.container" (dict "root" . "values" .Values.reconciler "port" "sidecar-health") | nindent 10 }}
          volumeMounts:
            - { name: work, mountPath: /tmp }
      volumes:
        {{- if not $apart }}
        {{- include "helm-tenancy.webhookVolumes" . | nindent 8 }}
        {{- end }}
        - name: work
          emptyDir: { medium: Memory, sizeLimit: 512Mi }
