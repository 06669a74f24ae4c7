# Makes the webhook serve the certificate in the Secret helm-tenancy-serving. It fits every install route.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  # Naming the container here also moves it to the front, where the next patch finds it.
  - target: { labelSelector: helm-tenancy.dev/webhook=true }
    patch: |
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: { name: any }
      spec:
        template:
          spec:
            containers:
              - name: webhook
                volumeMounts:
                  - { name: tls, mountPath: /tls, readOnly: true }
            volumes:
              - name: tls
                secret: { secretName: helm-tenancy-serving }
  - target: { labelSelector: helm-tenancy.dev/webhook=true }
    patch: |
      - { op: add, path: /spec/template/spec/containers/0/args/-, value: --tls-dir=/tls }
