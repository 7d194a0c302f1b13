apiVersion: apps/v1
kind: Deployment
metadata: {name: dashboard}
spec:
  selector:
    matchLabels: {app: dashboard}
  template:
    metadata:
      labels: {app: dashboard}
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
      containers:
      - name: dashboard
        image: sylbus
        args: [serve, dashboard]
        envFrom:
        - configMapRef: {name: sylbus}
        - secretRef: {name: sylbus}
        ports:
        - {name: http, containerPort: 8740}
        resources:
          requests: {cpu: 100m, memory: 192Mi}
        startupProbe:
          httpGet: {path: /healthz, port: 8740}
          periodSeconds: 5
          failureThreshold: 120
        readinessProbe:
          httpGet: {path: /healthz, port: 8740}
          periodSeconds: 5
        livenessProbe:
          tcpSocket: {port: 8740}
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
metadata: {name: dashboard}
spec:
  selector: {app: dashboard}
  ports:
  - {name: http, port: 8740}
