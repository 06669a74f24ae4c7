# The default pod, with Tiller in it and the reconciler as Tiller's sidecar.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../default
  - account.yaml
patches:
  - path: statefulset.yaml
configMapGenerator:
  - name: tiller-settings
    namespace: helm-tenancy
    literals:
      # configmap, secret or sql. To keep existing releases, use what your Tiller used, and its namespace.
      - storage=configmap
      - storageNamespace=kube-system
      # Revisions kept for each release. 0 keeps them all.
      - historyMax=10
# Whoever reaches Tiller has its rights, so it listens on 127.0.0.1 unless you set this.
# components: [listenOnAny]
images:
  - name: tiller
    newName: ghcr.io/helm/tiller
    newTag: v2.17.0
