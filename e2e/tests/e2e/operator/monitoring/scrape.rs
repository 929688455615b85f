//! A real Prometheus finds a loaded worker and the operator through the chart's PodMonitors.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use changefeed_e2e::storage::{Prefix, StoreKind};
use changefeed_e2e::{Feed, Kafka, Mysql, MysqlOptions, Orders, PATIENCE, Prometheus, Worker, Workers, eventually};
use jiff::Timestamp;
use regex::Regex;
use serde_json::{Value, json};

use super::dashboard::View;
use super::targets::{add_pod, scrape_config};
use super::{Installation, Rendered, items, read, text};
use crate::kafka_source::rig::{Rig as Stream, row, watermark};
use crate::mysql_sink::rig::{Rig, settle, shared_servers};

#[tokio::test]
async fn every_panel_and_alert_works_on_what_prometheus_scrapes() -> Result<()> {
    let since = Timestamp::now();
    let mysql = Mysql::start_with(MysqlOptions::default().flag("--binlog-expire-logs-seconds=6"));
    let (installation, mysql, kafka) = tokio::try_join!(Installation::start(), mysql, Kafka::shared())?;
    let (operator, namespace) = tokio::try_join!(installation.start_operator(&[]), installation.namespace())?;
    let rendered = Rendered::with(&installation, &["monitoring.alerts.lagSeconds=3"]).await?;

    // Its copy outlasts the test.
    let feed = Feed { namespace: namespace.name.clone(), ..Feed::new("watched", &mysql, kafka) }
        .set("source.mode", "snapshot-and-follow")
        .set("source.snapshot.max-rows-per-second", 10)
        .set("source.spill-quota", "5Mi")
        .set("filter", json!({"rules": ["shop.*"], "row-conditions": [{"matcher": ["shop.*"], "where": "id > 0"}]}));
    kafka.create_topic(&feed.topic, 1, &[("max.message.bytes", "100000")]).await?;
    let orders = Orders::create(&mysql, "shop", kafka, &feed.topic).await?;
    orders.insert_sized(&Vec::from_iter((1..=5000).map(|id| (id, 1)))).await?;
    let worker = Worker::start(&feed.manifest())?;
    namespace.apply(&feed.resource().to_string()).await?;
    namespace.apply_feed(&[("suspend", json!(true))]).await?;

    let deployment = format!("deployment/changefeed-{}", feed.name);
    add_pod(&namespace, &namespace.wait_for(&deployment, "to exist", |_| true).await?, &worker.address()).await?;
    add_pod(&installation.server, rendered.first("Deployment")?, &operator.address()).await?;
    let configs = rendered.all("PodMonitor").map(|monitor| scrape_config(monitor, installation.server.kubeconfig()));
    let prometheus = Prometheus::start(&configs.collect::<Result<Vec<_>>>()?, rendered.rules()?).await?;
    let holds = async |expression: &str| wait_until_it_holds(&prometheus, expression).await;

    holds("changefeed_ready == 1 and changefeed_source_retention_seconds == 6").await?;
    orders.insert_sized(&Vec::from_iter((-99..=0).chain(10_001..=10_500).map(|id| (id, 1000)))).await?;
    orders.insert_sized(&[(20_000, 85_000)]).await?;
    holds(r#"changefeed_changes_total{kind="insert"} == 501"#).await?;
    let rows = |stage| format!(r#"sum(changefeed_stage_rows_total{{stage="{stage}"}})"#);
    holds(&format!("{} - {} == 100", rows("read"), rows("transform"))).await?;
    holds(&format!("{0} == {1} and {0} == {2} > 501", rows("transform"), rows("encode"), rows("send"))).await?;
    holds("count(changefeed_stage_busy_seconds_total > 0) == 4").await?;
    holds("changefeed_sink_message_size_bytes_sum == changefeed_sink_bytes_total > 585000").await?;
    holds("changefeed_sink_message_size_bytes_count == changefeed_sink_messages_total").await?;
    holds("changefeed_sink_largest_message_ratio > 0.85 < 0.9").await?;
    holds(r#"ALERTS{alertname="ChangefeedMessageNearLimit", alertstate="firing"}"#).await?;
    let has_rates = async || {
        let rates = worker.report().await?["rates"].take();
        let [changes, bytes] = ["changesPerSecond", "bytesPerSecond"].map(|name| rates[name].as_f64().unwrap_or(0.0));
        ensure!(changes > 0.0 && bytes > 100.0 * changes, "{rates}");
        Ok(())
    };
    worker.wait_until("the report to have rates", has_rates).await?;

    // 8 MiB of a prepared transaction stay in memory. Then a row blocks the feed, with 2 MB of binlog after it.
    let large = Vec::from_iter((30_001..=30_013).map(|id| format!("({id}, REPEAT('x', 1000000))"))).join(", ");
    mysql.exec(&format!("XA START 'x'; INSERT INTO shop.orders VALUES {large}; XA END 'x'; XA PREPARE 'x'")).await?;
    holds("changefeed_spill_bytes > 4.6e6 < 4.7e6 and changefeed_spill_quota_bytes == 5 * 2^20").await?;
    orders.insert_sized(&[(40_000, 150_000)]).await?;
    orders.insert_sized(&[(40_001, 2_000_000)]).await?;
    holds(r#"increase(changefeed_errors_total{reason="ErrMessageTooLarge"}[5m]) > 0"#).await?;
    holds("changefeed_queue_bytes > 2e6 and changefeed_sink_largest_message_ratio > 1.5").await?;
    for alert in ["Stalled", "Lagging", "RetentionRunningOut", "SpillNearQuota"] {
        let labels = format!(r#"namespace="{}", feed="{}""#, feed.namespace, feed.name);
        holds(&format!(r#"ALERTS{{alertname="Changefeed{alert}", {labels}}}"#)).await?;
    }
    holds(r#"changefeed_operator_feed_state{feed="orders", state="Suspended", reason="Suspended"}"#).await?;
    holds(r#"absent(ALERTS{feed="orders"} or ALERTS{alertname=~".*(Operator|Rollout|Scraped|Restarting).*"})"#).await?;

    // A second feed, to files. One row fills a file, and the next waits for the interval.
    mysql.exec("CREATE DATABASE files; CREATE TABLE files.t (id INT PRIMARY KEY, note TEXT)").await?;
    let prefix = Prefix::shared(StoreKind::Minio, "watched").await?;
    let files = Feed { namespace: namespace.name.clone(), ..Feed::to_storage("written", &mysql, &prefix, "csv") }
        .set("filter.rules", json!(["files.*"]))
        .uri_parameter("flush-interval", "10m")
        .uri_parameter("file-size", 2000);
    let writer = Worker::start(&files.manifest())?;
    namespace.apply(&files.resource().to_string()).await?;
    let deployment = format!("deployment/changefeed-{}", files.name);
    add_pod(&namespace, &namespace.wait_for(&deployment, "to exist", |_| true).await?, &writer.address()).await?;
    holds("changefeed_storage_flush_interval_seconds == 600 and changefeed_ready == 1").await?;
    mysql.exec("INSERT INTO files.t VALUES (1, REPEAT('x', 2000)); INSERT INTO files.t VALUES (2, '')").await?;
    holds(r#"changefeed_storage_files_total{reason="size"} == 1"#).await?;
    holds("changefeed_storage_file_size_bytes_sum == changefeed_sink_bytes_total > 2000 < 2100").await?;
    holds("changefeed_storage_upload_seconds_count == 1 and changefeed_storage_buffered_bytes > 0").await?;
    holds(&format!(
        r#"min_over_time(changefeed_lag_seconds{{feed="{}"}}[2s]) > 3
           unless on (feed) ALERTS{{alertname="ChangefeedLagging"}}"#,
        files.name
    ))
    .await?;

    // A third, to a database. Three of its changes are updates of one row in one event, so they share a batch.
    let (origin, target) = shared_servers().await?;
    let mut rig = Rig::on(origin, target, "CREATE TABLE t (id INT PRIMARY KEY, n INT)").await?;
    rig.feed.namespace.clone_from(&namespace.name);
    let applier = Worker::start(&rig.feed.manifest())?;
    namespace.apply(&rig.feed.resource().to_string()).await?;
    let deployment = format!("deployment/changefeed-{}", rig.feed.name);
    add_pod(&namespace, &namespace.wait_for(&deployment, "to exist", |_| true).await?, &applier.address()).await?;
    settle(&applier, origin).await?;
    holds("changefeed_target_concurrency_limit == 4 and changefeed_target_concurrency_ceiling == 16").await?;
    rig.exec("INSERT INTO t VALUES (1, 0), (1, 0), (1, 0), (1, 0) ON DUPLICATE KEY UPDATE n = n + 1").await?;
    holds("changefeed_sink_messages_total == 4 and changefeed_target_collapsed_changes_total >= 2").await?;
    holds("changefeed_target_transaction_seconds_count >= 1 and changefeed_target_busy_seconds_total > 0").await?;
    rig.exec("ALTER TABLE t ADD note TEXT").await?;
    holds("changefeed_target_ddl_statements_total >= 1 and changefeed_target_ddl_seconds_total > 0").await?;
    holds("sum(changefeed_target_congestion_phase) == 1 and count(changefeed_target_retries_total) == 4").await?;
    holds(r#"count(scrape_samples_scraped{job="changefeed-worker"} > 100 < 200) == 3"#).await?;

    // A fourth, from a topic and with two workers. The second one's last row waits for a watermark.
    let stream = Stream::on(kafka, 2).await?;
    stream.send(&[row(0, 1), watermark(0, 9), row(1, 2), watermark(1, 2), row(1, 3)]).await?;
    let mut relayed = stream.feed_with_watermarks().set("workers", 2);
    relayed.namespace.clone_from(&namespace.name);
    let relays = Workers::start(&relayed)?;
    namespace.apply(&relayed.resource().to_string()).await?;
    for (prefix, relay) in ["changefeed", "changefeed1"].into_iter().zip(relays.iter()) {
        let deployment = format!("deployment/{prefix}-{}", relayed.name);
        add_pod(&namespace, &namespace.wait_for(&deployment, "to exist", |_| true).await?, &relay.address()).await?;
    }
    holds(r#"changefeed_sorter_waiting_changes{worker="1"} == 1 and changefeed_sorter_memory_bytes > 0"#).await?;
    holds(r#"changefeed_source_distance_offsets{worker="1"} > 0"#).await?;
    holds(r#"count(scrape_samples_scraped{worker!=""} > 100 < 210) == 2"#).await?;
    let has_shares = |feed: &Value| {
        items(&feed["status"]["workers"]).iter().map(|line| text(&line["share"])).eq(["partition 0", "partition 1"])
    };
    namespace.wait_for(&format!("cf/{}", relayed.name), "each worker's share", has_shares).await?;

    let all = format!("{}|{}|{}|{}", feed.name, files.name, rig.feed.name, relayed.name);
    let (dashboard, view) = (rendered.dashboard()?, View { namespace: &feed.namespace, feed: &all, since });
    eventually("data in every panel", PATIENCE, async || view.check_panels(&prometheus, &dashboard).await).await?;
    assert_eq!(view.choices(&prometheus, &dashboard, "namespace").await?, json!([feed.namespace]));
    let names = json!([rig.feed.name, "orders", relayed.name, feed.name, files.name]);
    assert_eq!(view.choices(&prometheus, &dashboard, "feed").await?, names);
    check_rules(&prometheus, rendered.alerts()?).await?;
    check_manual(&prometheus).await?;

    namespace.run(&["delete", "cf/orders"]).await?;
    holds(r#"absent(changefeed_operator_feed_state{feed="orders"})"#).await?;
    // Last, since it is measured seldom.
    holds("changefeed_source_distance_bytes > 2.15e6 < 2.2e6").await
}

pub async fn wait_until_it_holds(prometheus: &Prometheus, expression: &str) -> Result<()> {
    eventually(expression, PATIENCE, async || {
        if prometheus.query(expression).await?.is_empty() {
            let mut seen = Vec::new();
            for name in metrics_in(expression) {
                seen.extend(prometheus.query(name).await?.into_iter().map(|series| series.to_string()));
            }
            anyhow::bail!("{}", seen.join("\n"));
        }
        Ok(())
    })
    .await
}

fn metrics_in(expression: &str) -> Vec<&str> {
    let words = expression.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    words
        .filter(|word| ["changefeed_", "process_", "scrape_", "ALERTS"].iter().any(|it| word.starts_with(it)))
        .collect()
}

/// A rule over a metric that nothing serves would pass its own test, and never fire.
async fn check_rules(prometheus: &Prometheus, alerts: &[Value]) -> Result<()> {
    let loaded = prometheus.api("rules", &[]).await?;
    let loaded = items(&loaded["groups"][0]["rules"]);
    assert_eq!(loaded.len(), alerts.len());
    for rule in loaded {
        ensure!(rule["health"] == "ok", "{rule}");
        for name in metrics_in(text(&rule["query"])) {
            ensure!(!prometheus.query(name).await?.is_empty(), "{} needs {name}", rule["name"]);
        }
    }
    Ok(())
}

/// The tables of docs/monitoring.md list exactly what was scraped.
async fn check_manual(prometheus: &Prometheus) -> Result<()> {
    let names =
        prometheus.api("label/__name__/values", &[("match[]", r#"{__name__=~"(changefeed|process)_.*"}"#)]).await?;
    let histogram = Regex::new("_(bucket|sum|count)$")?;
    let scraped: BTreeSet<_> =
        items(&names).iter().map(|name| histogram.replace(text(name), "").into_owned()).collect();
    let manual = read("docs/monitoring.md")?;
    let first_cells = manual.lines().filter_map(|line| line.strip_prefix("| ")?.split(" | ").next());
    let listed: BTreeSet<_> = first_cells.flat_map(metrics_in).map(str::to_owned).collect();
    let (unlisted, absent) = (&scraped - &listed, &listed - &scraped);
    ensure!(unlisted.is_empty() && absent.is_empty(), "docs/monitoring.md lacks {unlisted:?}, and invents {absent:?}");
    Ok(())
}
