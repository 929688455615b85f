//! A prefix in a bucket or a folder, which the judge reads while it grows.

use std::time::Duration;

use anyhow::Result;
use changefeed_e2e::Feed;
use changefeed_e2e::storage::{Format, Prefix};
use serde_json::json;

use super::Sink;
use crate::faults::audit::{Audit, Bench, Reader};
use crate::faults::fault::Mode;
use crate::faults::judge::{Finding, Inspector, Judge, Tables};
use crate::faults::plan::block_on;

pub struct Files {
    pub prefix: Prefix,
    /// The worker's way to it, on which faults can lie that spare the judge.
    pub uri: String,
    pub protocol: &'static str,
}

impl Sink for Files {
    const MODES: &[Mode] = &[Mode::AtLeastOnce];

    fn aim(&self, feed: Feed, _: Mode) -> Feed {
        let feed = Feed { sink_credentials: self.prefix.credentials(), ..feed };
        let mut feed = feed.set("sink", json!({"uri": self.uri, "protocol": self.protocol}));
        if feed.sink_credentials.is_some() {
            feed = feed.set("sink.secret", "store");
        }
        // A large transaction lies in several files, which are stored before any barrier asks for them.
        let feed = feed.uri_parameter("flush-interval", "500ms").uri_parameter("file-size", 256 << 10);
        match self.protocol {
            "csv" => feed.set("sink.csv", json!({"include-commit-ts": true, "output-old-value": true})),
            _ => feed.uri_parameter("enable-tidb-extension", true),
        }
    }

    fn audit(self, feed: &Feed, _: Mode) -> Result<Audit> {
        Ok(Audit::start(Judge::of_tables(), Inspector::new(self.prefix, Format::of(feed))))
    }
}

impl Reader for Inspector {
    const REST: Duration = Duration::from_millis(200);

    /// A store whose errors last shows as a feed that does not recover.
    fn look(&mut self, bench: &Bench) -> Result<()> {
        match block_on(self.inspect(bench)) {
            Err(error) if error.is::<Finding>() => Err(error),
            _ => Ok(()),
        }
    }

    fn review(&mut self, bench: &Bench, source: &Tables) -> Result<()> {
        block_on(self.conclude(bench, source))
    }
}
