# Tiller cannot impersonate, so it needs every right that any deployer may be given. Only its container gets this
# account's token; the webhook and the reconciler keep the pod's.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tiller
  namespace: helm-tenancy
---
apiVersion: v1
kind: Secret
metadata:
  name: tiller-token
  namespace: helm-tenancy
  annotations:
    kubernetes.io/service-account.name: tiller
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: helm-tenancy-tiller
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin }
subjects:
  - { kind: ServiceAccount, namespace: helm-tenancy, name: tiller }
