//! Turns rows into changes, and addresses their messages.

use std::ops::Range;
use std::sync::Arc;

use changefeed_crds::settings::CodecSettings;
use changefeed_model::{
    Claim, Fault, Message, Messages, Origin, Reason, Result, Row, RowBatch, RowEncoder, RowOp, TableDef, Transaction,
    UniqueColumns,
};

use super::partition::Partition;
use super::{Change, Stamp, Stub, TableFormat, large};

pub struct Rows<T> {
    pub format: T,
    topic: Option<Arc<str>>,
    partition: Partition,
    /// Those whose change splits an update.
    unique_columns: UniqueColumns,
    codec: Arc<CodecSettings>,
}

impl<T: TableFormat> Rows<T> {
    pub fn new(format: T, table: &TableDef, codec: Arc<CodecSettings>) -> Result<Self> {
        Ok(Self {
            format,
            topic: table.topic().cloned(),
            partition: Partition::of(table, &codec.time_zone)?,
            unique_columns: if codec.splits_key_changes { UniqueColumns::of(table) } else { UniqueColumns::at(vec![]) },
            codec,
        })
    }

    /// `stubs` has an entry for each of the row's messages, or none at all.
    #[inline]
    fn write(&self, row: Row<'_>, stamp: Stamp, stubs: &[Option<Stub<'_>>], out: &mut Messages) -> Result<()> {
        let mut write = |nth: usize, op, old, image| {
            let (change, mut message) = (Change { op, row, old, image }, out.draft());
            self.format.write(change, stamp, stubs.get(nth).copied().flatten(), &mut message)?;
            message.address(self.topic.as_ref(), self.partition.place(change, stamp.commit_ts)?);
            Ok(())
        };
        match (row.before(), row.after()) {
            (Some(old), Some(new)) if self.unique_columns.differ(old, new) => {
                write(0, RowOp::Delete, None, old)?;
                write(1, RowOp::Insert, None, new)
            }
            (old, Some(new)) => write(0, row.op(), old, new),
            (_, None) => write(0, RowOp::Delete, None, row.latest()),
        }
    }
}

impl<T: TableFormat> RowEncoder for Rows<T> {
    fn encode(
        &self,
        transaction: &Transaction,
        batch: &RowBatch,
        rows: Range<usize>,
        now_millis: u64,
        out: &mut Messages,
    ) -> Result<()> {
        let stamp = Stamp::of(transaction, now_millis);
        let is_key_only = matches!(batch.origin(), Origin::Kafka(message) if message.is_key_only);
        if is_key_only && batch.table().handle_key().is_empty() {
            return out.add_changes(rows, |_, _| Err(stub_without_key(batch.table())));
        }
        let stubs: &[_] = if is_key_only { &[Some(Stub::KeyOnly); 2] } else { &[] };
        out.add_changes(rows, |index, out| self.write(batch.row(index), stamp, stubs, out))
    }

    fn shrink(
        &self,
        transaction: &Transaction,
        batch: &RowBatch,
        row: usize,
        fits: &mut dyn FnMut(Message<'_>) -> bool,
        out: &mut Messages,
    ) -> Result<Option<Vec<Claim>>> {
        let has_key = !batch.table().handle_key().is_empty();
        large::shrink(&self.codec.large_messages, transaction, has_key, fits, out, |now_millis, stubs, out| {
            self.write(batch.row(row), Stamp::of(transaction, now_millis), stubs, out)
        })
    }
}

/// Such a stub would have no column at all.
#[cold]
fn stub_without_key(table: &TableDef) -> Fault {
    let message = format!("the consumed message has only a part of a row of {}, which has no key", table.source_name());
    Fault::new(Reason::ErrIncompleteRow, message).with_remedy(
        "Have the topic's writer use claim-check for large rows. To leave the row out: kubectl changefeed skip NAME.",
    )
}
