rule_files: [../../manifests/monitoring/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - { series: 'helm_tenancy_certificate_expiry_timestamp_seconds', values: 86400x30 }
      - { series: 'helm_tenancy_admission_decisions_total{verdict="unavailable",reason="Fault"}', values: 0+5x30 }
      - { series: 'helm_tenancy_admission_decisions_total{verdict="denied",reason="NameHeld"}', values: 0+5x30 }
      - { series: 'helm_tenancy_stuck_deletions', values: 0x30 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="HelmTenancyCannotDecide"}', value: 1 }
          - { labels: '{alertname="HelmTenancyCertificateExpiring"}', value: 1 }
          - { labels: '{alertname="HelmTenancyReconcilerDown"}', value: 1 }
  - interval: 1m
    input_series:
      # A stalled release is not Ready either, and gets one alert.
      - { series: 'helm_tenancy_troubled_releases{tenant="shop",namespace="stalled",condition="Stalled"}', values: 1x90 }
      - { series: 'helm_tenancy_troubled_releases{tenant="shop",namespace="stalled",condition="NotReady"}', values: 1x90 }
      - { series: 'helm_tenancy_troubled_releases{tenant="shop",namespace="waiting",condition="NotReady"}', values: 1x90 }
      - { series: 'helm_tenancy_troubled_releases{tenant="shop",namespace="passing",condition="NotReady"}', values: _x60 1x30 }
      - { series: 'helm_tenancy_troubled_releases{tenant="shop",namespace="sick",condition="Unhealthy"}', values: 1x90 }
      - { series: 'helm_tenancy_troubled_releases{tenant="shop",namespace="edited",condition="Drifted"}', values: 1x90 }
      - { series: 'helm_tenancy_refusals_total{tenant="shop",namespace="looping",reason="NameHeld",mode="Enforce"}', values: 1+1x90 }
      - { series: 'helm_tenancy_refusals_total{tenant="shop",namespace="once",reason="NameHeld",mode="Enforce"}', values: _x40 1x50 }
      - { series: 'helm_tenancy_refusals_total{tenant="shop",namespace="first",reason="ChartChanged",mode="Audit"}', values: _x70 1x20 }
      - { series: 'helm_tenancy_refusals_total{tenant="shop",namespace="mended",reason="ChartChanged",mode="Warn"}', values: 1x90 }
    promql_expr_test:
      - expr: count by (alertname, namespace) (ALERTS{alertstate="firing", tenant="shop"})
        eval_time: 80m
        exp_samples:
          - { labels: '{alertname="HelmTenancyReleaseStalled", namespace="stalled"}', value: 1 }
          - { labels: '{alertname="HelmTenancyReleaseNotReady", namespace="waiting"}', value: 1 }
          - { labels: '{alertname="HelmTenancyReleaseUnhealthy", namespace="sick"}', value: 1 }
          - { labels: '{alertname="HelmTenancyReleaseDrifted", namespace="edited"}', value: 1 }
          - { labels: '{alertname="HelmTenancyRefusals", namespace="looping"}', value: 1 }
          - { labels: '{alertname="HelmTenancyWouldRefuse", namespace="first"}', value: 1 }
