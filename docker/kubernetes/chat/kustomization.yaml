# Toxicity and detox. These pods have no database.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base]
nameSuffix: -chat
labels:
  - pairs: {app.kubernetes.io/component: chat}
    includeSelectors: true
patches:
  - target: {kind: Deployment}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/args
        value: [serve, --enable, "toxicity,detox"]
