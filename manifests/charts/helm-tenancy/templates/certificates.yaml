{{- /* Generated from certs/cert-manager/certificates.yaml by `make generate`. Do not edit. */}}
{{- if eq .Values.certificates.source "cert-manager" }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: helm-tenancy-self-signed
  namespace: {{ quote .Release.Namespace }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: helm-tenancy-ca
  namespace: {{ quote .Release.Namespace }}
spec:
  isCA: true
  commonName: helm-tenancy-ca
  secretName: helm-tenancy-ca
  duration: 87600h
  privateKey: { algorithm: ECDSA, size: 256, rotationPolicy: Never }
  issuerRef: { kind: Issuer, name: helm-tenancy-self-signed }
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: helm-tenancy-ca
  namespace: {{ quote .Release.Namespace }}
spec:
  ca: { secretName: helm-tenancy-ca }
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: helm-tenancy-serving
  namespace: {{ quote .Release.Namespace }}
spec:
  secretName: helm-tenancy-serving
  dnsNames: ["helm-tenancy.{{ .Release.Namespace }}.svc"]
  privateKey: { algorithm: ECDSA, size: 256 }
  issuerRef: { kind: Issuer, name: helm-tenancy-ca }
{{- end }}
