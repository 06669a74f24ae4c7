{{- if and .Values.webhook.hostNetwork (not (include "helm-tenancy.apart" .)) }}
{{- fail "webhook.hostNetwork cannot go with webhook.placement=shared: tenants' downloads would start from the node's network." }}
{{- end }}
