# For the guards: to see which release an object belongs to, and whether it holds data. Never Secrets.
# To have more kinds read, add a role with the same label.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: helm-tenancy-guards
  labels:
    helm-tenancy.dev/aggregate-to-webhook: "true"
rules:
  - apiGroups: [helm-tenancy.dev]
    resources: [releasesummaries]
    verbs: [get, list, watch, create, update, delete]
  # To find the releases whose records we have not seen.
  - apiGroups: [""]
    resources: [configmaps, namespaces, persistentvolumeclaims, persistentvolumes, services]
    verbs: [get, list]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, statefulsets]
    verbs: [list]
  - apiGroups: [batch]
    resources: [cronjobs]
    verbs: [list]
  - apiGroups: [""]
    resources: [endpoints, limitranges, pods, replicationcontrollers, resourcequotas, serviceaccounts]
    verbs: [get]
  - apiGroups:
      - admissionregistration.k8s.io
      - apiextensions.k8s.io
      - apiregistration.k8s.io
      - apps
      - autoscaling
      - batch
      - flowcontrol.apiserver.k8s.io
      - gateway.networking.k8s.io
      - networking.k8s.io
      - node.k8s.io
      - policy
      - rbac.authorization.k8s.io
      - scheduling.k8s.io
      - snapshot.storage.k8s.io
      - storage.k8s.io
    resources: ["*"]
    verbs: [get]
