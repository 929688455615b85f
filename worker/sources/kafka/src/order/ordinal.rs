//! A change's place in a transaction that watermarks have merged. Checkpoints hold it.
//!
//! It follows from the change's own partition, and from whether the transaction is spread, which the ordinal itself
//! tells. So a worker that reads other partitions than the one that stored it can still tell what it covers.

use changefeed_model::{Fault, Reason, Result};

const NUMBER_BITS: u32 = 35;
const PARTITION_BITS: u32 = 19;
const PHASE_BITS: u32 = 3;
/// Keeps an ordinal within a signed number.
const STAGE_BITS: u32 = 6;
/// A statement has this many bits of `number` for the tables that it names.
pub(super) const PART_BITS: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    Ddl,
    /// All rows, unless the transaction is spread: unless some table has rows in several partitions.
    InPlace,
    /// A delete that no change of its key precedes.
    FirstDelete,
    Middle,
    /// A new image that no change of its keys follows.
    LastImage,
}

/// `stage` rises at DDL that follows rows. `number` counts the transaction's rows in the partition, before filtering.
pub(super) fn ordinal(stage: u64, phase: Phase, partition: i32, number: u64) -> Result<u64> {
    let parts = [
        (stage, STAGE_BITS, "rounds of DDL between its rows"),
        (phase as u64, PHASE_BITS, "phases"),
        (partition.cast_unsigned().into(), PARTITION_BITS, "partitions"),
        (number, NUMBER_BITS, "changes in one partition"),
    ];
    parts.into_iter().try_fold(0, |ordinal, (part, bits, what)| match part + 1 < 1 << bits {
        true => Ok(ordinal << bits | part),
        false => Err(Fault::new(Reason::ErrUnsupportedEvent, format!("one commit_ts has over {part} {what}"))
            .with_remedy("Set source.watermarks to false until the feed has passed it.")),
    })
}

/// Whether it is of a row in a transaction that was spread.
pub(super) fn is_spread(ordinal: u64) -> bool {
    (ordinal >> (NUMBER_BITS + PARTITION_BITS)) % (1 << PHASE_BITS) > Phase::InPlace as u64
}
