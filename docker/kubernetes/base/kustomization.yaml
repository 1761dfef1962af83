apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [evenkeel.yaml]
labels:
  - pairs: {app.kubernetes.io/name: evenkeel}
    includeSelectors: true
