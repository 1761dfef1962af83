# For the Prometheus Operator: scrapes both Deployments with a key that has the `read` scope.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: evenkeel
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: evenkeel}
  podMetricsEndpoints:
    - port: http
      interval: 15s
      authorization:
        credentials: {name: evenkeel, key: read-key}
