//! From `kubectl apply` to messages that Kafka Connect accepts.

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Cluster, JsonConverter, Mysql, PATIENCE, eventually};
use serde_json::{Value, json};

use super::scenario;

#[test]
fn changes_arrive_in_order_and_connect_sees_start_ts() -> Result<()> {
    scenario("delivery", async |s| {
        s.kubectl.apply(&s.feed.clone().set("sink.debezium.include-start-ts", true).manifest()).await?;
        s.kubectl.run(&["wait", "--for=condition=Ready", "--timeout=120s", &s.object]).await?;

        let alter = "ALTER TABLE orders ADD COLUMN total INT";
        let statements = format!(
            "USE delivery;
             INSERT INTO orders VALUES (1, 'tea'), (2, 'café');
             UPDATE orders SET note = NULL WHERE id = 1;
             {alter};
             INSERT INTO orders VALUES (3, 'cake', 12);
             DELETE FROM orders WHERE id = 2"
        );
        s.mysql.exec(&statements).await?;
        let records = eventually("six messages", PATIENCE, async || {
            let records = s.kafka.records(&s.feed.topic).await?;
            ensure!(records.len() >= 6, "{records:#?}");
            Ok(records)
        })
        .await?;

        let seen = JsonConverter::convert(&records).await?;
        let story: Vec<_> = seen
            .iter()
            .map(|message| match &message.value["ddl"] {
                Value::Null => {
                    json!([message.key, message.value["op"], message.value["before"], message.value["after"]])
                }
                ddl => json!([message.key, ddl]),
            })
            .collect();
        let expected = [
            json!([{"id": 1}, "c", null, {"id": 1, "note": "tea"}]),
            json!([{"id": 2}, "c", null, {"id": 2, "note": "café"}]),
            json!([{"id": 1}, "u", {"id": 1, "note": "tea"}, {"id": 1, "note": null}]),
            json!([{"databaseName": "delivery"}, alter]),
            json!([{"id": 3}, "c", null, {"id": 3, "note": "cake", "total": 12}]),
            json!([{"id": 2}, "d", {"id": 2, "note": "café", "total": null}, null]),
        ];
        assert_eq!(story, expected);

        let mut starts = Vec::new();
        for (message, record) in seen.iter().zip(&records) {
            let start_ts = message.value["source"]["start_ts"].as_i64();
            if message.value["ddl"].is_string() {
                assert_eq!(start_ts, None);
                continue;
            }
            let start_ts = start_ts.with_context(|| format!("Connect sees no start_ts in {message:?}"))?;
            let commit_ts = record.value_json()?["payload"]["source"]["commit_ts"].as_i64().context("no commit_ts")?;
            assert!(0 < start_ts && start_ts < commit_ts, "{start_ts} and {commit_ts}");
            starts.push(start_ts);
        }
        starts.dedup();
        assert_eq!(starts.len(), 4, "one for each transaction: {starts:?}");
        Ok(())
    })
}

#[test]
fn kubectl_shows_a_running_feed_and_never_its_password() -> Result<()> {
    scenario("status", async |s| {
        let first = s.start_and_deliver_one().await?["status"]["checkpoint"]["position"].clone();
        s.wait_for_status("the checkpoint to move", |status| status["checkpoint"]["position"] != first).await?;

        let [ready, state, lag, checkpoint, _age, message] = s.columns().await?;
        assert_eq!([ready, state], ["True", "Running"]);
        assert!(lag.ends_with('s'), "{lag}");
        assert!(checkpoint.starts_with("20") && checkpoint.ends_with('Z'), "{checkpoint}");
        assert_ne!(message, "");
        s.wait_for_event("Normal", "Streaming").await?;

        let operator = s.cluster.in_namespace(Cluster::OPERATOR_NAMESPACE);
        let visible = [
            s.kubectl.run(&["get", "cf,configmaps,deployments,pods,events", "-o", "yaml"]).await?,
            s.kubectl.run(&["logs", &s.pod_name().await?]).await?,
            operator.run(&["logs", "--selector=!none", "--tail=-1"]).await?,
        ];
        for text in visible {
            assert!(!text.is_empty() && !text.contains(Mysql::PASSWORD), "{text}");
        }
        Ok(())
    })
}
