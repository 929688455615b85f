//! A MySQL server, whose binlog the judge reads while it grows.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use changefeed_e2e::Feed;
use serde_json::json;

use super::Sink;
use crate::differential::workload::now_millis;
use crate::faults::audit::{Audit, Bench, Reader};
use crate::faults::bank;
use crate::faults::fault::Mode;
use crate::faults::judge::target::{Entry, Examiner, Log};
use crate::faults::plan::block_on;

pub struct Target {
    /// The worker's way to it.
    pub address: String,
    pub data_folder: PathBuf,
    pub source_socket: PathBuf,
}

impl Sink for Target {
    const MODES: &[Mode] = &Mode::ALL;

    fn aim(&self, feed: Feed, mode: Mode) -> Feed {
        let (bank, checkpoints) = databases(&feed);
        let feed = feed
            .into_mysql(&self.address)
            .set("sink.delivery", mode.name())
            .set("sink.checkpoint-database", checkpoints)
            // The proxy must tell the statements apart.
            .set("sink.tls.mode", "disabled");
        match mode {
            Mode::ExactlyOnce => feed,
            Mode::AtLeastOnce => feed.set("filter.rules", json!([format!("{bank}.*"), format!("!{bank}.journal")])),
        }
    }

    fn audit(self, feed: &Feed, mode: Mode) -> Result<Audit> {
        let (bank, checkpoints) = databases(feed);
        let log = Log::new(self.data_folder, bank.clone(), checkpoints);
        Ok(Audit::start(Examiner::new(mode), Follower { log, source_socket: self.source_socket, bank }))
    }
}

/// The bank's, and one for the checkpoint of this feed alone.
fn databases(feed: &Feed) -> (String, String) {
    let bank = feed.spec["filter"]["rules"][0].as_str().unwrap_or_default().trim_end_matches(".*");
    (bank.to_owned(), bank.replace("bank", "checkpoints"))
}

struct Follower {
    log: Log,
    source_socket: PathBuf,
    bank: String,
}

impl Reader<Examiner> for Follower {
    const REST: Duration = Duration::from_millis(100);

    fn look(&mut self, bench: &Bench<Examiner>) -> Result<()> {
        let entries = self.log.read()?;
        let has_checkpoint =
            entries.iter().any(|entry| matches!(entry, Entry::Transaction { checkpoint: Some(_), .. }));
        // The source may be down.
        let sample = || block_on(bank::sample(self.source_socket.clone(), self.bank.clone())).ok();
        let sample = has_checkpoint.then(sample).flatten();
        Ok(bench.judge().hear(entries, sample, now_millis() as u64)?)
    }
}
