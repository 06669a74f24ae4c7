image:
  repository: helm-tenancy
  # Default: the chart's appVersion.
  tag: ""
  pullSecrets: []

crds:
  # false leaves them to you: the helm-tenancy-crds chart, or the files in manifests/crds.
  install: true
  # false leaves out the HelmRelease CRD, so that `kubectl get helmreleases` keeps meaning Flux's kind. It only guards then.
  helmRelease: true

webhook:
  # With 1 it shares a pod with a single reconciler. Otherwise it gets a Deployment and an account of its own.
  replicas: 1
  # auto follows both replica counts, and moves a running webhook with no gap. Or shared, apart, or both for the length of a move.
  placement: auto
  # 10250 is open to a private GKE control plane.
  port: 8443
  healthPort: 8080
  # For a control plane that cannot reach pods' addresses. The webhook then runs apart, one replica to a node.
  hostNetwork: false
  extraArgs: []
  extraEnv: []
  # NODE_OPTIONS. The old space is half of the memory limit: raise the two together.
  nodeOptions: --max-semi-space-size=2 --max-old-space-size=256
  resources:
    requests: { cpu: 100m, memory: 192Mi }
    limits: { memory: 512Mi }

reconciler:
  # They divide the namespaces among themselves, and take over from one that is lost.
  replicas: 1
  # Keep it ten seconds above the reconciler's --grace-period.
  terminationGracePeriodSeconds: 120
  # none guards names, installs nothing, and has no right to.
  engine: helm
  # The ClusterRoles that the policy's deployerRole may name.
  deployerRoles: [edit]
  extraArgs: []
  # Such as HTTPS_PROXY, or NODE_EXTRA_CA_CERTS with a file from an extra volume.
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []
  # NODE_OPTIONS. Its child processes do not inherit them.
  nodeOptions: --max-semi-space-size=2 --max-old-space-size=768
  resources:
    requests: { cpu: 100m, memory: 384Mi }
    limits: { memory: 2Gi }

certificates:
  # self, cert-manager, or secret for your own in the Secret helm-tenancy-serving.
  source: self
  # A ConfigMap whose ca.crt callers' certificates must come from.
  clientCA: ""

networkPolicy:
  enabled: true
  # The API server's addresses. Empty lets anyone reach the webhook's port.
  apiServerCIDRs: []

serviceMonitor:
  # For the Prometheus operator. Label its namespace helm-tenancy.dev/scrapes-metrics=true.
  enabled: false
  labels: {}

prometheusRule:
  # The alerts of manifests/monitoring, for the Prometheus operator.
  enabled: false
  labels: {}

dashboard:
  # The dashboard of manifests/monitoring, in a ConfigMap with the label that Grafana's sidecar looks for.
  enabled: false
  labels: { grafana_dashboard: "1" }

podLabels: {}
podAnnotations: {}
affinity: {}
nodeSelector: {}
tolerations: []
priorityClassName: ""
