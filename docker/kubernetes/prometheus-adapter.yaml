# Values for prometheus-adapter's Helm chart, which give the autoscalers each pod's mean wait in the queue.
rules:
  custom:
    - seriesQuery: evenkeel_http_requests_in_flight{namespace!="",pod!=""}
      resources:
        overrides:
          namespace: {resource: namespace}
          pod: {resource: pod}
      name: {matches: .*, as: evenkeel_queue_wait_mean_seconds}
      # A pod that has run no model in the last minute reports 0, and not NaN or nothing.
      metricsQuery: >-
        sum(rate(evenkeel_queue_wait_seconds_sum{<<.LabelMatchers>>}[1m])) by (<<.GroupBy>>)
        / (sum(rate(evenkeel_queue_wait_seconds_count{<<.LabelMatchers>>}[1m])) by (<<.GroupBy>>) > 0)
        or 0 * sum(<<.Series>>{<<.LabelMatchers>>}) by (<<.GroupBy>>)
