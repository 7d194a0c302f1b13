apiVersion: apps/v1
kind: Deployment
metadata: {name: aggregator}
spec:
  selector:
    matchLabels: {app: aggregator}
  template:
    metadata:
      labels: {app: aggregator}
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
      containers:
      - name: aggregator
        image: sylbus
        args: [serve, aggregator]
        envFrom:
        - configMapRef: {name: sylbus}
        - secretRef: {name: sylbus}
        ports:
        - {name: grpc, containerPort: 8742}
        resources:
          requests: {cpu: 200m, memory: 256Mi}
        startupProbe:
          grpc: {port: 8742}
          periodSeconds: 5
          failureThreshold: 120
        readinessProbe:
          grpc: {port: 8742}
          periodSeconds: 5
        livenessProbe:
          tcpSocket: {port: 8742}
          periodSeconds: 20
        volumeMounts:
        - {name: cache, mountPath: /cache}
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop: [ALL]
      volumes:
      - name: cache
        emptyDir: {}
---
apiVersion: v1
kind: Service
metadata: {name: aggregator}
spec:
  selector: {app: aggregator}
  ports:
  - {name: grpc, port: 8742}
