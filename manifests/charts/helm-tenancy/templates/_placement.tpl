{{/*
Where the webhook runs: "shared" in the reconciler's pod, "apart" in a Deployment, or "both". A move in one step leaves a
moment when neither answers. So by default a running webhook is taken away only once the Deployment serves, and a
Deployment stays when it is scaled down to one.
*/}}
{{- define "helm-tenancy.placement" -}}
{{- $webhook := .Values.webhook -}}
{{- $deployment := lookup "apps/v1" "Deployment" .Release.Namespace "helm-tenancy-webhook" -}}
{{- if ne $webhook.placement "auto" -}}
  {{- $webhook.placement -}}
{{- else if not (or (gt (int $webhook.replicas) 1) (gt (int .Values.reconciler.replicas) 1) $webhook.hostNetwork $deployment) -}}
  shared
{{- else if and (include "helm-tenancy.sharedNow" .) (not (dig "status" "availableReplicas" 0 $deployment)) -}}
  both
{{- else -}}
  apart
{{- end -}}
{{- end }}

{{/* Each of these is empty for no. */}}
{{- define "helm-tenancy.apart" -}}
{{ if ne (include "helm-tenancy.placement" .) "shared" }}true{{ end }}
{{- end }}

{{- define "helm-tenancy.shared" -}}
{{ if ne (include "helm-tenancy.placement" .) "apart" }}true{{ end }}
{{- end }}

{{- define "helm-tenancy.sharedNow" -}}
{{ lookup "apps/v1" "StatefulSet" .Release.Namespace "helm-tenancy" | dig "metadata" "labels" "helm-tenancy.dev/webhook" "" }}
{{- end }}

{{/* Without the HelmRelease CRD there is nothing to install. */}}
{{- define "helm-tenancy.installs" -}}
{{ if and (eq .Values.reconciler.engine "helm") (dig "helmRelease" true .Values.crds) }}true{{ end }}
{{- end }}
