# For `promtool test rules`. Each alert is silent at first, and then fires.
rule_files: [../../../packaging/alerts.yml]
tests:
  - name: a server that has gone
    interval: 1m
    input_series:
      - series: 'up{job="tailrace",instance="h"}'
        values: 1 0 1 1 0x9
    alert_rule_test:
      - {eval_time: 3m, alertname: TailraceUnreachable}
      - eval_time: 7m
        alertname: TailraceUnreachable
        exp_alerts:
          - exp_labels: {job: tailrace, instance: h, severity: critical}
            exp_annotations:
              summary: Tailrace at h does not answer
              description: Its manager or its sync has ended, or refuses the scrape's token.

  - name: one group of two
    interval: 1m
    input_series:
      - series: 'tailrace_group_healthy{job="tailrace",instance="h",group="g",type="replicat"}'
        values: 1 0 1 1 0x9
      - series: 'tailrace_group_healthy{job="tailrace",instance="h",group="other"}'
        values: 1x12
    alert_rule_test:
      - {eval_time: 3m, alertname: TailraceGroupUnhealthy}
      - eval_time: 7m
        alertname: TailraceGroupUnhealthy
        exp_alerts:
          - exp_labels: {job: tailrace, instance: h, group: g, type: replicat, severity: critical}
            exp_annotations:
              summary: No data passes replicat g in time
              description: The console, /health and `tailrace status` give the cause, with a hint.

  - name: a failure that no group explains
    interval: 1m
    input_series:
      - series: 'tailrace_healthy{job="tailrace",instance="h"}'
        values: 0x12
      - series: 'tailrace_group_healthy{job="tailrace",instance="h",group="g"}'
        values: 0x4 1x7
    alert_rule_test:
      - {eval_time: 4m, alertname: TailraceBlind}
      - eval_time: 8m
        alertname: TailraceBlind
        exp_alerts:
          - exp_labels: {job: tailrace, instance: h, severity: critical}
            exp_annotations:
              summary: Tailrace at h cannot see its groups, or has none
              description: /health gives the cause.

  - name: lag, but not during a load
    interval: 1m
    input_series:
      - series: 'tailrace_lag_seconds{job="tailrace",instance="h",group="g"}'
        values: 90x20
      - series: 'tailrace_load_tables{job="tailrace",instance="h",group="e"}'
        values: 3x7 stale
    alert_rule_test:
      - {eval_time: 7m, alertname: TailraceLagging}
      - eval_time: 14m
        alertname: TailraceLagging
        exp_alerts:
          - exp_labels: {job: tailrace, instance: h, group: g, severity: warning}
            exp_annotations:
              summary: g is 1m 30s behind its source
              description: The console shows at which hop the lag begins.

  - name: new discards, but not a restart
    interval: 1m
    input_series:
      - series: 'tailrace_discards_total{job="tailrace",instance="h",group="g"}'
        values: 5 5 0 0 0 2 2
    alert_rule_test:
      - {eval_time: 4m, alertname: TailraceDiscarding}
      - eval_time: 6m
        alertname: TailraceDiscarding
        exp_alerts:
          - exp_labels: {job: tailrace, instance: h, group: g, severity: warning}
            exp_annotations:
              summary: g discards changes
              description: The target now differs from the source. The discard file in dirrpt has them.

  - name: much log
    interval: 1m
    input_series:
      - series: 'tailrace_source_log_held_bytes{job="tailrace",instance="h",group="g"}'
        values: 1073741824x11 21474836480x12
    alert_rule_test:
      - {eval_time: 11m, alertname: TailraceSourceLogLarge}
      - eval_time: 23m
        alertname: TailraceSourceLogLarge
        exp_alerts:
          - exp_labels: {job: tailrace, instance: h, group: g, severity: warning}
            exp_annotations:
              summary: The source keeps 20GiB of log for g
              description: It can fill the source's disk. Get the extract going, or delete it.

  - name: log near its limit
    interval: 1m
    input_series:
      - series: 'tailrace_source_log_held_bytes{job="tailrace",instance="h",group="g"}'
        values: 0+10x9
      - series: 'tailrace_source_log_free_bytes{job="tailrace",instance="h",group="g"}'
        values: 70-10x7 0 0
    alert_rule_test:
      - {eval_time: 5m, alertname: TailraceSourceLogNearLimit}
      - eval_time: 9m
        alertname: TailraceSourceLogNearLimit
        exp_alerts:
          - exp_labels: {job: tailrace, instance: h, group: g, severity: critical}
            exp_annotations:
              summary: The source will soon give up the log that g needs
              description: All tables must then be loaded again. Get the extract going, or raise the limit.

  - name: a trail that grows
    interval: 1m
    input_series:
      - series: 'tailrace_trail_bytes{job="tailrace",instance="h",trail="aa"}'
        values: 0+10x20
      - series: 'tailrace_trail_free_bytes{job="tailrace",instance="h",trail="aa"}'
        values: 200-10x20
    alert_rule_test:
      - {eval_time: 10m, alertname: TailraceTrailDiskFilling}
      - eval_time: 17m
        alertname: TailraceTrailDiskFilling
        exp_alerts:
          - exp_labels: {job: tailrace, instance: h, trail: aa, severity: warning}
            exp_annotations:
              summary: aa has taken half of the room on its disk
              description: "`tailrace status` names the consumer that holds it."
