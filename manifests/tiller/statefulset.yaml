apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: helm-tenancy
  namespace: helm-tenancy
spec:
  template:
    spec:
      containers:
        - name: tiller
          image: tiller
          command: [/tiller]
          args:
            - --listen=127.0.0.1:44134
            - --probe-listen=:44135
            - --storage=$(STORAGE)
            - --sql-connection-string=$(SQL_CONNECTION_STRING)
          env:
            - name: STORAGE
              valueFrom: { configMapKeyRef: { name: tiller-settings, key: storage } }
            - name: TILLER_NAMESPACE
              valueFrom: { configMapKeyRef: { name: tiller-settings, key: storageNamespace } }
            - name: TILLER_HISTORY_MAX
              valueFrom: { configMapKeyRef: { name: tiller-settings, key: historyMax } }
            - name: SQL_CONNECTION_STRING
              valueFrom: { secretKeyRef: { name: tiller-sql, key: connectionString, optional: true } }
          ports:
            - { name: tiller-health, containerPort: 44135 }
          readinessProbe:
            httpGet: { path: /readiness, port: tiller-health }
          livenessProbe:
            httpGet: { path: /liveness, port: tiller-health }
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # Tiller dies at once on SIGTERM and leaves its releases pending, so it waits for the reconciler to finish.
            preStop:
              exec:
                command:
                  - /bin/sh
                  - -c
                  - while wget -q -O /dev/null http://127.0.0.1:8081/healthz; do sleep 1; done; sleep 5
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: tiller-token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true }
            - { name: tiller-cache, mountPath: /tmp }
        - name: webhook
          args: [webhook, --tiller-host=127.0.0.1:44134]
        - name: reconciler
          args: [reconcile, --engine=tiller, --host=127.0.0.1:44134]
      volumes:
        - name: tiller-token
          secret: { secretName: tiller-token }
        - name: tiller-cache
          emptyDir: { sizeLimit: 128Mi }
