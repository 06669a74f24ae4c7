# The API server is no pod, and its address differs by cluster: add that as a `from` to the first rule.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: helm-tenancy
  namespace: helm-tenancy
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: helm-tenancy
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: 8443
    - from:
        - namespaceSelector:
            matchLabels:
              helm-tenancy.dev/scrapes-metrics: "true"
      ports:
        - port: 8080
        - port: 8081
