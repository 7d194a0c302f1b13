apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: sylbus
images:
  - {name: sylbus, newName: sylbus, newTag: 0.1.0}  # where you pushed deploy/Dockerfile's image
resources:
  - settings.yaml
  - redis.yaml
  - capture.yaml
  - decoder.yaml
  - scorer.yaml
  - aggregator.yaml
  - archive.yaml
  - jobs.yaml
  - dashboard.yaml
  - autoscaling.yaml
