//! The copy of existing rows, as kubectl shows it.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Scenario, scenario};

const ROWS: i64 = 1000;

async fn copied_ids(s: &Scenario) -> Result<BTreeSet<i64>> {
    let mut ids = BTreeSet::new();
    for record in s.kafka.records(&s.feed.topic).await? {
        let change = &record.value_json()?["payload"];
        ids.extend(change["after"]["id"].as_i64().filter(|_| change["op"] == "r"));
    }
    Ok(ids)
}

#[test]
fn a_copy_shows_its_progress_and_a_snapshot_feed_finishes() -> Result<()> {
    scenario("copy", async |s| {
        s.orders.insert_sized(&(1..=ROWS).map(|id| (id, 1)).collect::<Vec<_>>()).await?;
        let throttled = s.feed.clone().set("source.mode", Value::Null);
        s.start(&throttled.set("source.snapshot", json!({"chunk-rows": 2, "max-rows-per-second": 2}))).await?;

        let has_progress = |status: &Value| status["copy"]["rows"].as_i64() > Some(0);
        let copy = s.wait_for_status("some rows to be copied", has_progress).await?["status"]["copy"].take();
        assert_eq!(json!([copy["complete"], copy["tablesDone"], copy["tablesTotal"]]), json!([false, 0, 1]), "{copy}");
        let [ready, state, .., message] = s.columns().await?;
        assert_eq!([ready, state], ["True", "Running"]);
        assert!(message.contains("0 of 1 tables"), "{message}");
        s.wait_for_event("Normal", "Copying").await?;

        s.kubectl.apply(&s.feed.clone().set("source.mode", "snapshot").manifest()).await?;
        s.kubectl.run(&["wait", "--for=condition=Finished", "--timeout=120s", &s.object]).await?;
        assert_eq!(copied_ids(s).await?, (1..=ROWS).collect());
        let [ready, state, lag, ..] = s.columns().await?;
        assert_eq!([ready, state, lag], ["True", "Finished", ""]);
        s.wait_for_event("Normal", "CopyCompleted").await?;
        s.wait_for_event("Normal", "Finished").await?;
        assert_eq!(s.pod().await?["status"]["containerStatuses"][0]["restartCount"], 0);
        Ok(())
    })
}
