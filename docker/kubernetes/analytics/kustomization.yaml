# Similarity and bias reports. These pods share one PostgreSQL.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base]
nameSuffix: -analytics
labels:
  - pairs: {app.kubernetes.io/component: analytics}
    includeSelectors: true
patches:
  - target: {kind: Deployment}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/args
        value: [serve, --enable, "similarity,bias"]
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value:
          name: EVENKEEL_DATABASE
          valueFrom:
            secretKeyRef: {name: evenkeel, key: database-url}
  # This work is bulk, which may wait longer. Reports use no model, so the CPU counts too.
  - target: {kind: HorizontalPodAutoscaler}
    patch: |
      - op: replace
        path: /spec/metrics/0/pods/target/averageValue
        value: "5"
      - op: add
        path: /spec/metrics/-
        value:
          type: Resource
          resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}
