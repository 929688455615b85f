# The alert rules, which templates/monitoring/alerts.yaml completes. It links each to the section of
# docs/troubleshooting.md that has its name, and fills in these:
#
#   FEEDS       selects the namespaces that this release watches
#   OPERATOR    selects this release's operator
#   MAX_LAG     monitoring.alerts.lagSeconds
#
# States come from the operator, because a feed without a pod has no worker to scrape. An alert that another one
# explains stays quiet while that one fires.
rules:
  - alert: ChangefeedStalled
    expr: max by (namespace, feed, reason) (changefeed_operator_feed_state{FEEDS, state=~"Blocked|Stalled"})
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: A feed has stopped until a person acts.
      description: >-
        {{ $labels.namespace }}/{{ $labels.feed }} is held up by {{ $labels.reason }}.
        For the remedy: kubectl changefeed status {{ $labels.feed }} -n {{ $labels.namespace }}

  - alert: ChangefeedNotReady
    expr: >-
      max by (namespace, feed) (changefeed_operator_feed_state{FEEDS, state!~"Running|Finished|Suspended"})
      unless on (namespace, feed) ALERTS{alertname="ChangefeedStalled", alertstate="firing"}
    for: 10m
    labels: {severity: critical}
    annotations:
      summary: A feed has not been running for ten minutes.
      description: >-
        {{ $labels.namespace }}/{{ $labels.feed }} has no working pod, or its retries do not help.
        For the cause: kubectl changefeed status {{ $labels.feed }} -n {{ $labels.namespace }}

  # A feed to object storage is behind by up to its flush-interval on purpose.
  - alert: ChangefeedLagging
    expr: >-
      max by (namespace, feed) (
      changefeed_lag_seconds{FEEDS} unless ignoring (state) changefeed_state{state="Standby"} == 1
      unless changefeed_lag_seconds - changefeed_storage_flush_interval_seconds <= MAX_LAG
      ) > MAX_LAG
      unless on (namespace, feed) ALERTS{alertname=~"ChangefeedStalled|ChangefeedNotReady", alertstate="firing"}
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: A feed is far behind its source.
      description: "{{ $labels.namespace }}/{{ $labels.feed }} is {{ $value | humanizeDuration }} behind."

  - alert: ChangefeedRetentionRunningOut
    expr: >-
      min by (namespace, feed) (
      changefeed_source_retention_left_seconds{FEEDS} < changefeed_source_retention_seconds / 2
      )
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: The source may soon purge changes that a feed has not delivered.
      description: >-
        {{ $labels.namespace }}/{{ $labels.feed }} has {{ $value | humanizeDuration }} of its source's retention left.

  - alert: ChangefeedSuspendedForLong
    expr: >-
      time() - max by (namespace, feed) (changefeed_operator_feed_checkpoint_timestamp_seconds{FEEDS}) > 12 * 3600
      and on (namespace, feed) changefeed_operator_feed_state{state="Suspended"}
    for: 2m
    labels: {severity: warning}
    annotations:
      summary: A suspended feed may lose its place in the binlog or the topic.
      description: >-
        The checkpoint of {{ $labels.namespace }}/{{ $labels.feed }} is {{ $value | humanizeDuration }} old, and no
        worker watches the source's retention.

  # This and the next count for each worker, since one outage hits all of a feed's.
  - alert: ChangefeedErrorsRecurring
    expr: >-
      max by (namespace, feed, reason) (
      sum by (namespace, feed, worker, reason) (increase(changefeed_errors_total{FEEDS}[30m]))
      ) > 5
    for: 2m
    labels: {severity: warning}
    annotations:
      summary: A feed fails and recovers again and again.
      description: "{{ $labels.namespace }}/{{ $labels.feed }} has had {{ $labels.reason }} over five times in 30 minutes."

  - alert: ChangefeedWorkerRestarting
    expr: >-
      max by (namespace, feed) (
      sum by (namespace, feed, worker) (changes(process_start_time_seconds{FEEDS, job="changefeed-worker"}[30m]))
      ) > 2
    labels: {severity: warning}
    annotations:
      summary: A feed's worker keeps exiting.
      description: "A worker of {{ $labels.namespace }}/{{ $labels.feed }} has restarted {{ $value }} times in 30 minutes."

  - alert: ChangefeedSpillNearQuota
    expr: max by (namespace, feed) (changefeed_spill_bytes{FEEDS} / changefeed_spill_quota_bytes) > 0.8
    for: 2m
    labels: {severity: warning}
    annotations:
      summary: Rows that must wait are about to fill a feed's spill quota.
      description: "{{ $labels.namespace }}/{{ $labels.feed }} uses {{ $value | humanizePercentage }} of its spill quota."

  # A message above the limit has either blocked the feed, or been handled as the spec says.
  - alert: ChangefeedMessageNearLimit
    expr: max by (namespace, feed) (max_over_time(changefeed_sink_largest_message_ratio{FEEDS}[30m])) > 0.8 <= 1
    labels: {severity: warning}
    annotations:
      summary: A slightly larger row would block a feed.
      description: >-
        A message of {{ $labels.namespace }}/{{ $labels.feed }} had {{ $value | humanizePercentage }} of the size that
        its sink takes.

  - alert: ChangefeedWorkerNotScraped
    expr: >-
      max by (namespace, feed) (changefeed_operator_feed_state{FEEDS, state="Running"})
      unless on (namespace, feed) (
      count by (namespace, feed) (changefeed_ready)
      unless count by (namespace, feed) (changefeed_ready) < max by (namespace, feed) (changefeed_operator_feed_workers)
      )
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: A worker of a running feed has no metrics.
      description: >-
        Prometheus does not reach a worker of {{ $labels.namespace }}/{{ $labels.feed }}, so the alerts on its lag
        and retention cannot fire.

  - alert: ChangefeedOperatorDown
    expr: absent(changefeed_operator_leader{OPERATOR} == 1)
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No changefeed operator leads.
      description: Workers go on, but edits and status wait, and the alerts on feeds' states cannot fire.

  - alert: ChangefeedOperatorFailing
    expr: sum by (namespace) (rate(changefeed_operator_reconcile_errors_total{OPERATOR}[5m])) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: The changefeed operator keeps failing.
      description: "The operator in {{ $labels.namespace }} cannot reconcile some feeds, so their status may be out of date."

  - alert: ChangefeedRolloutStuck
    expr: >-
      max by (namespace) (
      changefeed_operator_workers_outdated{OPERATOR} > 0 and changes(changefeed_operator_workers_outdated[15m]) == 0
      )
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: An upgrade of the workers does not advance.
      description: "{{ $value }} workers of the operator in {{ $labels.namespace }} still wait for their turn."
