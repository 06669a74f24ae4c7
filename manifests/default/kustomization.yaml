# One pod: the webhook, with the reconciler as its sidecar.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
  - account.yaml
  - admission-policies.yaml
  - network-policy.yaml
  - release-roles.yaml
  - statefulset.yaml
patches:
  # A sidecar that is crashing or stopping makes the pod unready, and must not take admission with it.
  - target: { kind: Service, name: helm-tenancy }
    patch: |
      - { op: add, path: /spec/publishNotReadyAddresses, value: true }
images:
  - name: helm-tenancy
    newTag: 0.2.0
