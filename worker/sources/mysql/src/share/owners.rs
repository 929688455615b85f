//! Which worker a table belongs to. Stored floors rely on the answer, so it must never change.

use std::sync::Arc;

use changefeed_crds::filter::TableFilter;
use changefeed_model::{Fault, Pin, Reason, Result, Share, TableName};
use sha2::{Digest, Sha256};

/// A share, ready to be asked about tables. The default holds them all.
#[derive(Clone, Debug)]
pub struct Holder {
    pub(crate) index: u32,
    pub(crate) workers: u32,
    pins: Arc<[(TableFilter, u32)]>,
}

impl Default for Holder {
    fn default() -> Self {
        Self { index: 0, workers: 1, pins: Arc::default() }
    }
}

impl Holder {
    /// Fails for a share that no valid spec gives, which can only come from a damaged checkpoint.
    pub fn of(Share { index, layout }: &Share) -> Result<Self> {
        let unusable = |why: String| {
            Fault::new(Reason::ErrCheckpointUnreadable, format!("the layout of the workers cannot be used: {why}"))
        };
        let workers = layout.workers;
        if let Some(beyond) = layout.pins.iter().map(|pin| pin.worker).chain([*index]).find(|it| *it >= workers) {
            return Err(unusable(format!("it names worker {beyond} of {workers}")));
        }
        let parse = |Pin { tables, worker }: &Pin| {
            let matcher = TableFilter::parse_with_case(tables, layout.is_case_sensitive);
            matcher.map(|matcher| (matcher, *worker)).map_err(|error| unusable(error.to_string()))
        };
        Ok(Self { index: *index, workers, pins: layout.pins.iter().map(parse).collect::<Result<_>>()? })
    }

    /// Whether the table is this share's, captured or not.
    pub fn holds(&self, name: &TableName) -> bool {
        self.owner(name) == self.index
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.workers == 1
    }

    pub(crate) fn owner(&self, TableName { schema, table }: &TableName) -> u32 {
        if self.is_whole() {
            return 0;
        }
        if let Some((_, worker)) = self.pins.iter().find(|(matcher, _)| matcher.matches(schema, table)) {
            return *worker;
        }
        // Only ASCII is folded, since Unicode's rules change between releases.
        let digest = Sha256::digest(format!("{schema}.{table}").to_ascii_lowercase());
        u32::from_be_bytes([digest[0], digest[1], digest[2], digest[3]]) % self.workers
    }
}
