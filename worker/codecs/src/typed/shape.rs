//! A table as messages describe it, worked out once for all that describe it alike.

use std::collections::HashMap;
use std::sync::Arc;

use changefeed_model::{Column, ColumnType, Index, Origin, RowBatch, RowBatchBuilder, RowOp, TableDef, TableName};
use jiff::tz::TimeZone;

use super::declaration::{CHARSET, WIDE_DECIMAL};
use super::sent::{Object, Sent};
use super::value::{self, Spelling};
use super::{Result, malformed, number};

/// As in MySQL.
const MOST_COLUMNS: usize = 4096;
/// Of what is remembered, roughly. Beyond it the memory starts afresh.
const MOST_BYTES: usize = 64 << 20;

pub struct Shape {
    table: Arc<TableDef>,
    spellings: Vec<Spelling>,
    positions: HashMap<String, usize>,
}

impl Shape {
    /// Its primary key is the columns named in `key`. With only some of them it has none.
    pub fn inferred<'a>(
        name: TableName,
        fields: Vec<(Column, Spelling)>,
        key: impl IntoIterator<Item = &'a str>,
    ) -> Result<Self> {
        let (mut columns, spellings): (Vec<_>, _) = fields.into_iter().unzip();
        let find = |name| columns.iter().position(|column: &Column| column.name == name);
        let mut key = key.into_iter().take(MOST_COLUMNS).map(find).collect::<Option<Vec<_>>>().unwrap_or_default();
        // Some protocols have the key's order, and some the table's.
        key.sort_unstable();
        key.dedup();
        key.iter().for_each(|&at| columns[at].nullable = false);
        let indexes = Vec::from_iter((!key.is_empty()).then(|| index(Index::PRIMARY, key, true)));
        Self::new(Arc::new(TableDef { name, columns, indexes, charset: CHARSET.into(), route: None }), spellings)
    }

    pub fn new(table: Arc<TableDef>, spellings: Vec<Spelling>) -> Result<Self> {
        let names = table.columns.iter().map(|column| column.name.clone());
        let positions: HashMap<_, _> = names.zip(0..).collect();
        if positions.len() < table.columns.len() {
            return Err(malformed("a row has a column twice"));
        }
        Ok(Self { table, spellings, positions })
    }

    /// Each image's values in table order. The old image of an update may lack the columns that did not change.
    fn arrange<'s, 'a>(&self, op: RowOp, images: &'s [Object<'a>]) -> Result<Vec<&'s Sent<'a>>> {
        let (columns, mut cells) = (&self.table.columns, Vec::new());
        for row in images.chunks(if op == RowOp::Update { 2 } else { 1 }) {
            let mut found = vec![None; row.len() * columns.len()];
            for (image, found) in row.iter().zip(found.chunks_mut(columns.len())) {
                for (nth, (name, sent)) in image.0.iter().enumerate() {
                    let in_place = columns.get(nth).is_some_and(|column| column.name == *name).then_some(nth);
                    let position = in_place.or_else(|| self.positions.get(&**name).copied());
                    if position.is_none_or(|at| found[at].replace(sent).is_some()) {
                        return Err(malformed(format!("column {name:.64?} comes twice, or in only some images")));
                    }
                }
            }
            let latest = &found[found.len() - columns.len()..];
            for (own, latest) in found.iter().zip(latest.iter().cycle()) {
                cells.push(own.or(*latest).ok_or_else(|| malformed("its rows do not all have the same columns"))?);
            }
        }
        Ok(cells)
    }

    /// The wide decimals that need another scale to hold these values, and that scale.
    fn crowded(&self, cells: &[&Sent<'_>]) -> Vec<(usize, u8)> {
        let columns = &self.table.columns;
        let wide = (0..columns.len()).filter(|&at| columns[at].kind == WIDE_DECIMAL);
        wide.filter(|&at| self.spellings[at] == Spelling::Plain)
            .filter_map(|at| {
                let values = cells[at..].iter().step_by(columns.len()).filter_map(|sent| sent.digits());
                number::wide_scale(values).filter(|scale| *scale != number::WIDE_SCALE).map(|scale| (at, scale))
            })
            .collect()
    }

    fn with_scales(&self, scales: &[(usize, u8)]) -> Result<Self> {
        let mut table = TableDef::clone(&self.table);
        for &(at, scale) in scales {
            table.columns[at].kind = ColumnType::Decimal { precision: number::WIDEST_PRECISION, scale };
        }
        Self::new(Arc::new(table), self.spellings.clone())
    }
}

