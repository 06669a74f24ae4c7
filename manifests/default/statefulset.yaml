# A StatefulSet, so that a pod's successor starts only when it has finished its work.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: helm-tenancy
  namespace: helm-tenancy
  labels:
    app.kubernetes.io/name: helm-tenancy
    helm-tenancy.dev/webhook: "true"
spec:
  replicas: 1
  # The default never replaces a pod that is not ready, so a bad image or too low a limit could not be corrected.
  podManagementPolicy: Parallel
  serviceName: helm-tenancy
  selector:
    matchLabels:
      app.kubernetes.io/name: helm-tenancy
      app.kubernetes.io/component: reconciler
  template:
    metadata:
      labels:
        app.kubernetes.io/name: helm-tenancy
        app.kubernetes.io/component: reconciler
        helm-tenancy.dev/webhook: "true"
    spec:
      serviceAccountName: helm-tenancy
      # Ten seconds more than the reconciler's --grace-period.
      terminationGracePeriodSeconds: 120
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: webhook
          image: helm-tenancy
          args: [webhook]
          env:
            # The old space is half of the memory limit: raise the two together.
            - { name: NODE_OPTIONS, value: --max-semi-space-size=2 --max-old-space-size=256 }
            # Keeps it serving while the reconciler finishes its work, since the next pod starts only after that.
            - { name: SIDECAR_HEALTH_PORT, value: "8081" }
          ports:
            - { name: https, containerPort: 8443 }
            - { name: webhook-health, containerPort: 8080 }
          readinessProbe:
            httpGet: { path: /readyz, port: webhook-health }
            periodSeconds: 2
          livenessProbe:
            httpGet: { path: /healthz, port: webhook-health }
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: { cpu: 100m, memory: 192Mi }
            limits: { memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
        - name: reconciler
          image: helm-tenancy
          args: [reconcile]
          env:
            - { name: NODE_OPTIONS, value: --max-semi-space-size=2 --max-old-space-size=768 }
          ports:
            - { name: sidecar-health, containerPort: 8081 }
          readinessProbe:
            httpGet: { path: /readyz, port: sidecar-health }
          livenessProbe:
            httpGet: { path: /healthz, port: sidecar-health }
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: { cpu: 100m, memory: 384Mi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: work, mountPath: /tmp }
      volumes:
        # In memory, because values pass through it on their way to Helm.
        - name: work
          emptyDir: { medium: Memory, sizeLimit: 256Mi }
