//! The id of a change, which is a digest of where it is and what it holds.
//!
//! | Change | Where | What |
//! |---|---|---|
//! | a row of the log | its transaction, on any server, and its ordinal | its table and values |
//! | a statement | its transaction | its text |
//! | a copied row | its turn among equal ones that fail | its table and values |
//! | a message of a topic | its topic, partition and offset | its timestamp and size |
//!
//! A replica may count a transaction's rows differently, and then the values keep an id from naming another row. They
//! are the values that consumers would get, so an id tells nothing about a column that is masked or left out.

use changefeed_model::{
    Change, Ddl, Fault, KafkaOrigin, Origin, Rejected, Row, RowOp, Skipped, TableName, TransactionId, Within,
};
use sha2::{Digest, Sha256};

use super::book::Condemned;
use crate::pipeline::ledger::Upcoming;

const OF_LOG: &str = "log-";
const OF_COPY: &str = "copy-";
const OF_MESSAGE: &str = "message-";
const DIGEST_BYTES: usize = 10;
const CHECK_DIGITS: usize = 4;

pub struct Obstacle<'a> {
    /// Of rows, only the first counts.
    pub change: Change<'a>,
    pub id: String,
    pub description: String,
    /// By the source's name, where that is known.
    pub table: TableName,
    /// The feed's, right before the change.
    pub position: String,
    pub transaction: Option<TransactionId>,
    /// `None` if the id could name another change after a restart.
    pub within: Option<Within>,
    pub bytes: Option<usize>,
    /// Of one that the source has rejected. `change` is then a marker, and `table` is empty.
    pub message: Option<&'a KafkaOrigin>,
}

impl<'a> Obstacle<'a> {
    /// `has_passed` tells whether this run has skipped a change with that id.
    pub fn of(
        change: Change<'a>,
        at: &Upcoming,
        bytes: Option<usize>,
        has_passed: impl Fn(&str) -> bool,
    ) -> Option<Self> {
        let within_transaction = |id: &TransactionId, ordinal| {
            Some(Within::Transaction { series: id.series.to_string(), number: id.number, ordinal })
        };
        let (id, what, table, transaction, within) = match change {
            Change::Marker => return None,
            Change::Rows { batch, first, .. } => {
                let (row, table) = (batch.row(first), batch.table().source_name().clone());
                let what = format!("the {} of {table} with {}", noun(row.op()), row.describe_key());
                if let Some((transaction, ordinal)) = at.transaction.as_ref().zip(at.ordinal) {
                    let within = within_transaction(transaction, Some(ordinal));
                    (of_logged_row(transaction, ordinal, row), what, table, Some(transaction), within)
                } else {
                    // With a key too, since the changes that follow a single view can insert the row again.
                    let mut ids = (0..).map(|turn: u64| row_digest(row, &format!("copy {turn}"), OF_COPY));
                    let id = ids.find(|id| !has_passed(id))?;
                    // Turns count from where the run began, so without a key they hold only if the copy starts over.
                    let has_key = !batch.table().handle_key().is_empty();
                    let within = (has_key || !at.resumes_copy).then(|| Within::Copy(table.clone()));
                    (id, what, table, None, within)
                }
            }
            Change::Ddl(ddl) => {
                let table = ddl.table.as_ref().map_or(&ddl.name, |table| table.source_name()).clone();
                let subject = if table.table.is_empty() { table.schema.clone() } else { table.to_string() };
                if ddl.is_announcement() {
                    let id = sealed(OF_COPY, Sha256::new_with_prefix(format!("{table:?}")));
                    let what = format!("the CREATE TABLE that begins the copy of {subject}");
                    (id, what, table.clone(), None, Some(Within::Copy(table)))
                } else {
                    // Without the copy's own truncate, consumers would keep rows that the source lacks.
                    let transaction = at.transaction.as_ref().filter(|_| !is_of_copy(ddl))?;
                    let id = sealed(OF_LOG, Sha256::new_with_prefix(format!("{transaction} {}", statement(ddl))));
                    let within = within_transaction(transaction, None);
                    (id, format!("the DDL statement for {subject}"), table, Some(transaction), within)
                }
            }
        };
        let description = match transaction {
            Some(transaction) => format!("{what}, in transaction {transaction}"),
            None => what,
        };
        let (position, transaction) = (at.position.to_string(), transaction.cloned());
        Some(Self { change, id, description, table, position, transaction, within, bytes, message: None })
    }

