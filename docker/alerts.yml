# Prometheus rules. Every replica reports the same bias gauges, hence `max by (log)`. A gauge is NaN while its log has
# no recent turns, and `>= 0` drops those samples. The thresholds are starting points: set them from your own history.
groups:
  - name: evenkeel-bias
    rules:
      - record: log_metric:evenkeel_bias:busy
        expr: max by (log, metric) (evenkeel_bias >= 0) and on (log) max by (log) (evenkeel_bias_turns) >= 100
      - alert: PopularityBiasRose
        expr: |
          log_metric:evenkeel_bias:busy{metric="pop_bias_scaled"}
            > 0.02 + 1.25 * avg_over_time(log_metric:evenkeel_bias:busy{metric="pop_bias_scaled"}[1d] offset 1h)
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.log }}: pop_bias_scaled is {{ printf "%.2f" $value }}, a quarter above its last day'
      - alert: RecommendationsRepeat
        expr: log_metric:evenkeel_bias:busy{metric="repetition"} > 0.9
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.log }}: nearly every turn repeats the list before it"
      - alert: CatalogIsStale
        expr: min by (log) (evenkeel_bias_known_share) < 0.8 and max by (log) (evenkeel_bias_turns) >= 100
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.log }}: only {{ $value | humanizePercentage }} of the recommendations are in the catalog"
      - alert: TurnsStopped
        expr: max by (log) (evenkeel_bias_turns) == 0 and max by (log) (evenkeel_bias_turns offset 1h) >= 100
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.log }}: no turns are arriving"
  - name: evenkeel-service
    rules:
      - alert: DatabaseAway
        expr: evenkeel_database_up == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} can't reach its database; appends get 503"
      - alert: RequestsRefused
        expr: |
          sum(rate(evenkeel_http_requests_total{route=~"/v1.*", status=~"429|5.."}[5m]))
            > 0.05 * sum(rate(evenkeel_http_requests_total{route=~"/v1.*"}[5m]))
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: More than a twentieth of the requests are refused or fail
