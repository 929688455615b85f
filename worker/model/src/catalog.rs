//! The table definitions in force at one log position.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{TableDef, TableName};

/// Holds uncaptured tables too, since a rename or a new filter can make one captured.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Catalog {
    pub databases: BTreeMap<String, DatabaseDef>,
    pub tables: BTreeMap<TableName, TableEntry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DatabaseDef {
    /// The character set that a new table gets by default.
    pub charset: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TableEntry {
    Known(Arc<TableDef>),
    /// The table exists, but its definition could not be followed. Its rows must not be decoded.
    Unknown {
        why: String,
    },
}

impl Catalog {
    pub fn known(&self, name: &TableName) -> Option<&Arc<TableDef>> {
        match self.tables.get(name)? {
            TableEntry::Known(table) => Some(table),
            TableEntry::Unknown { .. } => None,
        }
    }
}
