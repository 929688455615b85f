//! What a stretch of the binlog has done to suspect rows.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use changefeed_model::{
    Column, ColumnType, Cursor, Ddl, Event, Events, Result, RowBatch, RowImage, TableDef, TableName, UnfitChange, Value,
};
use changefeed_source_mysql::Trail;

use super::reading::{Group, fingerprint, fingerprint_of_cell};
use crate::plan::Layout;
use crate::plan::field::{Field, INVALID_LABEL};

/// What the log says of a row that differs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sighting {
    #[default]
    Untouched,
    Touched,
    /// At some moment the source had the row just as the target was found to have it, or lacked it as well.
    Matched,
}

/// The suspects of one table.
pub struct Watch<'a> {
    layout: &'a Layout,
    /// By identity: the state in which the target was found, unless it has several; and what was seen.
    rows: HashMap<u64, (Option<State>, Sighting)>,
    has_unlogged_identities: bool,
    has_changes: bool,
    /// Something has happened that may concern any of its rows.
    is_disturbed: bool,
    /// Where the last version of the table has each field.
    positions: Option<(Arc<TableDef>, Vec<Option<usize>>)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Absent,
    /// With the fingerprint of the values that the log holds.
    Present(u64),
}

impl<'a> Watch<'a> {
    pub fn new(layout: &'a Layout, groups: &[Group]) -> Self {
        let found = |group: &Group| {
            let mut versions = group.versions.values().filter(|version| version.on_target > 0);
            match (versions.next(), versions.next()) {
                _ if !layout.has_key => None,
                (None, _) => Some(State::Absent),
                (Some(only), None) if only.on_target == 1 => state(layout, |at| Some(only.values[at])),
                _ => None,
            }
        };
        let rows = groups.iter().filter_map(|group| Some((group.identity?, (found(group), Sighting::Untouched))));
        let has_unlogged_identities = groups.iter().any(|group| group.identity.is_none());
        let (has_changes, is_disturbed, positions) = Default::default();
        Self { layout, rows: rows.collect(), has_unlogged_identities, has_changes, is_disturbed, positions }
    }

    pub fn sighting(&self, group: &Group) -> Sighting {
        match group.identity.and_then(|identity| self.rows.get(&identity)) {
            Some((_, sighting)) if !self.is_disturbed => *sighting,
            None if !self.is_disturbed && !self.has_changes => Sighting::Untouched,
            _ => Sighting::Touched,
        }
    }

    /// Returns whether the batch may concern a suspect.
    fn see(&mut self, side: usize, batch: &RowBatch) -> bool {
        let (layout, table) = (self.layout, batch.table());
        let positions = self.positions.take().filter(|(known, _)| Arc::ptr_eq(known, table)).map(|(_, known)| known);
        let positions = positions.unwrap_or_else(|| {
            let names: HashMap<_, _> = table.columns.iter().map(|column| column.name.to_lowercase()).zip(0..).collect();
            layout.fields.iter().map(|field| names.get(&field.name().to_lowercase()).copied()).collect()
        });
        let value = |image: RowImage<'_>, at: usize| {
            let (field, position) = (&layout.fields[at], positions[at]?);
            let cell = match image.get(position) {
                Value::Null => None,
                value => Some(as_selected(value, &table.columns[position], field)?),
            };
            Some(fingerprint_of_cell(field, side, cell.as_deref()))
        };
        let identity = |image| layout.identity.iter().map(|&at| value(image, at)).collect::<Option<Vec<_>>>();

        let mut concerns_suspects = self.has_unlogged_identities;
        self.has_changes = true;
        for row in batch.rows() {
            let images =
                [row.before(), row.after()].map(|it| it.map(|image| (image, identity(image).map(fingerprint))));
            let stays = matches!(images, [Some((_, old)), Some((_, new))] if old == new);
            for (image, identity) in images.into_iter().flatten() {
                self.is_disturbed |= identity.is_none();
                let Some((found, sighting)) = identity.and_then(|identity| self.rows.get_mut(&identity)) else {
                    continue;
                };
                let matches = match *found {
                    Some(State::Absent) => !stays,
                    Some(found) => state(layout, |at| value(image, at)) == Some(found),
                    None => false,
                };
                *sighting = if matches { Sighting::Matched } else { Sighting::Touched }.max(*sighting);
                concerns_suspects = true;
            }
        }
        self.positions = Some((table.clone(), positions));
        concerns_suspects || self.is_disturbed
    }
}

