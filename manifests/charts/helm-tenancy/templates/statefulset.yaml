{{- $shared := include "helm-tenancy.shared" . }}
{{- $replicas := .Values.reconciler.replicas | int }}
{{- $args := include "helm-tenancy.installs" . | empty | ternary (list "reconcile" "--engine=none") (list "reconcile") }}
{{- $labels := dict "app.kubernetes.io/component" "reconciler" }}
{{- if $shared }}
{{- $_ := set $labels "helm-tenancy.dev/webhook" "true" }}
{{- end }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: helm-tenancy
  namespace: {{ quote .Release.Namespace }}
  labels:
    app.kubernetes.io/name: helm-tenancy
    {{- if $shared }}
    helm-tenancy.dev/webhook: "true"
    {{- end }}
spec:
  replicas: {{ $replicas }}
  podManagementPolicy: Parallel
  serviceName: helm-tenancy
  selector:
    matchLabels:
      app.kubernetes.io/name: helm-tenancy
      app.kubernetes.io/component: reconciler
  template:
    metadata:
      {{- include "helm-tenancy.podMetadata" (dict "root" . "labels" $labels) | nindent 6 }}
    spec:
      serviceAccountName: helm-tenancy
      terminationGracePeriodSeconds: {{ .Values.reconciler.terminationGracePeriodSeconds | int }}
      {{- if gt $replicas 1 }}
      {{- include "helm-tenancy.spread" "reconciler" | nindent 6 }}
      {{- end }}
      {{- include "helm-tenancy.pod" . | nindent 6 }}
      containers:
        {{- if $shared }}
        {{- include "helm-tenancy.webhook" (dict "root" . "env" (list (dict "name" "SIDECAR_HEALTH_PORT" "value" "8081"))) | nindent 8 }}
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
            {{- range .Values.reconciler.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        {{- if $shared }}
        {{- include "helm-tenancy.webhookVolumes" . | nindent 8 }}
        {{- end }}
        - name: work
          emptyDir: { medium: Memory, sizeLimit: 256Mi }
        {{- range .Values.reconciler.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
