apiVersion: apps/v1
kind: Deployment
metadata: {name: scorer}
spec:
  selector:
    matchLabels: {app: scorer}
  template:
    metadata:
      labels: {app: scorer}
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
      containers:
      - name: scorer
        image: sylbus
        args: [serve, scorer]
        envFrom:
        - configMapRef: {name: sylbus}
        - secretRef: {name: sylbus}
        ports:
        - {name: grpc, containerPort: 8747}
        resources:
          requests: {cpu: 100m, memory: 192Mi}
        startupProbe:
          grpc: {port: 8747}
          periodSeconds: 5
          failureThreshold: 120
        readinessProbe:
          grpc: {port: 8747}
          periodSeconds: 5
        livenessProbe:
          tcpSocket: {port: 8747}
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
