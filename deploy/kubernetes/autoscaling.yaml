# Needs KEDA. Entries are deleted when done, so the stream's length is the backlog.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: decoder}
spec:
  scaleTargetRef: {name: decoder}
  minReplicaCount: 1
  maxReplicaCount: 50
  triggers:
    - type: redis-streams
      metadata:
        address: redis.sylbus.svc.cluster.local:6379
        stream: sylbus:utterances
        streamLength: "6"  # for each decoder
      authenticationRef: {name: redis}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {name: redis}
spec:
  secretTargetRef:
    - {parameter: password, name: sylbus, key: REDIS_PASSWORD}
