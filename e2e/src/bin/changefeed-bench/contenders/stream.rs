//! The topics that a Kafka source is measured on. Each protocol has its defaults.

use std::fmt;

use changefeed_e2e::{Feed, Kafka};
use serde_json::json;

use super::worker;
use crate::data::Source;

const PARTITIONS: u32 = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Stream {
    /// canal-json, without watermarks
    CanalJson,
    /// canal-json with TiDB's extension, which has them
    CanalJsonMerged,
    /// open-protocol, which always has them
    OpenMerged,
    /// debezium with schemas and TiDB's extension
    DebeziumMerged,
}

impl Stream {
    /// Fills a new topic with what has been written so far, spread over its partitions by key, and then finishes.
    pub fn writer(self, source: &Source, kafka: &Kafka) -> Feed {
        let feed = worker::ending_now(worker::from_first_change(worker::plain(source, kafka), source))
            .set("sink.protocol", self.protocol())
            .set("sink.dispatchers", json!([{"matcher": ["*.*"], "partition": "index-value"}]))
            .uri_parameter("partition-num", PARTITIONS);
        if self.needs_extension() { feed.uri_parameter("enable-tidb-extension", true) } else { feed }
    }

    /// A feed of a new name from that topic to a new one, with a message for each row and no others.
    pub fn reader(self, topic: &str, kafka: &Kafka) -> Feed {
        let parameters = if self.needs_extension() { "?enable-tidb-extension=true" } else { "" };
        Feed::from_kafka("bench", kafka, &format!("{topic}{parameters}"), self.protocol())
            .set("sink.protocol", "canal-json")
            .set("sink.kafka-config.compression", "lz4")
    }

    /// Whether its rows go through the sorter, and leave in commit order.
    pub fn has_watermarks(self) -> bool {
        self != Self::CanalJson
    }

    fn protocol(self) -> &'static str {
        match self {
            Self::CanalJson | Self::CanalJsonMerged => "canal-json",
            Self::OpenMerged => "open-protocol",
            Self::DebeziumMerged => "debezium",
        }
    }

    fn needs_extension(self) -> bool {
        matches!(self, Self::CanalJsonMerged | Self::DebeziumMerged)
    }
}

impl fmt::Display for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}, {}", self.protocol(), if self.has_watermarks() { "merged" } else { "as it arrives" }))
    }
}
