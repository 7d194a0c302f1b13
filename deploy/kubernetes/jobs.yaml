apiVersion: apps/v1
kind: Deployment
metadata: {name: jobs}
spec:
  selector:
    matchLabels: {app: jobs}
  template:
    metadata:
      labels: {app: jobs}
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
      containers:
      - name: jobs
        image: sylbus
        args: [serve, jobs]
        envFrom:
        - configMapRef: {name: sylbus}
        - secretRef: {name: sylbus}
        ports:
        - {name: grpc, containerPort: 8745}
        resources:
          requests: {cpu: 100m, memory: 768Mi}
        startupProbe:
          grpc: {port: 8745}
          periodSeconds: 5
          failureThreshold: 120
        readinessProbe:
          grpc: {port: 8745}
          periodSeconds: 5
        livenessProbe:
          tcpSocket: {port: 8745}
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
metadata: {name: jobs}
spec:
  selector: {app: jobs}
  ports:
  - {name: grpc, port: 8745}
