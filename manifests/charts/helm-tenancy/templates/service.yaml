{{- /* Generated from manifests/base/service.yaml by `make generate`. Do not edit. */}}
apiVersion: v1
kind: Service
metadata:
  name: helm-tenancy
  namespace: {{ quote .Release.Namespace }}
spec:
  {{- if not (include "helm-tenancy.apart" .) }}
  publishNotReadyAddresses: true
  {{- end }}
  selector:
    app.kubernetes.io/name: helm-tenancy
    helm-tenancy.dev/webhook: "true"
  ports:
    - name: https
      port: 8443
      targetPort: https
