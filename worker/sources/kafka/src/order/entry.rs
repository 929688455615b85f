//! One row or DDL message, as it waits in a sorter.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use bytes::Bytes;
use changefeed_model::packed::{self, byte, number, put_number, put_value};
use changefeed_model::{KafkaOrigin, Origin, Result, Row, RowBatch, RowBatchBuilder, RowImage, RowOp, TableDef, Tso};

use super::sorter::damaged;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Subject {
    /// Of the table with that number on the shelf. Values follow, unless the filter leaves the table out.
    Row { table: u64, op: RowOp },
    /// The statement with that digest on the shelf.
    Ddl { digest: u64 },
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    pub subject: Subject,
    pub partition: i32,
    pub offset: i64,
    pub timestamp_millis: Option<i64>,
    /// Within its message.
    pub index: u64,
    pub commit_ts: Tso,
    pub start_ts: Tso,
    /// Digests of the row's old and new key. Zero stands for none.
    pub keys: [u64; 2],
    pub has_tso: bool,
    pub is_declared: bool,
    pub is_key_only: bool,
    /// No later change of its message waits.
    pub ends_message: bool,
}

impl Entry {
    /// `scratch` only saves the record from growing.
    pub(super) fn pack(&self, row: Option<Row<'_>>, scratch: &mut Vec<u8>) -> Vec<u8> {
        let (op, name) = match self.subject {
            Subject::Row { table, op } => (Some(op), table),
            Subject::Ddl { digest } => (None, digest),
        };
        let flags = [op.is_some(), self.timestamp_millis.is_some(), self.has_tso, self.is_declared, self.is_key_only];
        scratch.clear();
        scratch.push(flags.iter().rfold(u8::from(self.ends_message), |bits, flag| bits << 1 | u8::from(*flag)));
        op.into_iter().for_each(|op| packed::put_op(scratch, op));
        let signed = [self.partition.into(), self.offset, self.timestamp_millis.unwrap_or(0)].map(i64::cast_unsigned);
        let others = [name, self.index, self.commit_ts.0, self.start_ts.0, self.keys[0], self.keys[1]];
        signed.into_iter().chain(others).for_each(|part| put_number(scratch, part));
        for image in row.into_iter().flat_map(|row| [row.before(), row.after()]).flatten() {
            image.values().for_each(|value| put_value(scratch, value));
        }
        scratch.clone()
    }

    /// Also returns where the values begin.
    pub(super) fn unpack(record: &[u8]) -> Result<(Self, usize)> {
        let mut input = record;
        let entry = Self::read(&mut input).ok_or_else(damaged)?;
        Ok((entry, record.len() - input.len()))
    }

    fn read(input: &mut &[u8]) -> Option<Self> {
        let bits = byte(input)?;
        let [is_row, is_dated, has_tso, is_declared, is_key_only, ends_message] =
            std::array::from_fn(|at| bits >> at & 1 == 1);
        let op = if is_row { Some(packed::op(input)?) } else { None };
        let mut numbers = [0; 9];
        for part in &mut numbers {
            *part = number(input)?;
        }
        let [partition, offset, millis, name, index, commit_ts, start_ts, old, new] = numbers;
        Some(Self {
            subject: op.map_or(Subject::Ddl { digest: name }, |op| Subject::Row { table: name, op }),
            partition: partition.cast_signed().try_into().ok()?,
            offset: offset.cast_signed(),
            timestamp_millis: is_dated.then_some(millis.cast_signed()),
            index,
            commit_ts: Tso(commit_ts),
            start_ts: Tso(start_ts),
            keys: [old, new],
            has_tso,
            is_declared,
            is_key_only,
            ends_message,
        })
    }

    pub(super) fn origin(&self, topic: &Arc<str>) -> Origin {
        let Self { partition, offset, timestamp_millis, is_key_only, .. } = *self;
        Origin::Kafka(KafkaOrigin { topic: topic.clone(), partition, offset, timestamp_millis, is_key_only })
    }
}

/// The row's values borrow from `values`.
pub(super) fn batch(table: &Arc<TableDef>, op: RowOp, origin: Origin, values: &Bytes) -> Result<RowBatch> {
    let (mut batch, mut input) = (RowBatchBuilder::new(table.clone(), op, origin, values.clone()), &values[..]);
    for _ in 0..table.columns.len() * if op == RowOp::Update { 2 } else { 1 } {
        batch.push(packed::value(&mut input).ok_or_else(damaged)?);
    }
    Ok(batch.finish())
}

/// Where the message names no key, all columns stand for one. The target may still have a key, and a change's old image
/// is the new one of the change before it, so each row's changes are linked all the same.
pub(super) fn key_columns(table: &TableDef) -> impl Iterator<Item = usize> {
    let key = table.handle_key();
    key.iter().copied().chain(0..if key.is_empty() { table.columns.len() } else { 0 })
}

/// Zero for an image that the row lacks, and for the second of two that are the same.
pub(super) fn keys(row: Row<'_>, table_digest: u64, scratch: &mut Vec<u8>) -> [u64; 2] {
    let columns = &row.table().columns;
    // A delete that has only its key may have the columns in another order than a whole row.
    let mut of = |image: RowImage<'_>| {
        let of_column = |at: usize| {
            scratch.clear();
            put_value(scratch, image.get(at));
            digest(&(table_digest, &columns[at].name, &*scratch))
        };
        key_columns(row.table()).map(of_column).fold(0, u64::wrapping_add).max(1)
    };
    let [old, new] = [row.before(), row.after()].map(|image| image.map_or(0, &mut of));
    [old, if new == old { 0 } else { new }]
}

/// Only ever compared with others of the same process.
pub(super) fn digest(value: &impl Hash) -> u64 {
    let mut hasher = std::hash::DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
