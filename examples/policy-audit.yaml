# Records who holds each name, and logs what would be refused.
apiVersion: helm-tenancy.dev/v1alpha1
kind: TenancyPolicy
metadata:
  name: default
spec:
  mode: Audit
