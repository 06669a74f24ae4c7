# What the reconciler needs to install charts. Everything a chart does is done as a tenant's deployer.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: helm-tenancy-releases
rules:
  - apiGroups: [""]
    resources: [serviceaccounts]
    resourceNames: [helm-tenancy-deployer]
    verbs: [impersonate]
  # To tell the admission policies which release a call is for.
  - apiGroups: [authentication.k8s.io]
    resources: [userextras/helm-tenancy.dev/release]
    verbs: [impersonate]
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [create]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    verbs: [create]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    resourceNames: [helm-tenancy-deployer]
    verbs: [get, delete]
  # Add the policy's deployerRole here if it is another.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [edit]
    verbs: [bind]
  # To tell whether a Pending claim only waits for its first pod.
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: helm-tenancy-releases
  namespace: helm-tenancy
rules:
  # For the repository credentials that the policy pins.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
  # Each reconciler acts with a token that is bound to one of these Secrets, so that another can cut it off.
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    resourceNames: [helm-tenancy]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames:
      - helm-tenancy-fence-0
      - helm-tenancy-fence-1
      - helm-tenancy-fence-2
      - helm-tenancy-fence-3
      - helm-tenancy-fence-4
      - helm-tenancy-fence-5
      - helm-tenancy-fence-6
      - helm-tenancy-fence-7
      - helm-tenancy-fence-8
      - helm-tenancy-fence-9
      - helm-tenancy-fence-10
      - helm-tenancy-fence-11
      - helm-tenancy-fence-12
      - helm-tenancy-fence-13
      - helm-tenancy-fence-14
      - helm-tenancy-fence-15
    verbs: [delete]
