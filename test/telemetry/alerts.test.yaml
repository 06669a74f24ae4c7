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
