apiVersion: 1
providers:
  - name: evenkeel
    type: file
    options:
      path: /var/lib/grafana/dashboards