pub fn index(name: &str, columns: Vec<usize>, unique: bool) -> Index {
    Index { name: name.to_owned(), columns, unique, functional: false, detail: Default::default() }
}

/// All that a shape follows from. What is left out of it would make a reading depend on earlier messages.
#[derive(Default)]
pub struct Identity(Vec<u8>);

impl Identity {
    pub fn add(&mut self, part: impl AsRef<[u8]>) {
        let part = part.as_ref();
        self.0.extend_from_slice(&(part.len() as u32).to_le_bytes());
        self.0.extend_from_slice(part);
    }

    pub fn add_all<T: AsRef<[u8]>>(&mut self, parts: impl IntoIterator<Item = T>) {
        parts.into_iter().for_each(|part| self.add(part));
        self.0.extend_from_slice(&u32::MAX.to_le_bytes());
    }
}

/// The rows of one message: an image for each, and for an update the old one and then the new one.
#[derive(Clone, Copy)]
pub struct Images<'s, 'a> {
    pub op: RowOp,
    pub all: &'s [Object<'a>],
    pub origin: &'s Origin,
}

pub struct Shapes {
    zone: TimeZone,
    known: HashMap<Vec<u8>, Arc<Shape>>,
    bytes: usize,
    identity: Identity,
}

impl Shapes {
    pub fn new(zone: &TimeZone) -> Self {
        Self { zone: zone.clone(), known: HashMap::new(), bytes: 0, identity: Identity::default() }
    }

    /// `describe` is called only for an identity that is new.
    pub fn batch(
        &mut self,
        Images { op, all, origin }: Images<'_, '_>,
        identify: impl FnOnce(&mut Identity),
        describe: impl FnOnce() -> Result<Shape>,
    ) -> Result<RowBatch> {
        if all.iter().any(|image| image.0.len() > MOST_COLUMNS) {
            return Err(malformed(format!("a row has more than {MOST_COLUMNS} columns")));
        }
        self.identity.0.clear();
        identify(&mut self.identity);
        let mut shape = self.remembered(describe)?;
        if shape.table.columns.is_empty() {
            return Err(malformed("a row has no column"));
        }
        let cells = shape.arrange(op, all)?;
        let scales = shape.crowded(&cells);
        if !scales.is_empty() {
            self.identity.add(format!("{scales:?}"));
            shape = self.remembered(|| shape.with_scales(&scales))?;
        }

        let table = &shape.table;
        let mut out = RowBatchBuilder::new(table.clone(), op, origin.clone(), Default::default());
        for (sent, (column, spelling)) in cells.into_iter().zip(table.columns.iter().zip(&shape.spellings).cycle()) {
            value::push(&mut out, column, *spelling, sent, &self.zone)
                .map_err(|misfit| malformed(misfit.explain(&table.name, column)))?;
        }
        Ok(out.finish())
    }

    fn remembered(&mut self, describe: impl FnOnce() -> Result<Shape>) -> Result<Arc<Shape>> {
        if let Some(shape) = self.known.get(&self.identity.0) {
            return Ok(shape.clone());
        }
        let shape = Arc::new(describe()?);
        if self.bytes > MOST_BYTES {
            (self.known, self.bytes) = Default::default();
        }
        self.bytes += 2 * self.identity.0.len() + (shape.spellings.len() + 2) * 2 * size_of::<Column>();
        self.known.insert(self.identity.0.clone(), shape.clone());
        Ok(shape)
    }
}
