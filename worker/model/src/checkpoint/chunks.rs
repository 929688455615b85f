//! The stored form of a catalog: JSON lines, cut into chunks that are named by their content.
//!
//! Where a chunk ends depends on the names in it and not on their count, so a DDL statement changes
//! one chunk, or a few, however many tables there are.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::unreadable;
use crate::{Catalog, DatabaseDef, Result, TableDef, TableEntry, TableName};

/// Far below Kafka's default limit for a message. A longer line continues in the next chunk.
const MAX_CHUNK_BYTES: usize = 128 << 10;
const TABLES_PER_CHUNK: u8 = 64;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
enum Line<'a> {
    Database { name: Cow<'a, str>, definition: Cow<'a, DatabaseDef> },
    Table(Arc<TableDef>),
    Unknown { name: Cow<'a, TableName>, why: Cow<'a, str> },
}

#[derive(Debug)]
pub struct Chunk {
    pub id: String,
    pub bytes: Vec<u8>,
}

#[derive(Debug)]
pub struct ChunkedCatalog {
    catalog: Arc<Catalog>,
    chunks: Vec<Chunk>,
}

impl ChunkedCatalog {
    pub fn new(catalog: &Arc<Catalog>) -> Self {
        let mut chunks = Vec::new();
        let mut text = Vec::new();
        let mut add = |line: Option<Line<'_>>, ends_chunk: bool| {
            if let Some(line) = line {
                serde_json::to_writer(&mut text, &line).expect("a definition has only string keys");
                text.push(b'\n');
            }
            if ends_chunk {
                let parts = text.chunks(MAX_CHUNK_BYTES);
                chunks.extend(parts.map(|bytes| Chunk { id: content_id(bytes), bytes: bytes.to_vec() }));
                text.clear();
            }
        };
        for (name, definition) in &catalog.databases {
            add(Some(Line::Database { name: name.into(), definition: Cow::Borrowed(definition) }), false);
        }
        for (name, entry) in &catalog.tables {
            let line = match entry {
                TableEntry::Known(table) => Line::Table(table.clone()),
                TableEntry::Unknown { why } => Line::Unknown { name: Cow::Borrowed(name), why: why.into() },
            };
            add(Some(line), Sha256::digest(name.to_string())[0].is_multiple_of(TABLES_PER_CHUNK));
        }
        add(None, true);
        Self { catalog: catalog.clone(), chunks }
    }

    /// Whether this was made from that very catalog, and so can be used again.
    pub fn is_of(&self, catalog: &Arc<Catalog>) -> bool {
        Arc::ptr_eq(&self.catalog, catalog)
    }

    pub fn chunks(&self) -> &[Chunk] {
        &self.chunks
    }
}

pub(super) fn join<'a>(manifest: &[String], chunk: impl Fn(&str) -> Option<&'a [u8]>) -> Result<Catalog> {
    let mut text = Vec::new();
    for id in manifest {
        let bytes = chunk(id).ok_or_else(|| unreadable(format!("its table definitions {id} are missing")))?;
        if content_id(bytes) != *id {
            return Err(unreadable(format!("its table definitions {id} are damaged")));
        }
        text.extend_from_slice(bytes);
    }
    let mut catalog = Catalog::default();
    for line in serde_json::Deserializer::from_slice(&text).into_iter() {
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
        }
    }
    Ok(catalog)
}

fn content_id(bytes: &[u8]) -> String {
    hex::encode(&Sha256::digest(bytes)[..16])
}
