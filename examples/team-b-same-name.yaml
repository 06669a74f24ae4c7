# Refused for as long as team-a holds the name.
apiVersion: helm.bitnami.com/v1
kind: HelmRelease
metadata:
  name: mydb
  namespace: team-b
spec:
  releaseName: team-a-mydb
  chartName: database
