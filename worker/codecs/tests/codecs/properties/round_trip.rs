//! Compares what a topic reads back as with the case that it was written from.

use changefeed_codecs::{Decoded, DecodedOp, DecodedRow, Decoder, Fields};
use changefeed_crds::settings::{LargeMessages, Protocol};
use changefeed_model::{RowOp, Tso};
use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;

use super::case::{Case, Change};
use super::cells::Cell;
use super::topic::{TRANSACTION, Topic};
use super::values::expected;

/// What a protocol tells, under its options.
#[derive(Clone, Copy)]
pub struct Tells {
    pub read: DecodedOp,
    pub update: DecodedOp,
    pub old_image: bool,
    pub whole_deleted_row: bool,
    /// Not only a primary key.
    pub unique_key: bool,
    /// `None` where it depends on the message.
    pub commit_ts: Option<Tso>,
    pub ddl: bool,
    pub watermark: bool,
    pub table_name: fn(&str) -> String,
    pub column_name: fn(&str) -> String,
}

impl Tells {
    pub fn of(protocol: &Protocol) -> Self {
        let all = Self {
            read: DecodedOp::Insert,
            update: DecodedOp::Update,
            old_image: true,
            whole_deleted_row: true,
            unique_key: true,
            commit_ts: Some(TRANSACTION.commit_ts),
            ddl: true,
            watermark: true,
            table_name: str::to_owned,
            column_name: str::to_owned,
        };
        let update = |is_told| if is_told { DecodedOp::Update } else { DecodedOp::Insert };
        let debezium = Self { read: DecodedOp::Read, ..all };
        let connect = Self { commit_ts: None, watermark: false, ..debezium };
        match protocol {
            Protocol::Csv(_) | Protocol::Sql => unreachable!("it has no topics"),
            Protocol::Simple(_) => all,
            Protocol::CanalJson(it) => Self {
                whole_deleted_row: !it.delete_only_output_handle_key_columns,
                unique_key: false,
                commit_ts: Some(if it.enable_tidb_extension {
                    TRANSACTION.commit_ts
                } else {
                    Tso(TRANSACTION.commit_ts.0 >> 18 << 18)
                }),
                watermark: it.enable_tidb_extension,
                ..all
            },
            Protocol::Open(it) => Self {
                update: update(it.output_old_value),
                old_image: it.output_old_value,
                whole_deleted_row: !it.delete_only_output_handle_key_columns,
                ..all
            },
            Protocol::Avro(it) => Self {
                update: update(it.include_before_value || it.enable_tidb_extension),
                old_image: it.include_before_value,
                whole_deleted_row: it.include_before_value,
                commit_ts: Some(if it.enable_watermark { TRANSACTION.commit_ts } else { Tso(0) }),
                ddl: it.enable_watermark,
                watermark: it.enable_watermark,
                table_name: sanitised,
                column_name: sanitised,
                ..all
            },
            Protocol::Debezium(it) if it.connect.is_some() => connect,
            Protocol::DebeziumAvro(it, _) if it.connect.is_some() => {
                Self { column_name: sanitised_as_in_java, ..connect }
            }
            Protocol::Debezium(it) => {
                Self { old_image: it.output_old_value, watermark: it.enable_tidb_extension, ..debezium }
            }
            Protocol::DebeziumAvro(_, it) => {
                Self { ddl: it.enable_watermark, watermark: it.enable_watermark, ..debezium }
            }
        }
    }
}

fn sanitised(name: &str) -> String {
    let word = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if word.starts_with(char::is_numeric) { format!("_{word}") } else { word }
}

/// There a character beyond 16 bits counts as two.
fn sanitised_as_in_java(name: &str) -> String {
    sanitised(&name.replace(|c: char| c.len_utf16() == 2, "__"))
}

