//! The stored form of a catalog, of each table's coverage and of the floors: JSON lines, cut into chunks that are named
//! by their content.
//!
//! Where a chunk ends depends on the names in it and not on their count, so a DDL statement changes
//! one chunk, or a few, however many tables there are.

use std::borrow::Cow;
use std::sync::Arc;

use imbl::{OrdMap, OrdSet};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::record::StoredCursor;
use super::{digest, seat, unreadable};
use crate::{
    BegunTable, Boundary, Catalog, Clock, CopyState, Coverage, DatabaseDef, Floor, Partial, Result, Share, TableDef,
    TableEntry, TableName, Tally,
};

/// Far below Kafka's default limit for a message. A longer line continues in the next chunk.
const MAX_CHUNK_BYTES: usize = 128 << 10;
const DEFINITIONS_PER_CHUNK: u8 = 64;
const COVERAGES_PER_CHUNK: u8 = 128;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
enum Line<'a> {
    Database { name: Cow<'a, str>, definition: Cow<'a, DatabaseDef> },
    Table(Arc<TableDef>),
    Unknown { name: Cow<'a, TableName>, why: Cow<'a, str> },
    Copy { name: Cow<'a, TableName>, coverage: Coverage },
    Asked { name: Cow<'a, TableName> },
    Floor(Box<StoredFloor>),
}

/// The `Copy` and `Asked` lines that follow it are its own.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredFloor {
    share: Share,
    source: StoredCursor,
    clock: Clock,
    partial: Option<Partial>,
    begun: Vec<BegunTable>,
    tally: Tally,
}

#[derive(Debug)]
pub struct Chunk {
    pub id: String,
    pub bytes: Vec<u8>,
}

/// The chunks of one boundary. Each part is kept with what it was made from, and made again only when that changes.
#[derive(Debug, Default)]
pub struct ChunkedTables {
    definitions: (Arc<Catalog>, Vec<Chunk>),
    coverages: (OrdMap<TableName, Coverage>, Vec<Chunk>),
    asked: (OrdSet<TableName>, Vec<Chunk>),
    floors: (Arc<Vec<Floor>>, Vec<Chunk>),
}

impl ChunkedTables {
    pub fn update(&mut self, boundary: &Boundary) {
        let (catalog, coverages) = (&boundary.catalog, &boundary.copy.tables);
        if !Arc::ptr_eq(&self.definitions.0, catalog) {
            let databases = (catalog.databases.iter())
                .map(|(name, found)| (Line::Database { name: name.into(), definition: Cow::Borrowed(found) }, false));
            let tables = catalog.tables.iter().map(|(name, entry)| {
                let line = match entry {
                    TableEntry::Known(table) => Line::Table(table.clone()),
                    TableEntry::Unknown { why } => Line::Unknown { name: Cow::Borrowed(name), why: why.into() },
                };
                (line, ends_chunk(name, DEFINITIONS_PER_CHUNK))
            });
            self.definitions = (catalog.clone(), cut(databases.chain(tables)));
        }
        if !self.coverages.0.ptr_eq(coverages) {
            let lines = coverages.iter().map(|(name, &coverage)| {
                (Line::Copy { name: Cow::Borrowed(name), coverage }, ends_chunk(name, COVERAGES_PER_CHUNK))
            });
            self.coverages = (coverages.clone(), cut(lines));
        }
        let asked = &boundary.copy.asked;
        if !self.asked.0.ptr_eq(asked) {
            let line = |name| (Line::Asked { name: Cow::Borrowed(name) }, ends_chunk(name, COVERAGES_PER_CHUNK));
            self.asked = (asked.clone(), cut(asked.iter().map(line)));
        }
        if !Arc::ptr_eq(&self.floors.0, &boundary.floors) {
            self.floors = (boundary.floors.clone(), boundary.floors.iter().flat_map(chunks_of_floor).collect());
        }
    }

