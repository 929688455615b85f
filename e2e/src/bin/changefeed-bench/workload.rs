//! What is measured, and at which size.

use std::fmt;

use crate::data::{Dataset, Shape};

/// In the order in which they run. Neighbours with the same dataset share a server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Workload {
    Bulk,
    BulkSchemas,
    Snapshot,
    Protocols,
    KafkaSource,
    Oltp,
    ProtocolsOltp,
    Wide,
    Large,
    Tables,
    Workers,
    Storage,
    Latency,
    Idle,
    Start,
    Growth,
    Mysql,
}

impl Workload {
    /// What is written beforehand, for a workload that drains it. The sizes give the fastest contender a window of
    /// about two seconds, and keep the whole run to about 45 minutes.
    pub fn dataset(self, scale: f64) -> Option<Dataset> {
        let (shape, rows) = match self {
            Self::Bulk | Self::BulkSchemas | Self::Snapshot | Self::Protocols | Self::KafkaSource => {
                (Shape::Bulk, 1_000_000)
            }
            Self::Oltp | Self::ProtocolsOltp => (Shape::Oltp, 600_000),
            Self::Wide => (Shape::Wide, 120_000),
            Self::Large => (Shape::Large, 6_000),
            Self::Tables | Self::Workers => (Shape::Tables, 500_000),
            Self::Storage | Self::Latency | Self::Idle | Self::Start | Self::Growth | Self::Mysql => return None,
        };
        Some(Dataset::scaled(shape, rows, scale))
    }

    pub fn compares_protocols(self) -> bool {
        matches!(self, Self::Protocols | Self::ProtocolsOltp)
    }

    pub fn is_for_worker_alone(self) -> bool {
        self.compares_protocols()
            || matches!(
                self,
                Self::KafkaSource | Self::Workers | Self::Storage | Self::Idle | Self::Start | Self::Growth
            )
    }

    pub fn has_schemas(self) -> bool {
        self == Self::BulkSchemas
    }
}

impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bulk => "Bulk inserts",
            Self::BulkSchemas => "Bulk inserts, with schemas",
            Self::Snapshot => "Snapshot",
            Self::Oltp => "oltp_write_only",
            Self::Protocols => "Protocols, bulk inserts",
            Self::ProtocolsOltp => "Protocols, oltp_write_only",
            Self::Wide => "200 columns",
            Self::Large => "100 KiB rows",
            Self::Tables => "1,000 tables",
            Self::KafkaSource => "The Kafka source",
            Self::Workers => "Several workers",
            Self::Storage => "Object storage",
            Self::Latency => "Latency",
            Self::Idle => "Idle",
            Self::Start => "Start",
            Self::Growth => "Ten times the rows",
            Self::Mysql => "The MySQL sink and diff",
        })
    }
}

/// What [`Workload::Storage`] is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Case {
    Bulk,
    Wide,
    Large,
    Tables,
}

impl Case {
    /// In canal-json each is more than 256 MiB, so that a sink which kept all in memory would miss its target.
    pub fn dataset(self, scale: f64) -> Dataset {
        let (shape, rows) = match self {
            Self::Bulk => (Shape::Bulk, 1_000_000),
            Self::Wide => (Shape::Wide, 40_000),
            Self::Large => (Shape::Large, 4_000),
            Self::Tables => (Shape::Tables, 600_000),
        };
        Dataset::scaled(shape, rows, scale)
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bulk => Workload::Bulk,
            Self::Wide => Workload::Wide,
            Self::Large => Workload::Large,
            Self::Tables => Workload::Tables,
        }
        .fmt(f)
    }
}

/// What [`Workload::Mysql`] is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Part {
    Replica,
    Throttled,
    Diff,
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Replica => "oltp_write_only into MySQL",
            Self::Throttled => "A throttled target",
            Self::Diff => "Equal tables",
        })
    }
}
