//! Schema files, written and read.

use changefeed_model::{DdlKind, Described, SchemaFile, TableDef, Tso};
use serde::{Deserialize, Serialize};
use serde_json::ser::{PrettyFormatter, Serializer};

use super::ListedColumn;
use crate::decode::Result;
use crate::format::{ddl_kind, spelled};
use crate::{DecodeError, DecodedDdl};

const FORMAT_VERSION: u64 = 1;

/// One version of a table, a view or a database, with the statement that led to it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct StoredSchema {
    table: String,
    schema: String,
    version: u64,
    table_version: Tso,
    query: String,
    #[serde(rename = "Type")]
    code: u8,
    table_columns: Option<Vec<ListedColumn>>,
    table_columns_total: usize,
}

/// What the checksum in a file's name is taken of.
#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Summed<'a> {
    table: &'a str,
    schema: &'a str,
    /// Always 0.
    version: u64,
    /// By name.
    table_columns: Vec<&'a ListedColumn>,
    table_columns_total: usize,
}

impl StoredSchema {
    pub fn parse(content: &[u8]) -> Result<Self> {
        let invalid = |why: String| DecodeError::malformed(format!("this is no schema file: {why:.200}"));
        let schema: Self = serde_json::from_slice(content).map_err(|error| invalid(error.to_string()))?;
        if schema.version != FORMAT_VERSION {
            return Err(invalid(format!("its Version is {}, and only {FORMAT_VERSION} is known", schema.version)));
        }
        if schema.columns().len() != schema.table_columns_total {
            return Err(invalid("TableColumnsTotal is not the number of its columns".to_owned()));
        }
        Ok(schema)
    }

    pub fn version(&self) -> Tso {
        self.table_version
    }

    /// Empty for a table that was found, and not made or changed by a statement.
    pub fn query(&self) -> &str {
        &self.query
    }

    pub fn ddl(&self) -> Option<DecodedDdl> {
        (!self.query.is_empty()).then(|| DecodedDdl {
            schema: self.schema.clone(),
            table: self.table.clone(),
            commit_ts: self.table_version,
            sql: self.query.clone(),
        })
    }

    pub(super) fn of(subject: Described<'_>, version: Tso, with_ids: bool) -> Self {
        let (name, table, query, code) = match subject {
            Described::Table(table) => (&table.name, Some(table), "", 0),
            Described::Statement(ddl) => {
                // TiCDC lists the columns that a dropped table had.
                let table = if ddl.kind == DdlKind::DropTable { &ddl.previous } else { &ddl.table };
                (&ddl.name, table.as_deref(), ddl.sql.as_str(), ddl_kind::code(ddl.kind))
            }
        };
        let columns = table.map(|table| ListedColumn::all(table, with_ids));
        Self {
            table: name.table.clone(),
            schema: name.schema.clone(),
            version: FORMAT_VERSION,
            table_version: version,
            query: query.to_owned(),
            code,
            table_columns_total: columns.as_ref().map_or(0, Vec::len),
            table_columns: columns,
        }
    }

    pub(super) fn file(&self) -> SchemaFile {
        let mut table_columns: Vec<_> = self.columns().iter().collect();
        table_columns.sort_by_key(|column| &column.name);
        let Self { table, schema, table_columns_total, .. } = self;
        let summed = Summed { table, schema, version: 0, table_columns, table_columns_total: *table_columns_total };
        SchemaFile { checksum: crc32fast::hash(&indented(&summed)), content: indented(self) }
    }

    pub(super) fn columns(&self) -> &[ListedColumn] {
        self.table_columns.as_deref().unwrap_or_default()
    }

    /// No rows may follow a drop, whatever columns its file lists.
    pub(super) fn describes(&self, table: &TableDef) -> bool {
        let listed = self.columns().iter().map(ListedColumn::essence);
        self.code != ddl_kind::code(DdlKind::DropTable)
            && listed.eq(ListedColumn::all(table, false).iter().map(ListedColumn::essence))
    }
}

/// Byte for byte as Go writes it. The characters that only Go escapes cannot be outside a string.
fn indented(document: &impl Serialize) -> Vec<u8> {
    let json = spelled(|out| {
        let mut serializer = Serializer::with_formatter(out, PrettyFormatter::with_indent(b"    "));
        document.serialize(&mut serializer).expect("a schema has only text and integers");
    });
    let escape = |json: String, special: char| json.replace(special, &format!(r"\u{:04x}", u32::from(special)));
    ['<', '>', '&', '\u{2028}', '\u{2029}'].into_iter().fold(json, escape).into_bytes()
}
