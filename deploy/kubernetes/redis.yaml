apiVersion: apps/v1
kind: StatefulSet
metadata: {name: redis}
spec:
  serviceName: redis
  selector:
    matchLabels: {app: redis}
  template:
    metadata:
      labels: {app: redis}
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        fsGroup: 999
        fsGroupChangePolicy: OnRootMismatch
      containers:
      - name: redis
        image: redis:7.2-alpine
        args: [redis-server, --appendonly, 'yes', --appendfsync, always, --save, '', --requirepass, $(REDISCLI_AUTH)]
        env:
        - name: REDISCLI_AUTH
          valueFrom:
            secretKeyRef: {name: sylbus, key: REDIS_PASSWORD}
        ports:
        - {name: redis, containerPort: 6379}
        resources:
          requests: {cpu: 200m, memory: 512Mi}
        readinessProbe:
          exec:
            command: [sh, -c, redis-cli ping | grep -q PONG]
        livenessProbe:
          tcpSocket: {port: 6379}
          periodSeconds: 20
        volumeMounts:
        - {name: data, mountPath: /data}
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop: [ALL]
  volumeClaimTemplates:
  - metadata: {name: data}
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 10Gi}
---
apiVersion: v1
kind: Service
metadata: {name: redis}
spec:
  selector: {app: redis}
  ports:
  - {name: redis, port: 6379}
