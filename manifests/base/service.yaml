apiVersion: v1
kind: Service
metadata:
  name: helm-tenancy
  namespace: helm-tenancy
spec:
  selector:
    app.kubernetes.io/name: helm-tenancy
    helm-tenancy.dev/webhook: "true"
  ports:
    - name: https
      port: 8443
      targetPort: https
