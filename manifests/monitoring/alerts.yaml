# A Prometheus rule file. The chart installs it as a PrometheusRule with prometheusRule.enabled.
groups:
  - name: helm-tenancy
    rules:
      - alert: HelmTenancyWebhookDown
        expr: absent(helm_tenancy_certificate_expiry_timestamp_seconds)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No webhook replica is serving, so new releases are refused.
      - alert: HelmTenancyReconcilerDown
        expr: absent(helm_tenancy_queue_depth)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No reconciler holds the Lease, so nothing is installed and deletes wait.
      - alert: HelmTenancySlotsUnheld
        expr: sum(helm_tenancy_slots) < 256
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Some namespaces have no reconciler, or one is not scraped. See docs/replicas.md.
      - alert: HelmTenancyNoLeader
        expr: sum(helm_tenancy_leader) < 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: No reconciler sweeps the claims or keeps the webhook rules. See docs/replicas.md.
      - alert: HelmTenancyCannotDecide
        expr: sum by (reason) (rate(helm_tenancy_admission_decisions_total{verdict="unavailable"}[5m])) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "Writes keep getting 503 with reason {{ $labels.reason }}."
      - alert: HelmTenancySlowAdmission
        expr: histogram_quantile(0.99, sum by (le) (rate(helm_tenancy_admission_duration_seconds_bucket[5m]))) > 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: One decision in a hundred takes over a second. Check the API server and the FlowSchema.
      - alert: HelmTenancyCertificateExpiring
        expr: min(helm_tenancy_certificate_expiry_timestamp_seconds) - time() < 7 * 86400
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: The serving certificate expires within a week.
      - alert: HelmTenancyConflicts
        expr: helm_tenancy_conflicts > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Objects of {{ $labels.kind }} share a release name. See kubectl get releaseclaims."
      - alert: HelmTenancyStuckDeletions
        expr: helm_tenancy_stuck_deletions > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: HelmReleases are not finishing their deletion. Their Ready condition says why.
      - alert: HelmTenancyBacklog
        expr: min_over_time(helm_tenancy_queue_depth[15m]) > 50
        labels: { severity: warning }
        annotations:
          summary: "The {{ $labels.queue }} queue is not draining."
      - alert: HelmTenancyStarvation
        expr: helm_tenancy_starved_seconds > 300
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "A namespace with nothing running has waited five minutes in the {{ $labels.queue }} queue. See docs/isolation.md."
      - alert: HelmTenancyFaults
        expr: increase(helm_tenancy_faults_total{reason="InternalError"}[10m]) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The reconciler keeps failing on errors of its own. Their HelmReleases have the reason InternalError.
  # These are for a tenant to act on. Route them by the labels tenant and namespace.
  - name: helm-tenancy-releases
    rules:
      - alert: HelmTenancyReleaseStalled
        expr: sum by (tenant, namespace) (helm_tenancy_troubled_releases{condition="Stalled"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} HelmReleases in {{ $labels.namespace }} have stalled."
          description: >-
            Retries have ended, so nothing changes until someone acts. Find them with: helm-tenancy list -n {{ $labels.namespace }}.
            "helm-tenancy why NAME" gives the cause and the next step. Mend that, then run "helm-tenancy retry NAME".
      - alert: HelmTenancyReleaseNotReady
        expr: |
          sum by (tenant, namespace) (helm_tenancy_troubled_releases{condition="NotReady"})
            > (sum by (tenant, namespace) (helm_tenancy_troubled_releases{condition="Stalled"})
            or sum by (tenant, namespace) (helm_tenancy_troubled_releases{condition="NotReady"}) * 0)
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "HelmReleases in {{ $labels.namespace }} have not been Ready for 30 minutes."
          description: >-
            They are still being tried, or wait for something. Find them with: helm-tenancy list -n {{ $labels.namespace }}.
            "helm-tenancy why NAME" says for what. Stalled ones have an alert of their own.
      - alert: HelmTenancyReleaseUnhealthy
        expr: sum by (tenant, namespace) (helm_tenancy_troubled_releases{condition="Unhealthy"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} HelmReleases in {{ $labels.namespace }} have failing workloads."
          description: >-
            Find them with: kubectl get helmreleases.helm.bitnami.com -n {{ $labels.namespace }}. "helm-tenancy why NAME" names the
            workloads. If an upgrade caused it, see "helm-tenancy history NAME", and go back with "helm-tenancy rollback NAME".
      - alert: HelmTenancyReleaseDrifted
        expr: sum by (tenant, namespace) (helm_tenancy_troubled_releases{condition="Drifted"}) > 0
        for: 1h
        labels: { severity: info }
        annotations:
          summary: "{{ $value }} HelmReleases in {{ $labels.namespace }} differ from their live objects."
          description: >-
            Find them with: kubectl get helmreleases.helm.bitnami.com -n {{ $labels.namespace }}. "helm-tenancy why NAME" names the fields.
            Undo the change with "helm-tenancy repair NAME", put it into the values, or list it in spec.drift.ignore.
      # A counter's first refusal starts its series at 1, which increase() alone would miss.
      - alert: HelmTenancyRefusals
        expr: |
          sum by (tenant, namespace, reason) (
            (helm_tenancy_refusals_total{mode="Enforce"} unless helm_tenancy_refusals_total{mode="Enforce"} offset 15m)
            or increase(helm_tenancy_refusals_total{mode="Enforce"}[15m])
          ) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "Writes in {{ $labels.namespace }} keep being refused with {{ $labels.reason }}."
          description: >-
            A pipeline or a controller is probably retrying one change. Its own log has the refusal, which ends in the way on.
            The audit records of the webhook name the user and the release. docs/reference/reasons.md explains the reason.
      - alert: HelmTenancyWouldRefuse
        expr: |
          sum by (tenant, namespace, reason) (
            (helm_tenancy_refusals_total{mode!="Enforce"} unless helm_tenancy_refusals_total{mode!="Enforce"} offset 1h)
            or increase(helm_tenancy_refusals_total{mode!="Enforce"}[1h])
          ) > 0
        labels: { severity: info }
        annotations:
          summary: "Enforce would have refused a write in {{ $labels.namespace }} with {{ $labels.reason }}."
          description: >-
            Warn or Audit let it through. See the user and the release with: helm-tenancy scan -n {{ $labels.namespace }}.
            Mend that before this namespace moves to Enforce.
