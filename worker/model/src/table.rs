//! Table definitions. They are stored in checkpoints, so a change to their serialized form is a new version.

use std::fmt;
use std::sync::Arc;

use changefeed_crds::filter::TableFilter;
use serde::{Deserialize, Serialize};

use crate::{Column, Route};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TableName {
    pub schema: String,
    pub table: String,
}

impl TableName {
    pub fn new(schema: impl Into<String>, table: impl Into<String>) -> Self {
        Self { schema: schema.into(), table: table.into() }
    }

    /// An empty `table` asks about the database.
    pub fn is_captured_by(&self, filter: &TableFilter) -> bool {
        match self.table.as_str() {
            "" => filter.matches_schema(&self.schema),
            table => filter.matches(&self.schema, table),
        }
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.schema, self.table)
    }
}

/// One version of a table. It is shared through an `Arc` and never changed, so a stage may keep what
/// it derives from one for as long as it holds that `Arc`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TableDef {
    pub name: TableName,
    /// In table order, generated and invisible ones included.
    pub columns: Vec<Column>,
    /// Every index, unique or not: DDL refers to them by name, and unnamed ones are numbered.
    pub indexes: Vec<Index>,
    /// The character set that a new text column gets by default.
    pub charset: String,
    /// Set by routing, if the feed has any. A source's own definitions, which are the stored ones, have none.
    #[serde(skip)]
    pub route: Option<Arc<Route>>,
}

impl TableDef {
    pub fn source_name(&self) -> &TableName {
        self.route.as_ref().map_or(&self.name, |route| &route.source)
    }

    /// `None` is the feed's own.
    pub fn topic(&self) -> Option<&Arc<str>> {
        self.route.as_ref()?.topic.as_ref()
    }

    /// A Kafka source leaves `charset` empty, for a sink that keeps tables, where only messages have told the types.
    pub fn is_inferred(&self) -> bool {
        self.charset.is_empty()
    }

    pub fn primary_key(&self) -> Option<&Index> {
        self.indexes.iter().find(|index| index.name == Index::PRIMARY)
    }

    /// Whether MariaDB keeps the table's old rows in it. Its log has those too, though a query does not.
    pub fn is_system_versioned(&self) -> bool {
        self.columns.iter().any(|column| column.system_versioned)
    }

    /// The columns that identify a row: the primary key, else the first of the narrowest unique
    /// indexes whose columns are all stored and NOT NULL. Empty for a table with neither.
    pub fn handle_key(&self) -> &[usize] {
        let identifies = |position: &usize| {
            self.columns.get(*position).is_some_and(|column| !column.nullable && !column.is_virtual())
        };
        let narrowest_unique = || {
            self.indexes
                .iter()
                .filter(|index| index.unique && !index.functional && index.columns.iter().all(identifies))
                .min_by_key(|index| index.columns.len())
        };
        self.primary_key().or_else(narrowest_unique).map_or(&[], |index| &index.columns)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Index {
    pub name: String,
    /// Positions in `TableDef::columns`, in key order.
    pub columns: Vec<usize>,
    #[serde(default, skip_serializing_if = "is_false")]
    pub unique: bool,
    /// Some key parts are expressions, which `columns` leaves out.
    #[serde(default, skip_serializing_if = "is_false")]
    pub functional: bool,
    #[serde(default, skip_serializing_if = "IndexDetail::is_plain")]
    pub detail: IndexDetail,
}

impl Index {
    pub const PRIMARY: &str = "PRIMARY";
}

/// What decides how the server orders, drops and keeps indexes unasked. Only the source needs it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct IndexDetail {
    pub role: IndexRole,
    /// One for each of `Index::columns`; or empty, if all are whole and ascending.
    pub parts: Vec<IndexPart>,
    /// The last two columns are the end and the start of the table's period.
    #[serde(skip_serializing_if = "is_false")]
    pub without_overlaps: bool,
    /// MariaDB may keep this unique index as a hash, in a column that only its log shows.
    #[serde(skip_serializing_if = "is_false")]
    pub perhaps_hashed: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IndexPart {
    /// The length of the indexed prefix, or 0 for the whole column.
    pub prefix: u32,
    pub descending: bool,
}

impl IndexDetail {
    fn is_plain(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum IndexRole {
    #[default]
    Declared,
    FullText,
    Spatial,
    /// A generated invisible primary key, whose column the server keeps first.
    GeneratedPrimary,
    /// Made by the server for a foreign key, and dropped by it once another index can serve.
    Implicit,
    /// Declared or implicit: the server does not show which.
    PerhapsImplicit,
    /// Only a name that a non-unique index may hold, since it is not known whether the server dropped one.
    PerhapsDropped,
}

pub(crate) fn is_false(flag: &bool) -> bool {
    !flag
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ColumnType;

    #[test]
    fn the_handle_key_is_the_primary_key_or_the_narrowest_index_that_identifies_a_row() {
        let required = |name| Column { nullable: false, ..Column::new(name, ColumnType::Year) };
        let unique = |name: &str, columns: &[usize]| Index {
            name: name.into(),
            columns: columns.into(),
            unique: true,
            functional: false,
            detail: IndexDetail::default(),
        };
        let mut table = TableDef {
            name: TableName::new("s", "t"),
            columns: vec![Column::new("a", ColumnType::Year), required("b"), required("c")],
            indexes: vec![unique("nullable", &[0]), Index { functional: true, ..unique("expression", &[1]) }],
            charset: "utf8mb4".into(),
            route: None,
        };
        assert!(table.handle_key().is_empty());

        table.indexes.extend([unique("wide", &[1, 2]), unique("first", &[2]), unique("second", &[1])]);
        assert_eq!(table.handle_key(), [2]);

        table.indexes.push(unique(Index::PRIMARY, &[2, 1]));
        assert_eq!(table.handle_key(), [2, 1]);
    }
}
