//! Our worker. Its feed says what to write, and tunes nothing.

use std::time::UNIX_EPOCH;

use anyhow::Result;
use changefeed_e2e::{Feed, Kafka, Worker};
use serde_json::json;

use crate::data::{DATABASE, Source, TOPIC_PREFIX};
use crate::workload::Workload;

/// A feed of a new name, which starts where the workload does.
pub fn feed(workload: Workload, source: &Source, kafka: &Kafka) -> Feed {
    let feed = plain(source, kafka)
        .set("sink.debezium.dialect", "connect")
        .set("sink.debezium.topic-prefix", TOPIC_PREFIX)
        .set("sink.debezium-disable-schema", !workload.has_schemas());
    match workload {
        Workload::Snapshot => feed.set("source.mode", "snapshot"),
        Workload::Idle | Workload::Start => feed.set("source.mode", "snapshot-and-follow"),
        _ => from_first_change(feed, source),
    }
}

/// What all feeds share.
pub(super) fn plain(source: &Source, kafka: &Kafka) -> Feed {
    Feed::new("bench", &source.mysql, kafka)
        .set("filter.rules", json!([format!("{DATABASE}.*")]))
        .set("sink.kafka-config.compression", "lz4")
}

pub fn from_first_change(feed: Feed, source: &Source) -> Feed {
    feed.set("source.start-from", json!({"file": source.first_file, "offset": 4}))
}

/// Makes the feed finish after what has been written so far.
pub fn ending_now(feed: Feed) -> Feed {
    feed.set("target-ts", now_as_tso())
}

pub fn now_as_tso() -> String {
    let millis = UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
    ((millis + 1) << 18).to_string()
}

/// It stays once it has finished, so that its memory can be read.
pub fn start(feed: &Feed) -> Result<Worker> {
    Worker::start_with(&feed.manifest(), &["--stay-when-finished"])
}