    pub fn of_message(Rejected { origin, bytes, .. }: &'a Rejected, at: &Upcoming) -> Self {
        let KafkaOrigin { partition, offset, timestamp_millis, .. } = *origin;
        let digest = Sha256::new_with_prefix(format!("{origin} {} {bytes}", timestamp_millis.unwrap_or(-1)));
        Self {
            change: Change::Marker,
            id: sealed(&format!("{OF_MESSAGE}{partition}-{offset}-"), digest),
            description: format!("the message in {origin}"),
            table: TableName::new("", ""),
            position: at.position.to_string(),
            transaction: None,
            within: Some(Within::Message { partition, offset }),
            bytes: Some(*bytes),
            message: Some(origin),
        }
    }

    /// What the next run needs to leave it out before the encoder sees it, if it is a row of the log.
    pub fn condemn(&self, fault: &Fault) -> Option<Condemned> {
        let within = self.within.clone().filter(|it| matches!(it, Within::Transaction { ordinal: Some(_), .. }))?;
        Some(Condemned { skipped: Skipped { id: self.id.clone(), within }, fault: fault.clone(), bytes: self.bytes })
    }
}

pub fn of_logged_row(transaction: &TransactionId, ordinal: u64, row: Row<'_>) -> String {
    row_digest(row, &format!("{transaction} {ordinal}"), OF_LOG)
}

/// Whether a worker could have given it out. Its last digits catch a slip.
pub fn is_id(text: &str) -> bool {
    let parts = text.len().checked_sub(CHECK_DIGITS).and_then(|at| text.split_at_checked(at));
    parts.is_some_and(|(start, check)| check == check_digits(start))
}

pub fn is_of_log(id: &str) -> bool {
    id.starts_with(OF_LOG)
}

pub fn is_of_copied_row(id: &str) -> bool {
    id.starts_with(OF_COPY)
}

/// The partition and the offset, if it is a message's id.
pub fn place_of_message(id: &str) -> Option<(i32, i64)> {
    let mut parts = id.strip_prefix(OF_MESSAGE)?.split('-');
    Some((parts.next()?.parse().ok()?, parts.next()?.parse().ok()?))
}

/// The whole of it, which all of its changes share.
pub fn statement(ddl: &Ddl) -> &str {
    ddl.statement.as_ref().map_or(&ddl.sql, |statement| &statement.sql)
}

fn is_of_copy(ddl: &Ddl) -> bool {
    ddl.statement.as_ref().is_some_and(|statement| matches!(statement.origin, Origin::Copy(_)))
}

fn noun(op: RowOp) -> &'static str {
    match op {
        RowOp::Insert => "inserted row",
        RowOp::Update => "updated row",
        RowOp::Delete => "deleted row",
        RowOp::Read => "copied row",
    }
}

fn row_digest(row: Row<'_>, place: &str, kind: &str) -> String {
    let mut digest = Sha256::new();
    let mut add = |bytes: &[u8]| {
        digest.update((bytes.len() as u64).to_le_bytes());
        digest.update(bytes);
    };
    let TableName { schema, table } = row.table().source_name();
    [place, schema, table].into_iter().for_each(|text| add(text.as_bytes()));
    for (side, image) in [("before", row.before()), ("after", row.after())] {
        add(side.as_bytes());
        for value in image.into_iter().flat_map(|image| image.values()) {
            use changefeed_model::Value::{Bytes, Json, Text};
            let (tag, bytes) = match value {
                Text(text) | Json(text) => (String::new(), text.as_bytes()),
                Bytes(bytes) => (String::new(), bytes),
                short => (short.to_string(), &[][..]),
            };
            add(tag.as_bytes());
            add(bytes);
        }
    }
    sealed(kind, digest)
}

fn sealed(kind: &str, digest: Sha256) -> String {
    let start = format!("{kind}{}", hex::encode(&digest.finalize()[..DIGEST_BYTES]));
    format!("{start}{}", check_digits(&start))
}

fn check_digits(start: &str) -> String {
    hex::encode(&Sha256::digest(start)[..CHECK_DIGITS / 2])
}