/// Reads one feed's trail to its end. Returns the end of the last transaction that may concern a suspect.
pub async fn follow(
    feed: usize,
    may_merge: bool,
    trail: &mut Trail,
    watches: &mut [Watch<'_>],
) -> Result<Option<Arc<dyn Cursor>>> {
    let mut tables = HashMap::new();
    for (number, watch) in watches.iter().enumerate() {
        let own = watch.layout.sides.iter().enumerate().filter(|(_, side)| side.feed == Some(feed));
        tables.extend(own.map(|(side, own)| (own.table.clone(), (number, side))));
    }
    let (mut events, mut matters, mut last) = (Events::default(), false, None);
    while trail.read(&mut events).await? {
        for event in std::mem::take(&mut events).events {
            let change = match event {
                Event::Rows { first_ordinal, batch } => UnfitChange::Row { ordinal: first_ordinal, batch },
                Event::Ddl { ddl, .. } => UnfitChange::Ddl(ddl),
                Event::Unfit(unfit) => unfit.change,
                Event::Commit(boundary) | Event::Progress(boundary) if std::mem::take(&mut matters) => {
                    last = Some(boundary.cursor);
                    continue;
                }
                _ => continue,
            };
            match change {
                UnfitChange::Row { batch, .. } | UnfitChange::Copied { batch, .. } => {
                    if let Some(&(number, side)) = tables.get(&batch.table().name) {
                        matters |= watches[number].see(side, &batch);
                    }
                }
                UnfitChange::Ddl(ddl) => {
                    for (_, &(number, _)) in tables.iter().filter(|(name, _)| concerns(&ddl, name)) {
                        (watches[number].is_disturbed, matters) = (true, true);
                    }
                    // The rows of a shard that is gone stay in a merged table until the feed has come this far.
                    let is_gone = ddl.table.is_none() || ddl.renamed_from.is_some();
                    for watch in watches.iter_mut().filter(|_| is_gone && may_merge) {
                        (watch.is_disturbed, matters) = (true, true);
                    }
                }
            }
        }
    }
    Ok(last)
}

/// Whether it may change the table's definition or its rows.
pub fn concerns(ddl: &Ddl, table: &TableName) -> bool {
    let is_of_database = ddl.name.table.is_empty() && ddl.name.schema == table.schema;
    is_of_database || ddl.name == *table || ddl.renamed_from.as_ref() == Some(table)
}

fn state(layout: &Layout, value: impl Fn(usize) -> Option<u64>) -> Option<State> {
    let logged = (0..layout.fields.len()).filter(|&at| !layout.fields[at].is_virtual());
    Some(State::Present(fingerprint(logged.map(value).collect::<Option<Vec<_>>>()?)))
}

/// What `Field::select` would give, as far as `Field::canonical` minds. `None` for what the log does not tell.
fn as_selected<'a>(value: Value<'a>, column: &Column, field: &Field) -> Option<Cow<'a, [u8]>> {
    let labels = match &column.kind {
        ColumnType::Enum { labels } | ColumnType::Set { labels } => &labels[..],
        _ => &[],
    };
    let text = match value {
        Value::Absent | Value::Null => return None,
        Value::Text(text) | Value::Json(text) | Value::Decimal(text) => return Some(text.as_bytes().into()),
        Value::Bytes(bytes) => return Some(bytes.into()),
        Value::Vector(vector) => return Some(vector.0.as_flattened().into()),
        Value::Geometry { srid, wkb } if !wkb.is_empty() => return Some([&srid.to_le_bytes(), wkb].concat().into()),
        Value::Enum(0) if field.is_enum => return Some(INVALID_LABEL.into()),
        Value::Geometry { .. } | Value::Enum(0) => String::new(),
        Value::Enum(position) => labels.get(usize::from(position) - 1)?.clone(),
        Value::Set(bits) => {
            let chosen = labels.iter().zip(0..u64::BITS).filter(|(_, bit)| bits >> bit & 1 == 1);
            Vec::from_iter(chosen.map(|(label, _)| label.as_str())).join(",")
        }
        Value::Float(number) => format!("{:e}", f64::from(number)),
        Value::Double(number) => format!("{number:e}"),
        Value::Timestamp(0) => "0000-00-00 00:00:00".to_owned(),
        Value::Timestamp(micros) => {
            jiff::Timestamp::from_microsecond(micros).ok()?.strftime("%Y-%m-%d %H:%M:%S%.6f").to_string()
        }
        Value::Int(_) | Value::UInt(_) | Value::Date(_) | Value::DateTime(_) | Value::Time(_) => value.to_string(),
    };
    Some(text.into_bytes().into())
}
