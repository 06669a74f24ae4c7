{{/* Takes the chart's context and the pod's own labels, which selectors rely on and so always win. */}}
{{- define "helm-tenancy.podMetadata" -}}
labels: {{ merge (dict "app.kubernetes.io/name" "helm-tenancy") .labels (.root.Values.podLabels | default dict) | toJson }}
{{- with .root.Values.podAnnotations }}
annotations: {{ toJson . }}
{{- end }}
{{- end }}

{{- define "helm-tenancy.pod" -}}
securityContext:
  runAsNonRoot: true
  {{- /* OpenShift assigns each namespace its user ids, and refuses a pod that asks for another. */}}
  {{- if not (.Capabilities.APIVersions.Has "security.openshift.io/v1") }}
  runAsUser: 65532
  runAsGroup: 65532
  {{- end }}
  seccompProfile: { type: RuntimeDefault }
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $field := list "affinity" "nodeSelector" "tolerations" "priorityClassName" }}
{{- with get $.Values $field }}
{{ $field }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{/* Takes the chart's context, the container's values, the name of its health port, and any variables of its own. */}}
{{- define "helm-tenancy.container" -}}
image: {{ printf "%s:%s" .root.Values.image.repository (.root.Values.image.tag | default .root.Chart.AppVersion) | quote }}
{{- $node := empty .values.nodeOptions | ternary list (list (dict "name" "NODE_OPTIONS" "value" .values.nodeOptions)) }}
{{- with concat $node (.env | default list) (.values.extraEnv | default list) }}
env: {{ toJson . }}
{{- end }}
livenessProbe:
  httpGet: { path: /healthz, port: {{ .port }} }
  timeoutSeconds: 5
  failureThreshold: 6
resources: {{ toJson .values.resources }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end }}

{{/* Takes the chart's context, and any variables that this copy of the container needs. */}}
{{- define "helm-tenancy.webhook" -}}
{{- $webhook := .root.Values.webhook -}}
{{- $certificates := .root.Values.certificates -}}
{{- $port := $webhook.port | int -}}
{{- $healthPort := $webhook.healthPort | int -}}
{{- $args := list "webhook" -}}
{{- $mounts := list -}}
{{- if ne $certificates.source "self" -}}
  {{- $args = append $args "--tls-dir=/tls" -}}
  {{- $mounts = append $mounts (dict "name" "tls" "mountPath" "/tls" "readOnly" true) -}}
{{- end -}}
{{- if eq $certificates.source "cert-manager" -}}
  {{- $args = append $args "--no-inject-ca" -}}
{{- end -}}
{{- if $certificates.clientCA -}}
  {{- $args = append $args "--client-ca=/client-ca/ca.crt" -}}
  {{- $mounts = append $mounts (dict "name" "client-ca" "mountPath" "/client-ca" "readOnly" true) -}}
{{- end -}}
{{- if ne $port 8443 -}}
  {{- $args = append $args (printf "--port=%d" $port) -}}
{{- end -}}
{{- if ne $healthPort 8080 -}}
  {{- $args = append $args (printf "--health-port=%d" $healthPort) -}}
{{- end -}}
- name: webhook
  args: {{ concat $args $webhook.extraArgs | toJson }}
  ports:
    - { name: https, containerPort: {{ $port }} }
    - { name: webhook-health, containerPort: {{ $healthPort }} }
  readinessProbe:
    httpGet: { path: /readyz, port: webhook-health }
    periodSeconds: 2
  {{- include "helm-tenancy.container" (dict "root" .root "values" $webhook "port" "webhook-health" "env" .env) | nindent 2 }}
  {{- with $mounts }}
  volumeMounts: {{ toJson . }}
  {{- end }}
{{- end }}

{{- define "helm-tenancy.webhookVolumes" -}}
{{- if ne .Values.certificates.source "self" }}
- name: tls
  secret: { secretName: helm-tenancy-serving }
{{- end }}
{{- with .Values.certificates.clientCA }}
- name: client-ca
  configMap: { name: {{ quote . }} }
{{- end }}
{{- end }}

{{/* Puts a component's pods on different nodes where it can. */}}
{{- define "helm-tenancy.spread" -}}
topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels:
        app.kubernetes.io/component: {{ . }}
{{- end }}
