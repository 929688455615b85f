//! A random table with a column of each type, changes to it, and the settings that the protocols share.

use std::sync::Arc;

use changefeed_crds::settings::{ClaimCheckSettings, CodecSettings, LargeMessages, PayloadCompression, StoreAddress};
use changefeed_model::{Column, ColumnType, Index, IntSize, RowOp, TableDef, TableName, Value};
use jiff::tz::TimeZone;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::cells::{Cell, cells, columns, text};

pub const COMPRESSIONS: [PayloadCompression; 3] =
    [PayloadCompression::None, PayloadCompression::Snappy, PayloadCompression::Lz4];

#[derive(Clone, Debug)]
pub struct Case {
    pub table: Arc<TableDef>,
    pub changes: Vec<Change>,
    pub sql: String,
    pub codec: CodecSettings,
}

#[derive(Clone, Debug)]
pub struct Change {
    pub op: RowOp,
    pub old: Option<Vec<Cell>>,
    pub new: Option<Vec<Cell>>,
}

/// The columns that may be the key. The others follow them.
const KEY: [usize; 3] = [0, 1, 2];

/// The table has at most `width` columns besides those of `KEY`.
pub fn cases(width: usize) -> impl Strategy<Value = Case> {
    tables(width).prop_flat_map(|table| {
        let changes = [RowOp::Read, RowOp::Insert, RowOp::Update, RowOp::Delete].map(|op| changes(&table, op));
        (changes, text(), codecs()).prop_map(move |(changes, text, codec)| Case {
            table: table.clone(),
            changes: changes.into(),
            sql: format!("ALTER TABLE t COMMENT '{text}'"),
            codec,
        })
    })
}

/// Its names differ even once they are sanitised.
fn tables(width: usize) -> impl Strategy<Value = Arc<TableDef>> {
    let key = select(&[Some(Index::PRIMARY), Some(Index::PRIMARY), Some("unique"), None][..]);
    (columns().prop_shuffle(), vec(text(), 32), key).prop_map(move |(others, texts, key)| {
        let mut names = texts.iter().enumerate().map(|(at, text)| format!("{text}x{at}"));
        let name = TableName::new(names.next().unwrap(), names.next().unwrap());
        let kinds = [
            ColumnType::Int { size: IntSize::Big, width: None },
            ColumnType::VarChar { length: 999 },
            ColumnType::VarBinary { length: 999 },
        ];
        let columns = (kinds.into_iter().map(|kind| Column { nullable: false, ..Column::new("", kind) }))
            .chain(others.into_iter().take(width))
            .map(|column| Column { name: names.next().unwrap(), ..column });
        let indexes = key.map(index).into_iter().collect();
        Arc::new(TableDef { name, columns: columns.collect(), indexes, charset: "utf8mb4".into(), route: None })
    })
}

fn index(name: &str) -> Index {
    Index { name: name.into(), columns: KEY.into(), unique: true, functional: false, detail: Default::default() }
}

/// An update leaves some columns as they were, and mostly its key.
fn changes(table: &TableDef, op: RowOp) -> impl Strategy<Value = Change> + use<> {
    let image: Vec<_> = table.columns.iter().map(cells).collect();
    let kept = (vec(prop::bool::weighted(0.3), image.len()), prop::bool::weighted(0.75));
    (image.clone(), image, kept).prop_map(move |(old, mut new, (kept, keeps_key))| {
        for at in (0..old.len()).filter(|at| kept[*at] || (keeps_key && KEY.contains(at))) {
            new[at] = old[at].clone();
        }
        let (has_old, has_new) = (matches!(op, RowOp::Update | RowOp::Delete), op != RowOp::Delete);
        Change { op, old: has_old.then_some(old), new: has_new.then_some(new) }
    })
}

pub fn claim_check(raw_value: bool) -> LargeMessages {
    let (uri, store) = ("file:///claims".to_owned(), StoreAddress::Folder { path: "/claims".into() });
    LargeMessages::ClaimCheck(ClaimCheckSettings { uri, store, secret: None, raw_value })
}

fn codecs() -> impl Strategy<Value = CodecSettings> {
    let whole = || LargeMessages::Block;
    let large = select(vec![whole(), whole(), LargeMessages::HandleKeyOnly, claim_check(false), claim_check(true)]);
    let zones = select(&["UTC", "Asia/Kathmandu", "America/Los_Angeles"][..]);
    (zones, prop::bool::weighted(0.75), large, select(&COMPRESSIONS[..])).prop_map(
        |(zone, splits_key_changes, large_messages, compression)| CodecSettings {
            time_zone: TimeZone::get(zone).unwrap(),
            splits_key_changes,
            large_messages,
            compression,
            lines: None,
        },
    )
}

impl Case {
    pub fn ensure_key(&mut self) {
        if self.table.indexes.is_empty() {
            Arc::make_mut(&mut self.table).indexes.push(index(Index::PRIMARY));
        }
    }

    /// For the modes that stop the feed at a number above 2^63-1.
    pub fn limit_to_int64(&mut self) {
        let images = self.changes.iter_mut().flat_map(|change| change.old.iter_mut().chain(&mut change.new));
        for (cell, column) in images.flat_map(|image| image.iter_mut().zip(&self.table.columns)) {
            if let (Cell::Plain(Value::UInt(number)), ColumnType::Int { .. }) = (cell, &column.kind) {
                *number = (*number).min(i64::MAX.cast_unsigned());
            }
        }
    }
}
