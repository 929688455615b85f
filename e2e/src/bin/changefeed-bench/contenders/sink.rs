//! The sinks and formats in which our worker is compared with itself. Each has its defaults.

use std::fmt;

use changefeed_e2e::storage::Prefix;
use changefeed_e2e::{Feed, Kafka};
use serde_json::json;

use super::worker;
use crate::data::{Source, TOPIC_PREFIX};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Sink {
    /// canal-json to Kafka
    Kafka,
    /// canal-json to MinIO
    Json,
    /// csv to MinIO
    Csv,
}

impl Sink {
    /// A feed of a new name from the workload's first change, with a topic or a folder for each table.
    pub fn feed(self, source: &Source, kafka: &Kafka, prefix: &Prefix) -> Feed {
        let feed = worker::from_first_change(worker::plain(source, kafka), source);
        let protocol = match self {
            Self::Kafka => {
                let by_table = json!([{"matcher": ["*.*"], "topic": format!("{TOPIC_PREFIX}.{{schema}}.{{table}}")}]);
                return feed.set("sink.protocol", "canal-json").set("sink.dispatchers", by_table);
            }
            Self::Json => "canal-json",
            Self::Csv => "csv",
        };
        let sink = json!({"uri": prefix.uri(), "protocol": protocol, "secret": "store"});
        Feed { sink_credentials: prefix.credentials(), ..feed.set("sink", sink) }
    }
}

impl fmt::Display for Sink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Kafka => "Kafka, canal-json",
            Self::Json => "MinIO, canal-json",
            Self::Csv => "MinIO, csv",
        })
    }
}
