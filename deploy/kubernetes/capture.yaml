apiVersion: apps/v1
kind: Deployment
metadata: {name: capture}
spec:
  selector:
    matchLabels: {app: capture}
  template:
    metadata:
      labels: {app: capture}
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
      containers:
      - name: capture
        image: sylbus
        args: [serve, capture]
        envFrom:
        - configMapRef: {name: sylbus}
        - secretRef: {name: sylbus}
        ports:
        - {name: grpc, containerPort: 8741}
        - {name: websocket, containerPort: 8743}
        resources:
          requests: {cpu: 500m, memory: 256Mi}
        startupProbe:
          grpc: {port: 8741}
          periodSeconds: 5
          failureThreshold: 120
        readinessProbe:
          grpc: {port: 8741}
          periodSeconds: 5
        livenessProbe:
          tcpSocket: {port: 8741}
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
metadata: {name: capture}
spec:
  selector: {app: capture}
  ports:
  - {name: grpc, port: 8741}
  - {name: websocket, port: 8743}
