# With no releaseName, the release is called <namespace>-<name>: team-a-mydb.
# With no repoUrl, the chart comes from the policy's default repository.
apiVersion: helm.bitnami.com/v1
kind: HelmRelease
metadata:
  name: mydb
  namespace: team-a
spec:
  chartName: database
  version: 1.0.0
  values: |
    database: orders
