# A CA of its own, so that renewing the serving certificate leaves the caBundle as it is.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: helm-tenancy-self-signed
  namespace: helm-tenancy
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: helm-tenancy-ca
  namespace: helm-tenancy
spec:
  isCA: true
  commonName: helm-tenancy-ca
  secretName: helm-tenancy-ca
  duration: 87600h
  # With the same key, a renewed CA still vouches for the certificates it has signed.
  privateKey: { algorithm: ECDSA, size: 256, rotationPolicy: Never }
  issuerRef: { kind: Issuer, name: helm-tenancy-self-signed }
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: helm-tenancy-ca
  namespace: helm-tenancy
spec:
  ca: { secretName: helm-tenancy-ca }
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: helm-tenancy-serving
  namespace: helm-tenancy
spec:
  secretName: helm-tenancy-serving
  dnsNames: [helm-tenancy.helm-tenancy.svc]
  privateKey: { algorithm: ECDSA, size: 256 }
  issuerRef: { kind: Issuer, name: helm-tenancy-ca }
