//! Who fills the topics. All write the same messages, with lz4, `acks=all` and idempotence.

pub mod ceiling;
pub mod debezium;
mod protocol;
mod sink;
mod stream;
pub mod worker;

use std::fmt;

use changefeed_e2e::Process;
pub use protocol::Protocol;
pub use sink::Sink;
pub use stream::Stream;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Contender {
    Debezium,
    Worker,
    /// The worker with `sink.delivery: exactly-once`
    ExactlyOnce,
    Ceiling,
}

impl fmt::Display for Contender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Debezium => "Debezium",
            Self::Worker => "changefeed",
            Self::ExactlyOnce => "exactly-once",
            Self::Ceiling => "ceiling",
        })
    }
}

/// To explain why a contender failed.
pub fn log_end(process: &Process) -> String {
    let log = process.logs();
    let lines: Vec<_> = log.lines().map(|line| format!("{line:.400}\n")).collect();
    format!("its log ends with\n{}", lines[lines.len().saturating_sub(30)..].concat())
}
