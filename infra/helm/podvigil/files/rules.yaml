# The chart narrows each job label to its own release.
groups:
  - name: podvigil
    rules:
      - alert: PodvigilDown
        expr: absent(up{job="podvigil"} == 1)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "No replica of podvigil answers."
      - alert: PodvigilBehind
        expr: max(podvigil_caught_up{job="podvigil"}) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "podvigil is not caught up with the cluster, or with one of its namespaces."
      - alert: PodvigilConfigRefused
        expr: max(podvigil_config_error{job="podvigil"}) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "podvigil refused its config, and would not start with it. /v1/status says why."
      - alert: PodvigilReaperPaused
        expr: max(podvigil_reaper_paused{job="podvigil"}) == 1
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "Reaping has been paused for an hour."
      - alert: PodvigilReapsFailing
        expr: sum by (pool) (rate(podvigil_reaps_total{job="podvigil",outcome=~"forbidden|error"}[10m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "podvigil cannot delete the dead pods of pool {{ $labels.pool }}."
      - alert: PodvigilAlertsFailing
        expr: sum by (sink) (rate(podvigil_deliveries_total{job="podvigil",outcome=~"retry|failed"}[15m])) > 0
          unless sum by (sink) (rate(podvigil_deliveries_total{job="podvigil",outcome="delivered"}[15m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The sink {{ $labels.sink }} takes no alerts."
      - alert: PodvigilLongLine
        expr: max by (pool) (podvigil_queue_length{job="podvigil"}) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "Requests have been in line for pool {{ $labels.pool }} for half an hour."
      - alert: PodvigilSlowPicks
        expr: histogram_quantile(0.99, sum by (pool, le) (rate(podvigil_pick_seconds_bucket{job="podvigil"}[10m]))) > 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Picks in pool {{ $labels.pool }} take over a second."
