# Two webhook replicas under a small account of their own, and two reconcilers apart.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../default
  - webhook.yaml
patches:
  - patch: |
      apiVersion: apps/v1
      kind: StatefulSet
      metadata:
        name: helm-tenancy
        namespace: helm-tenancy
        labels:
          helm-tenancy.dev/webhook: null
      spec:
        replicas: 2
        template:
          metadata:
            labels:
              helm-tenancy.dev/webhook: null
          spec:
            topologySpreadConstraints:
              - maxSkew: 1
                topologyKey: kubernetes.io/hostname
                whenUnsatisfiable: ScheduleAnyway
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/component: reconciler
            containers:
              - { name: webhook, $patch: delete }
  - target: { kind: Service, name: helm-tenancy }
    patch: |
      - { op: remove, path: /spec/publishNotReadyAddresses }
  - target: { kind: .*RoleBinding, name: helm-tenancy-webhook }
    patch: |
      - { op: replace, path: /subjects/0/name, value: helm-tenancy-webhook }
images:
  - name: helm-tenancy
    newTag: 0.2.0
