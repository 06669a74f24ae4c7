apiVersion: v1
kind: Namespace
metadata:
  name: helm-tenancy
  labels:
    pod-security.kubernetes.io/enforce: restricted
