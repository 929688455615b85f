# The Grafana dashboard, which templates/monitoring/dashboard.yaml turns into JSON.
#
# A panel is a graph unless it has a `type`. Its `queries` map each legend to an expression. In an expression, FEEDS
# selects the chosen feeds and RATE is the range of a rate. In a legend, FEED is the feed's namespace and name.
#
# A worker's pod can overlap with its successor's, so where the worst worker counts, each first gets its better figure.
rows:
  - title: Feed
    panels:
      - title: State
        about: As in kubectl get cf. It comes from the operator, so feeds without a pod are here too.
        type: table
        queries:
          FEED: max by (namespace, feed, state, reason) (changefeed_operator_feed_state{FEEDS})
      - title: Lag
        about: How far the checkpoint is behind the source's clock. In object storage, up to flush-interval is normal.
        unit: s
        queries:
          FEED: max by (namespace, feed) (changefeed_lag_seconds{FEEDS})
      - title: Checkpoint
        about: Everything committed up to this time is delivered.
        type: stat
        unit: dateTimeAsIso
        queries:
          FEED: >-
            1000 * (min by (namespace, feed) (max by (namespace, feed, worker) (changefeed_checkpoint_timestamp_seconds{FEEDS}))
            or max by (namespace, feed) (changefeed_operator_feed_checkpoint_timestamp_seconds{FEEDS}))
      - title: Ready
        about: 1 while the checkpoint advances or the feed has caught up.
        unit: bool_yes_no
        queries:
          FEED: min by (namespace, feed) (max by (namespace, feed, worker) (changefeed_ready{FEEDS}))
      - title: Errors by reason
        about: An error that persists counts once. No data means no errors.
        unit: short
        queries:
          FEED {{reason}}: sum by (namespace, feed, reason) (increase(changefeed_errors_total{FEEDS}[RATE])) > 0
      - title: Warnings
        about: kubectl changefeed status gives their texts.
        unit: short
        queries:
          FEED: max by (namespace, feed) (changefeed_warnings{FEEDS})
      - title: Changes
        about: Handed to the sink. Copied rows are of the kind read.
        unit: ops
        queries:
          FEED {{kind}}: sum by (namespace, feed, kind) (rate(changefeed_changes_total{FEEDS}[RATE]))
      - title: Copy
        about: The share of the latest copy that is done. The total of rows is the server's estimate.
        unit: percentunit
        queries:
          FEED rows: >-
            sum by (namespace, feed) (changefeed_copy_rows{FEEDS}) / sum by (namespace, feed) (changefeed_copy_estimated_rows)
          FEED tables: >-
            sum by (namespace, feed) (changefeed_copy_tables_done{FEEDS}) / sum by (namespace, feed) (changefeed_copy_tables)
      - title: Time left to copy
        about: An estimate, while rows are being copied.
        unit: s
        queries:
          FEED: max by (namespace, feed) (changefeed_copy_seconds_left{FEEDS})

  - title: Workers
    panels:
      - title: Changes of each worker
        about: Only feeds with several workers are in this row. Even out a MySQL source's shares with worker-pins.
        unit: ops
        queries:
          FEED {{worker}}: sum by (namespace, feed, worker) (rate(changefeed_changes_total{FEEDS, worker!=""}[RATE]))
      - title: Lag of each worker
        about: The highest is the feed's, and holds back its watermarks.
        unit: s
        queries:
          FEED {{worker}}: max by (namespace, feed, worker) (changefeed_lag_seconds{FEEDS, worker!=""})
      - title: CPU of each worker
        about: 100% is one core.
        unit: percentunit
        queries:
          FEED {{worker}}: >-
            sum by (namespace, feed, worker) (rate(process_cpu_seconds_total{FEEDS, job="changefeed-worker", worker!=""}[RATE]))

  - title: Pipeline
    panels:
      - title: Rows out of each stage
        about: What filters leave out is the gap between read and transform.
        unit: rowsps
        queries:
          FEED {{stage}}: sum by (namespace, feed, stage) (rate(changefeed_stage_rows_total{FEEDS}[RATE]))
      - title: Time spent in each stage
        about: In the busiest worker. 100% is one thread. Read and transform share one, send has one, and encode can use several.
        unit: percentunit
        queries:
          FEED {{stage}}: max by (namespace, feed, stage) (rate(changefeed_stage_busy_seconds_total{FEEDS}[RATE]))
      - title: Queues
        about: In the worker that has most. A full queue, of 4 MiB, means that the source is faster than the later stages.
        unit: bytes
        queries:
          FEED queued: max by (namespace, feed) (changefeed_queue_bytes{FEEDS})
          FEED unacknowledged: max by (namespace, feed) (changefeed_sink_unacknowledged_bytes{FEEDS})

  - title: Sorter
    panels:
      - title: Changes through the sorter
        about: Rows and DDL of a Kafka source. Repeated ones are dropped.
        unit: ops
        queries:
          FEED {{step}}: sum by (namespace, feed, step) (rate(changefeed_sorter_changes_total{FEEDS}[RATE]))
      - title: Waiting changes
        about: Held until the lowest partition's watermark or time has passed them.
        unit: short
        queries:
          FEED: sum by (namespace, feed) (changefeed_sorter_waiting_changes{FEEDS})
      - title: Sorter memory
        about: At three quarters of the limit, or without watermarks at all of it, a sorted run goes to disk.
        unit: bytes
        queries:
          FEED used: max by (namespace, feed) (changefeed_sorter_memory_bytes{FEEDS})
          FEED limit: max by (namespace, feed) (changefeed_sorter_memory_limit_bytes{FEEDS})
      - title: Written to runs
        about: By spilling and by merging. If it stays above zero, raise source.sort-memory.
        unit: Bps
        queries:
          FEED: sum by (namespace, feed) (rate(changefeed_sorter_written_bytes_total{FEEDS}[RATE]))
      - title: Runs on disk
        about: Their size is under Spill.
        unit: short
        queries:
          FEED: sum by (namespace, feed) (changefeed_sorter_runs{FEEDS})
      - title: Skew of the partitions
        about: From the lowest watermark or time to the highest. All that lies between them waits.
        unit: s
        queries:
          FEED: max by (namespace, feed) (changefeed_sorter_skew_seconds{FEEDS})

  - title: Spill
    panels:
      - title: On disk
        about: Rows that must wait, such as those of a prepared XA transaction, or the sorter's runs.
        unit: bytes
        queries:
          FEED: sum by (namespace, feed) (changefeed_spill_bytes{FEEDS})
      - title: Share of the quota
        about: At 100% the feed stalls with ErrSpillFull.
        unit: percentunit
        queries:
          FEED: max by (namespace, feed) (changefeed_spill_bytes{FEEDS} / changefeed_spill_quota_bytes)

  - title: Source
    panels:
      - title: Binlog distance
        about: The binlog beyond the checkpoint, of captured and other tables alike.
        unit: bytes
        queries:
          FEED: max by (namespace, feed) (changefeed_source_distance_bytes{FEEDS})
      - title: Topic distance
        about: Offsets of a Kafka source beyond the checkpoint, in all partitions.
        unit: short
        queries:
          FEED: sum by (namespace, feed) (changefeed_source_distance_offsets{FEEDS})
      - title: Retention left
        about: Until the server may purge undelivered changes. No data if it keeps them for ever.
        unit: s
        queries:
          FEED: min by (namespace, feed) (changefeed_source_retention_left_seconds{FEEDS})

  - title: Sink
    panels:
      - title: Messages
        about: Acknowledged by the sink. In object storage and in a database, rows.
        unit: mps
        queries:
          FEED: sum by (namespace, feed) (rate(changefeed_sink_messages_total{FEEDS}[RATE]))
      - title: Throughput
        about: Acknowledged by the sink, before compression.
        unit: Bps
        queries:
          FEED: sum by (namespace, feed) (rate(changefeed_sink_bytes_total{FEEDS}[RATE]))
      - title: Waiting for the sink
        about: The share of time in which too much was unacknowledged to send more. Near 100%, the sink is the bottleneck.
        unit: percentunit
        queries:
          FEED: max by (namespace, feed) (rate(changefeed_sink_wait_seconds_total{FEEDS}[RATE]))
      - title: Acknowledgement latency
        about: From queueing a message until Kafka has stored it.
        unit: s
        quantiles: changefeed_sink_acknowledgement_seconds
      - title: Checkpoint latency
        about: The wait for the messages, files or rows before a checkpoint, and its own write. Under exactly-once, the commit.
        unit: s
        quantiles: changefeed_sink_checkpoint_seconds
      - title: Batch size
        about: Encoded rows that the pipeline hands to the sink at once. Batches grow with the load.
        unit: bytes
        quantiles: changefeed_sink_batch_size_bytes
      - title: Message size
        about: As the broker counts it, before compression.
        unit: bytes
        quantiles: changefeed_sink_message_size_bytes
      - title: Largest message, as a share of K
        about: Over five minutes. K is the topic's max.message.bytes. Above 100% a row blocks the feed, or needs a stub.
        unit: percentunit
        queries:
          FEED: max by (namespace, feed) (changefeed_sink_largest_message_ratio{FEEDS})
      - title: Limits
        about: T is the feed's max-message-bytes, and K the lowest max.message.bytes of the topics in its status.
        unit: bytes
        queries:
          FEED T: max by (namespace, feed) (changefeed_max_message_bytes{FEEDS})
          FEED K: min by (namespace, feed) (changefeed_topic_max_message_bytes{FEEDS})

  - title: Storage
    panels:
      - title: Files by reason
        about: Data files stored, by why they were closed. Many of the reason room mean that the spool is too small.
        unit: ops
        queries:
          FEED {{reason}}: sum by (namespace, feed, reason) (rate(changefeed_storage_files_total{FEEDS}[RATE]))
      - title: File size
        about: A longer flush-interval gives fewer and larger files, up to file-size.
        unit: bytes
        quantiles: changefeed_storage_file_size_bytes
      - title: Upload time
        about: Of one data file, without its wait for a turn.
        unit: s
        quantiles: changefeed_storage_upload_seconds
      - title: Lines that wait
        about: Encoded, and not yet stored.
        unit: bytes
        queries:
          FEED in memory: sum by (namespace, feed) (changefeed_storage_buffered_bytes{FEEDS})
          FEED in the spool: sum by (namespace, feed) (changefeed_storage_spool_bytes{FEEDS})
      - title: Share of the spool's quota
        about: Near 100%, files close early and the feed waits for uploads. Nothing fails.
        unit: percentunit
        queries:
          FEED: max by (namespace, feed) (changefeed_storage_spool_bytes{FEEDS} / changefeed_storage_spool_quota_bytes)
      - title: Expired files
        about: Data files deleted under file-expiration-days.
        unit: short
        queries:
          FEED: sum by (namespace, feed) (increase(changefeed_storage_expired_files_total{FEEDS}[RATE]))

  - title: Target database
    panels:
      - title: Concurrency
        about: Transactions at once. The limit is the congestion controller's, and worker-count is its ceiling.
        unit: short
        queries:
          FEED running: sum by (namespace, feed) (rate(changefeed_target_busy_seconds_total{FEEDS}[RATE]))
          FEED limit: sum by (namespace, feed) (changefeed_target_concurrency_limit{FEEDS})
          FEED ceiling: sum by (namespace, feed) (changefeed_target_concurrency_ceiling{FEEDS})
      - title: Congestion control
        about: The share of time in each phase. Recovering means that the target refused work or became slow.
        unit: percentunit
        queries:
          FEED {{phase}}: max by (namespace, feed, phase) (avg_over_time(changefeed_target_congestion_phase{FEEDS}[RATE])) > 0
      - title: Retries by cause
        about: Attempts at a transaction that failed for a passing cause. Nothing is lost.
        unit: ops
        queries:
          FEED {{cause}}: sum by (namespace, feed, cause) (rate(changefeed_target_retries_total{FEEDS}[RATE]))
      - title: Transaction latency
        about: From the first statement until the target has answered the commit.
        unit: s
        quantiles: changefeed_target_transaction_seconds
      - title: Changes in a transaction
        about: The mean, before changes to one row are collapsed. It grows with the load.
        unit: short
        queries:
          FEED: >-
            sum by (namespace, feed) (rate(changefeed_sink_messages_total{FEEDS}[RATE]))
            / sum by (namespace, feed) (rate(changefeed_target_transaction_seconds_count{FEEDS}[RATE]))
      - title: Collapsed and conflicting changes
        about: A collapsed change cost the target nothing. One in conflict waited for another transaction with its key.
        unit: ops
        queries:
          FEED collapsed: sum by (namespace, feed) (rate(changefeed_target_collapsed_changes_total{FEEDS}[RATE]))
          FEED in conflict: sum by (namespace, feed) (rate(changefeed_target_conflicts_total{FEEDS}[RATE]))
      - title: Time in DDL
        about: No rows are applied meanwhile. A statement counts once it has ended.
        unit: s
        queries:
          FEED: sum by (namespace, feed) (increase(changefeed_target_ddl_seconds_total{FEEDS}[RATE]))

  - title: Server
    panels:
      - title: CPU
        about: 100% is one core.
        unit: percentunit
        queries:
          FEED: sum by (namespace, feed) (rate(process_cpu_seconds_total{FEEDS, job="changefeed-worker"}[RATE]))
          "{{pod}}": sum by (pod) (rate(process_cpu_seconds_total{job="changefeed-operator"}[RATE]))
      - title: Memory
        about: Resident.
        unit: bytes
        queries:
          FEED: sum by (namespace, feed) (process_resident_memory_bytes{FEEDS, job="changefeed-worker"})
          "{{pod}}": sum by (pod) (process_resident_memory_bytes{job="changefeed-operator"})
      - title: Open files
        about: File descriptors, sockets included.
        unit: short
        queries:
          FEED: sum by (namespace, feed) (process_open_fds{FEEDS, job="changefeed-worker"})
          "{{pod}}": sum by (pod) (process_open_fds{job="changefeed-operator"})
      - title: Uptime
        about: It falls to zero at each restart.
        unit: s
        queries:
          FEED: time() - max by (namespace, feed) (process_start_time_seconds{FEEDS, job="changefeed-worker"})
          "{{pod}}": time() - max by (pod) (process_start_time_seconds{job="changefeed-operator"})
      - title: Versions
        about: How many processes run each.
        unit: short
        queries:
          "{{program}} {{version}}": count by (program, version) (changefeed_build_info)

  - title: Operator
    panels:
      - title: Feeds by state
        about: Of every feed that the operator watches.
        unit: short
        queries:
          "{{state}}": sum by (state) (changefeed_operator_feeds)
      - title: Leaders and outdated workers
        about: Each install has one leader. Outdated workers wait for their turn in an upgrade.
        unit: short
        queries:
          leaders: sum(changefeed_operator_leader)
          outdated workers: sum(changefeed_operator_workers_outdated)
      - title: Work
        about: Passes over a feed, requests for a worker's report, and writes to the API server.
        unit: ops
        queries:
          passes: sum(rate(changefeed_operator_reconciles_total[RATE]))
          failed passes: sum(rate(changefeed_operator_reconcile_errors_total[RATE]))
          reports {{outcome}}: sum by (outcome) (rate(changefeed_operator_reports_total[RATE]))
          writes {{object}}: sum by (object) (rate(changefeed_operator_writes_total[RATE]))