    pub fn chunks(&self) -> impl Iterator<Item = &Chunk> {
        self.definitions.1.iter().chain(&self.coverages.1).chain(&self.asked.1).chain(&self.floors.1)
    }
}

/// They depend on no other floor, so dropping one changes none of the rest.
fn chunks_of_floor(Floor { share, cursor, clock, partial, copy }: &Floor) -> Vec<Chunk> {
    let head = StoredFloor {
        share: share.clone(),
        source: StoredCursor::new(&**cursor),
        clock: *clock,
        partial: partial.clone(),
        begun: copy.begun.clone(),
        tally: copy.tally,
    };
    let coverages = copy.tables.iter().map(|(name, &coverage)| Line::Copy { name: Cow::Borrowed(name), coverage });
    let asked = copy.asked.iter().map(|name| Line::Asked { name: Cow::Borrowed(name) });
    cut([Line::Floor(Box::new(head))].into_iter().chain(coverages).chain(asked).map(|line| (line, false)))
}

fn ends_chunk(name: &TableName, one_in: u8) -> bool {
    Sha256::digest(name.to_string())[0].is_multiple_of(one_in)
}

/// Each line comes with whether a chunk ends after it.
fn cut<'a>(lines: impl Iterator<Item = (Line<'a>, bool)>) -> Vec<Chunk> {
    let (mut chunks, mut text, mut lines) = (Vec::new(), Vec::new(), lines.peekable());
    while let Some((line, ends_chunk)) = lines.next() {
        serde_json::to_writer(&mut text, &line).expect("a line has only string keys");
        text.push(b'\n');
        if ends_chunk || lines.peek().is_none() {
            let parts = text.chunks(MAX_CHUNK_BYTES);
            chunks.extend(parts.map(|bytes| Chunk { id: digest(bytes), bytes: bytes.to_vec() }));
            text.clear();
        }
    }
    chunks
}

pub(super) fn join<'a>(
    manifest: &[String],
    chunk: impl Fn(&str) -> Option<&'a [u8]>,
) -> Result<(Catalog, CopyState, Vec<Floor>)> {
    let mut text = Vec::new();
    for id in manifest {
        let bytes = chunk(id).ok_or_else(|| unreadable(format!("its table definitions {id} are missing")))?;
        if digest(bytes) != *id {
            return Err(unreadable(format!("its table definitions {id} are damaged")));
        }
        text.extend_from_slice(bytes);
    }
    let (mut catalog, mut own_copy, mut floors) = (Catalog::default(), CopyState::default(), Vec::<Floor>::new());
    for line in serde_json::Deserializer::from_slice(&text).into_iter() {
        let copy = floors.last_mut().map_or(&mut own_copy, |floor| Arc::make_mut(&mut floor.copy));
        match line.map_err(unreadable)? {
            Line::Database { name, definition } => {
                catalog.databases.insert(name.into_owned(), definition.into_owned());
            }
            Line::Table(table) => {
                if table.indexes.iter().flat_map(|index| &index.columns).any(|&at| at >= table.columns.len()) {
                    return Err(unreadable(format!("an index of {} names a column that it lacks", table.name)));
                }
                catalog.tables.insert(table.name.clone(), TableEntry::Known(table));
            }
            Line::Unknown { name, why } => {
                catalog.tables.insert(name.into_owned(), TableEntry::Unknown { why: why.into_owned() });
            }
            Line::Copy { name, coverage } => {
                copy.tables.insert(name.into_owned(), coverage);
            }
            Line::Asked { name } => {
                copy.asked.insert(name.into_owned());
            }
            Line::Floor(floor) => {
                let StoredFloor { share, source, clock, partial, begun, tally } = *floor;
                if !seat::is_possible(&share) {
                    return Err(unreadable(format!("it has a floor of {share}, which cannot be")));
                }
                let copy = Arc::new(CopyState { begun, tally, ..CopyState::default() });
                floors.push(Floor { share, cursor: Arc::new(source), clock, partial, copy });
            }
        }
    }
    Ok((catalog, own_copy, floors))
}