pub fn check(protocol: &Protocol, case: &Case, topic: &Topic) -> TestCaseResult {
    let (tells, mut decoder, mut events) = (Tells::of(protocol), Decoder::new(protocol, &case.codec), Vec::new());
    prop_assert_eq!(!topic.claims.is_empty(), matches!(case.codec.large_messages, LargeMessages::ClaimCheck(_)));
    for record in &topic.records {
        events.extend(topic.read(&mut decoder, record)?);
    }
    let mut events = events.into_iter().filter(|event| !matches!(event, Decoded::Bootstrap { .. }));
    for change in case.changes.iter().flat_map(|change| split(case, change)) {
        match events.next() {
            Some(Decoded::Row(row)) => Check { protocol, tells, case, change: &change }.row(&row)?,
            other => prop_assert!(false, "{other:?} came for a row"),
        }
    }
    if tells.ddl {
        let Some(Decoded::Ddl(ddl)) = events.next() else { return Err(TestCaseError::fail("the DDL is missing")) };
        prop_assert_eq!(
            (&ddl.schema, &ddl.table, &ddl.sql),
            (&case.table.name.schema, &case.table.name.table, &case.sql)
        );
    }
    let watermark = tells.watermark.then_some(Decoded::Watermark { commit_ts: TRANSACTION.commit_ts });
    prop_assert_eq!(events.collect::<Vec<_>>(), Vec::from_iter(watermark));
    Ok(())
}

pub fn key_of(case: &Case) -> &[usize] {
    case.table.indexes.first().map_or(&[], |index| &index.columns)
}

pub fn split(case: &Case, change: &Change) -> Vec<Change> {
    match (&change.old, &change.new) {
        (Some(old), Some(new))
            if case.codec.splits_key_changes && key_of(case).iter().any(|&at| old[at] != new[at]) =>
        {
            vec![
                Change { op: RowOp::Delete, new: None, ..change.clone() },
                Change { op: RowOp::Insert, old: None, ..change.clone() },
            ]
        }
        _ => vec![change.clone()],
    }
}

struct Check<'a> {
    protocol: &'a Protocol,
    tells: Tells,
    case: &'a Case,
    change: &'a Change,
}

impl Check<'_> {
    fn row(&self, row: &DecodedRow) -> TestCaseResult {
        let (tells, change, table, key) = (self.tells, self.change, &self.case.table, key_of(self.case));
        let (op, has_old) = match change.op {
            RowOp::Read => (tells.read, false),
            RowOp::Insert => (DecodedOp::Insert, false),
            RowOp::Update => (tells.update, tells.old_image),
            RowOp::Delete => (DecodedOp::Delete, true),
        };
        let key_only = self.case.codec.large_messages == LargeMessages::HandleKeyOnly && !key.is_empty();
        prop_assert_eq!((row.op, row.key_only), (op, key_only));
        prop_assert_eq!(&row.schema, &(tells.table_name)(&table.name.schema));
        prop_assert_eq!(&row.table, &(tells.table_name)(&table.name.table));
        prop_assert_eq!(row.commit_ts, tells.commit_ts.unwrap_or(row.commit_ts));

        let all: Vec<_> = (0..table.columns.len()).collect();
        let sent = if key_only || (op == DecodedOp::Delete && !tells.whole_deleted_row) { key } else { &all };
        self.image("before", row.before.as_ref(), change.old.as_deref().filter(|_| has_old), sent)?;
        self.image("after", row.after.as_ref(), change.new.as_deref(), sent)?;
        let told = if tells.unique_key || key_only || table.primary_key().is_some() { key } else { &[] };
        self.image("key", Some(&row.key), change.new.as_deref().or(change.old.as_deref()), told)
    }

    fn image(
        &self,
        part: &str,
        fields: Option<&Fields>,
        cells: Option<&[Cell]>,
        positions: &[usize],
    ) -> TestCaseResult {
        prop_assert_eq!(fields.map(|fields| fields.0.len()), cells.map(|_| positions.len()), "columns in {}", part);
        let (Some(fields), Some(cells)) = (fields, cells) else { return Ok(()) };
        for &position in positions {
            let column = &self.case.table.columns[position];
            let expected =
                expected(self.protocol, &self.case.codec.time_zone, self.change.op, column, cells[position].value());
            let datum = fields.get(&(self.tells.column_name)(&column.name));
            let is_met = datum.is_some_and(|datum| expected.is_met_by(datum));
            prop_assert!(is_met, "{part} has {datum:?}, not {expected:?}, in {column:?}");
        }
        Ok(())
    }
}
