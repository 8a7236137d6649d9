# Prometheus alert rules for Tailrace's /metrics. The first expects the scrape job to be named
# tailrace. Set the limits to suit your deployment.
groups:
  - name: tailrace
    rules:
      - alert: TailraceUnreachable
        expr: up{job="tailrace"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Tailrace at {{ $labels.instance }} does not answer"
          description: Its manager or its sync has ended, or refuses the scrape's token.

      - alert: TailraceGroupUnhealthy
        expr: tailrace_group_healthy == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No data passes {{ $labels.type }} {{ $labels.group }} in time"
          description: The console, /health and `tailrace status` give the cause, with a hint.

      - alert: TailraceBlind
        expr: tailrace_healthy == 0 unless on (job, instance) tailrace_group_healthy == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Tailrace at {{ $labels.instance }} cannot see its groups, or has none"
          description: /health gives the cause.

      - alert: TailraceLagging
        expr: tailrace_lag_seconds > 60 unless on (job, instance) tailrace_load_tables
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} is {{ $value | humanizeDuration }} behind its source"
          description: The console shows at which hop the lag begins.

      - alert: TailraceDiscarding
        expr: increase(tailrace_discards_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} discards changes"
          description: The target now differs from the source. The discard file in dirrpt has them.

      - alert: TailraceSourceLogLarge
        expr: tailrace_source_log_held_bytes > 10 * 1024 ^ 3
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The source keeps {{ $value | humanize1024 }}B of log for {{ $labels.group }}"
          description: It can fill the source's disk. Get the extract going, or delete it.

      - alert: TailraceSourceLogNearLimit
        expr: tailrace_source_log_held_bytes > 3 * tailrace_source_log_free_bytes
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The source will soon give up the log that {{ $labels.group }} needs"
          description: All tables must then be loaded again. Get the extract going, or raise the limit.

      - alert: TailraceTrailDiskFilling
        expr: tailrace_trail_bytes > tailrace_trail_free_bytes
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.trail }} has taken half of the room on its disk"
          description: "`tailrace status` names the consumer that holds it."
