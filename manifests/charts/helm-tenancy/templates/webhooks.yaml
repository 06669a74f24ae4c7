{{- /* Generated from manifests/base/webhooks.yaml by `make generate`. Do not edit. */}}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: helm-tenancy
  annotations:
    {{- if eq .Values.certificates.source "cert-manager" }}
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/helm-tenancy-serving
    {{- end }}
    admissions.enforcer/disabled: "true"
webhooks:
  - name: defaults.helm-tenancy.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service: { namespace: {{ quote .Release.Namespace }}, name: helm-tenancy, port: 8443, path: /mutate }
    failurePolicy: Fail
    sideEffects: None
    timeoutSeconds: 15
    rules:
      - apiGroups: [helm.bitnami.com]
        apiVersions: [v1]
        resources: [helmreleases]
        operations: [CREATE, UPDATE]
    matchConditions:
      - name: not-finishing-a-delete
        expression: >-
          request.operation == 'CREATE' || !has(oldObject.metadata.deletionTimestamp) ||
          object.?spec != oldObject.?spec ||
          object.metadata.?annotations[?'helm-tenancy.dev/changed-by'] !=
          oldObject.metadata.?annotations[?'helm-tenancy.dev/changed-by']
    reinvocationPolicy: IfNeeded
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: helm-tenancy
  annotations:
    {{- if eq .Values.certificates.source "cert-manager" }}
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/helm-tenancy-serving
    {{- end }}
    admissions.enforcer/disabled: "true"
webhooks:
  - name: claims.helm-tenancy.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service: { namespace: {{ quote .Release.Namespace }}, name: helm-tenancy, port: 8443, path: /validate }
    failurePolicy: Fail
    sideEffects: NoneOnDryRun
    timeoutSeconds: 15
    rules:
      - apiGroups: [helm.bitnami.com]
        apiVersions: [v1]
        resources: [helmreleases]
        operations: [CREATE, UPDATE]
    matchConditions:
      - name: not-finishing-a-delete
        expression: >-
          request.operation == 'CREATE' || !has(oldObject.metadata.deletionTimestamp) ||
          object.?spec != oldObject.?spec
  - name: policy.helm-tenancy.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service: { namespace: {{ quote .Release.Namespace }}, name: helm-tenancy, port: 8443, path: /validate }
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 5
    rules:
      - apiGroups: [helm-tenancy.dev]
        apiVersions: [v1alpha1]
        resources: [tenancypolicies]
        operations: [CREATE, UPDATE]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: helm-tenancy-governed
  annotations:
    admissions.enforcer/disabled: "true"
