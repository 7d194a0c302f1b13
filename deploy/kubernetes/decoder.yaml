apiVersion: apps/v1
kind: Deployment
metadata: {name: decoder}
spec:
  selector:
    matchLabels: {app: decoder}
  template:
    metadata:
      labels: {app: decoder}
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
      containers:
      - name: decoder
        image: sylbus
        args: [serve, decoder]
        envFrom:
        - configMapRef: {name: sylbus}
        - secretRef: {name: sylbus}
        ports:
        - {name: grpc, containerPort: 8746}
        resources:
          requests: {cpu: '1', memory: 512Mi}
        startupProbe:
          grpc: {port: 8746}
          periodSeconds: 5
          failureThreshold: 120
        readinessProbe:
          grpc: {port: 8746}
          periodSeconds: 5
        livenessProbe:
          tcpSocket: {port: 8746}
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
