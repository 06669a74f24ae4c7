apiVersion: v1
kind: ServiceAccount
metadata:
  name: helm-tenancy
  namespace: helm-tenancy
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: helm-tenancy-webhook
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: helm-tenancy-webhook }
subjects:
  - { kind: ServiceAccount, namespace: helm-tenancy, name: helm-tenancy }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: helm-tenancy-webhook
  namespace: helm-tenancy
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: helm-tenancy-webhook }
subjects:
  - { kind: ServiceAccount, namespace: helm-tenancy, name: helm-tenancy }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: helm-tenancy-claims
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: helm-tenancy-claims }
subjects:
  - { kind: ServiceAccount, namespace: helm-tenancy, name: helm-tenancy }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: helm-tenancy-claims
  namespace: helm-tenancy
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: helm-tenancy-claims }
subjects:
  - { kind: ServiceAccount, namespace: helm-tenancy, name: helm-tenancy }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: helm-tenancy-releases
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: helm-tenancy-releases }
subjects:
  - { kind: ServiceAccount, namespace: helm-tenancy, name: helm-tenancy }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: helm-tenancy-releases
  namespace: helm-tenancy
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: helm-tenancy-releases }
subjects:
  - { kind: ServiceAccount, namespace: helm-tenancy, name: helm-tenancy }
