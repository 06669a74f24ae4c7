# Opens Tiller's port to the cluster network. Without --tls-verify, every pod that reaches it is a cluster admin.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: { kind: StatefulSet, name: helm-tenancy }
    patch: |
      - { op: test, path: /spec/template/spec/containers/0/args/0, value: "--listen=127.0.0.1:44134" }
      - { op: replace, path: /spec/template/spec/containers/0/args/0, value: "--listen=:44134" }
