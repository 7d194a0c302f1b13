# One copy only: it owns the SQLite file.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: archive}
spec:
  serviceName: archive
  selector:
    matchLabels: {app: archive}
  template:
    metadata:
      labels: {app: archive}
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
      containers:
      - name: archive
        image: sylbus
        args: [serve, archive]
        envFrom:
        - configMapRef: {name: sylbus}
        - secretRef: {name: sylbus}
        ports:
        - {name: grpc, containerPort: 8744}
        resources:
          requests: {cpu: 200m, memory: 1Gi}
        startupProbe:
          grpc: {port: 8744}
          periodSeconds: 5
          failureThreshold: 120
        readinessProbe:
          grpc: {port: 8744}
          periodSeconds: 5
        livenessProbe:
          tcpSocket: {port: 8744}
          periodSeconds: 20
        volumeMounts:
        - {name: cache, mountPath: /cache}
        - {name: data, mountPath: /data}
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop: [ALL]
      volumes:
      - name: cache
        emptyDir: {}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 50Gi}
---
apiVersion: v1
kind: Service
metadata: {name: archive}
spec:
  selector: {app: archive}
  ports:
  - {name: grpc, port: 8744}
