# For `promtool test rules`, on what the chart renders. Each case has the feed that must fire beside those that must
# not, and samples a minute apart.
rule_files: [rules.json]
tests:
  - name: ChangefeedStalled
    interval: 1m
    input_series:
      - series: 'changefeed_operator_feed_state{namespace="shop", feed="blocked", state="Blocked", reason="ErrMessageTooLarge"}'
        values: '1+0x15'
      - series: 'changefeed_operator_feed_state{namespace="shop", feed="retrying", state="Retrying", reason="ErrSinkUnavailable"}'
        values: '1+0x15'
      - series: 'changefeed_operator_feed_state{namespace="shop", feed="resting", state="Suspended", reason="Suspended"}'
        values: '1+0x15'
    promql_expr_test:
      - expr: &Stalled count by (feed) (ALERTS{alertname="ChangefeedStalled", alertstate="firing"})
        eval_time: 1m
        exp_samples: []
      - {expr: *Stalled, eval_time: 3m, exp_samples: [{labels: '{feed="blocked"}', value: 1}]}
    alert_rule_test:
      - eval_time: 3m
        alertname: ChangefeedStalled
        exp_alerts:
          - exp_labels: {namespace: shop, feed: blocked, reason: ErrMessageTooLarge, severity: critical}
            exp_annotations:
              summary: A feed has stopped until a person acts.
              description: >-
                shop/blocked is held up by ErrMessageTooLarge.
                For the remedy: kubectl changefeed status blocked -n shop
              runbook_url: docs/troubleshooting.md#changefeedstalled

  - name: ChangefeedNotReady
    interval: 1m
    input_series:
      - series: 'changefeed_operator_feed_state{namespace="shop", feed="flapping", state="Pending", reason="WorkerPending"}'
        values: '1+0x4 stale'
      - series: 'changefeed_operator_feed_state{namespace="shop", feed="flapping", state="Retrying", reason="ErrImagePull"}'
        values: '_x5 1+0x10'
      - series: 'changefeed_operator_feed_state{namespace="shop", feed="stalled", state="Stalled", reason="ErrBinlogPurged"}'
        values: '1+0x15'
      - series: 'changefeed_operator_feed_state{namespace="shop", feed="running", state="Running", reason="Streaming"}'
        values: '1+0x15'
      - series: 'changefeed_operator_feed_state{namespace="shop", feed="finished", state="Finished", reason="Finished"}'
        values: '1+0x15'
      - series: 'changefeed_operator_feed_state{namespace="shop", feed="resting", state="Suspended", reason="Suspended"}'
        values: '1+0x15'
    promql_expr_test:
      - expr: &NotReady count by (feed) (ALERTS{alertname="ChangefeedNotReady", alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - {expr: *NotReady, eval_time: 11m, exp_samples: [{labels: '{feed="flapping"}', value: 1}]}

  - name: ChangefeedLagging
    interval: 1m
    input_series:
      - {series: 'changefeed_lag_seconds{namespace="shop", feed="slow"}', values: '301+0x15'}
      - {series: 'changefeed_state{namespace="shop", feed="slow", state="Standby"}', values: '0+0x15'}
      - {series: 'changefeed_lag_seconds{namespace="shop", feed="quick"}', values: '299+0x15'}
      - {series: 'changefeed_lag_seconds{namespace="shop", feed="gathering"}', values: '320+60x9 320+60x9'}
      - {series: 'changefeed_storage_flush_interval_seconds{namespace="shop", feed="gathering"}', values: '600+0x19'}
      - {series: 'changefeed_lag_seconds{namespace="shop", feed="uploading"}', values: '901+0x15'}
      - {series: 'changefeed_storage_flush_interval_seconds{namespace="shop", feed="uploading"}', values: '600+0x19'}
      - {series: 'changefeed_lag_seconds{namespace="shop", feed="standby"}', values: '900+60x15'}
      - {series: 'changefeed_state{namespace="shop", feed="standby", state="Standby"}', values: '1+0x15'}
      - {series: 'changefeed_lag_seconds{namespace="shop", feed="blocked"}', values: '900+60x15'}
      - series: 'changefeed_operator_feed_state{namespace="shop", feed="blocked", state="Blocked", reason="ErrMessageTooLarge"}'
        values: '1+0x15'
    promql_expr_test:
      - expr: &Lagging count by (feed) (ALERTS{alertname="ChangefeedLagging", alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: *Lagging
        eval_time: 11m
        exp_samples: [{labels: '{feed="slow"}', value: 1}, {labels: '{feed="uploading"}', value: 1}]

  - name: ChangefeedRetentionRunningOut
    interval: 1m
    input_series:
      - {series: 'changefeed_source_retention_seconds{namespace="shop", feed="late"}', values: '3600+0x15'}
      - {series: 'changefeed_source_retention_left_seconds{namespace="shop", feed="late"}', values: '2100-60x15'}
      - {series: 'changefeed_source_retention_seconds{namespace="shop", feed="current"}', values: '3600+0x15'}
      - {series: 'changefeed_source_retention_left_seconds{namespace="shop", feed="current"}', values: '3599+0x15'}
    promql_expr_test:
      - expr: &RetentionRunningOut count by (feed) (ALERTS{alertname="ChangefeedRetentionRunningOut", alertstate="firing"})
        eval_time: 5m
        exp_samples: []
      - {expr: *RetentionRunningOut, eval_time: 9m, exp_samples: [{labels: '{feed="late"}', value: 1}]}

  - name: ChangefeedSuspendedForLong
    interval: 1m
    input_series:
      - series: 'changefeed_operator_feed_state{namespace="shop", feed="forgotten", state="Suspended", reason="Suspended"}'
        values: '1+0x15'
      - series: 'changefeed_operator_feed_checkpoint_timestamp_seconds{namespace="shop", feed="forgotten"}'
        values: '-42900+0x15'
      - series: 'changefeed_operator_feed_state{namespace="shop", feed="finished", state="Finished", reason="Finished"}'
        values: '1+0x15'
      - series: 'changefeed_operator_feed_checkpoint_timestamp_seconds{namespace="shop", feed="finished"}'
        values: '-90000+0x15'
    promql_expr_test:
      - expr: &SuspendedForLong count by (feed) (ALERTS{alertname="ChangefeedSuspendedForLong", alertstate="firing"})
        eval_time: 5m
        exp_samples: []
      - {expr: *SuspendedForLong, eval_time: 9m, exp_samples: [{labels: '{feed="forgotten"}', value: 1}]}

  - name: ChangefeedErrorsRecurring
    interval: 1m
    input_series:
      - series: 'changefeed_errors_total{namespace="shop", feed="shaky", reason="ErrSinkUnavailable"}'
        values: '0+1x15'
      - series: 'changefeed_errors_total{namespace="shop", feed="once", reason="ErrSinkUnavailable"}'
        values: '0 1+0x14'
      - series: 'changefeed_errors_total{namespace="shop", feed="spread", worker="0", reason="ErrSinkUnavailable"}'
        values: '0 4+0x14'
      - series: 'changefeed_errors_total{namespace="shop", feed="spread", worker="1", reason="ErrSinkUnavailable"}'
        values: '0 4+0x14'
    promql_expr_test:
      - expr: &ErrorsRecurring count by (feed) (ALERTS{alertname="ChangefeedErrorsRecurring", alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - {expr: *ErrorsRecurring, eval_time: 10m, exp_samples: [{labels: '{feed="shaky"}', value: 1}]}

  - name: ChangefeedWorkerRestarting
    interval: 1m
    input_series:
      - series: 'process_start_time_seconds{namespace="shop", feed="crashing", job="changefeed-worker"}'
        values: '0 0 100 100 200 200 300'
      - series: 'process_start_time_seconds{namespace="shop", feed="once", job="changefeed-worker"}'
        values: '0 100+0x5'
      - series: 'process_start_time_seconds{namespace="shop", feed="spread", worker="0", job="changefeed-worker"}'
        values: '0 100 200+0x4'
      - series: 'process_start_time_seconds{namespace="shop", feed="spread", worker="1", job="changefeed-worker"}'
        values: '0 100 200+0x4'
      - {series: 'process_start_time_seconds{namespace="shop", feed="foreign", job="other"}', values: '0+60x6'}
    promql_expr_test:
      - expr: &WorkerRestarting count by (feed) (ALERTS{alertname="ChangefeedWorkerRestarting", alertstate="firing"})
        eval_time: 5m
        exp_samples: []
      - {expr: *WorkerRestarting, eval_time: 6m, exp_samples: [{labels: '{feed="crashing"}', value: 1}]}

  - name: ChangefeedSpillNearQuota
    interval: 1m
    input_series:
      - {series: 'changefeed_spill_bytes{namespace="shop", feed="filling"}', values: '0+10x15'}
      - {series: 'changefeed_spill_quota_bytes{namespace="shop", feed="filling"}', values: '100+0x15'}
      - {series: 'changefeed_spill_bytes{namespace="shop", feed="roomy"}', values: '0+10x15'}
      - {series: 'changefeed_spill_quota_bytes{namespace="shop", feed="roomy"}', values: '1000+0x15'}
    promql_expr_test:
      - expr: &SpillNearQuota count by (feed) (ALERTS{alertname="ChangefeedSpillNearQuota", alertstate="firing"})
        eval_time: 8m
        exp_samples: []
      - {expr: *SpillNearQuota, eval_time: 12m, exp_samples: [{labels: '{feed="filling"}', value: 1}]}

  - name: ChangefeedMessageNearLimit
    interval: 1m
    input_series:
      - series: 'changefeed_sink_largest_message_ratio{namespace="shop", feed="close"}'
        values: '0.1 0.1 0.9 0.1+0x40'
      - {series: 'changefeed_sink_largest_message_ratio{namespace="shop", feed="small"}', values: '0.7+0x40'}
      - {series: 'changefeed_sink_largest_message_ratio{namespace="shop", feed="stubs"}', values: '3 0.9+0x20'}
    promql_expr_test:
      - expr: &MessageNearLimit count by (feed) (ALERTS{alertname="ChangefeedMessageNearLimit", alertstate="firing"})
        eval_time: 1m
        exp_samples: []
      - {expr: *MessageNearLimit, eval_time: 20m, exp_samples: [{labels: '{feed="close"}', value: 1}]}
      - {expr: *MessageNearLimit, eval_time: 60m, exp_samples: []}

  - name: ChangefeedWorkerNotScraped
    interval: 1m
    input_series:
      - series: 'changefeed_operator_feed_state{namespace="shop", feed="hidden", state="Running", reason="Streaming"}'
        values: '1+0x15'
      - series: 'changefeed_operator_feed_state{namespace="shop", feed="seen", state="Running", reason="Streaming"}'
        values: '1+0x15'
      - {series: 'changefeed_ready{namespace="shop", feed="seen"}', values: '1+0x15'}
      - {series: 'changefeed_operator_feed_workers{namespace="shop", feed="seen"}', values: '1+0x15'}
      - series: 'changefeed_operator_feed_state{namespace="shop", feed="half-seen", state="Running", reason="Streaming"}'
        values: '1+0x15'
      - {series: 'changefeed_ready{namespace="shop", feed="half-seen", worker="0"}', values: '1+0x15'}
      - {series: 'changefeed_operator_feed_workers{namespace="shop", feed="half-seen"}', values: '2+0x15'}
      - series: 'changefeed_operator_feed_state{namespace="shop", feed="resting", state="Suspended", reason="Suspended"}'
        values: '1+0x15'
    promql_expr_test:
      - expr: &WorkerNotScraped count by (feed) (ALERTS{alertname="ChangefeedWorkerNotScraped", alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: *WorkerNotScraped
        eval_time: 11m
        exp_samples: [{labels: '{feed="half-seen"}', value: 1}, {labels: '{feed="hidden"}', value: 1}]

  - name: ChangefeedOperatorDown
    interval: 1m
    input_series:
      - {series: 'changefeed_operator_leader{namespace="default", pod="a"}', values: '1+0x9 stale'}
      - {series: 'changefeed_operator_leader{namespace="default", pod="b"}', values: '0+0x20'}
      - {series: 'changefeed_operator_leader{namespace="other"}', values: '1+0x20'}
    promql_expr_test:
      - expr: &OperatorDown count by (feed) (ALERTS{alertname="ChangefeedOperatorDown", alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - {expr: *OperatorDown, eval_time: 14m, exp_samples: []}
      - {expr: *OperatorDown, eval_time: 16m, exp_samples: [{labels: '{}', value: 1}]}

  - name: ChangefeedOperatorFailing
    interval: 1m
    input_series:
      - {series: 'changefeed_operator_reconcile_errors_total{namespace="default", pod="a"}', values: '0 5+0x19 6+1x20'}
    promql_expr_test:
      - expr: &OperatorFailing count by (feed) (ALERTS{alertname="ChangefeedOperatorFailing", alertstate="firing"})
        eval_time: 20m
        exp_samples: []
      - {expr: *OperatorFailing, eval_time: 40m, exp_samples: [{labels: '{}', value: 1}]}

  - name: ChangefeedRolloutStuck
    interval: 1m
    input_series:
      - {series: 'changefeed_operator_workers_outdated{namespace="default", pod="a"}', values: '30-1x20 10+0x40 0+0x20'}
    promql_expr_test:
      - expr: &RolloutStuck count by (feed) (ALERTS{alertname="ChangefeedRolloutStuck", alertstate="firing"})
        eval_time: 30m
        exp_samples: []
      - {expr: *RolloutStuck, eval_time: 55m, exp_samples: [{labels: '{}', value: 1}]}
      - {expr: *RolloutStuck, eval_time: 80m, exp_samples: []}
