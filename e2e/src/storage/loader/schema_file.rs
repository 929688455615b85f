//! A schema file, checked against its name.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};

#[derive(Clone, Debug)]
pub struct SchemaFile {
    pub path: String,
    pub schema: String,
    /// Empty for a database.
    pub table: String,
    pub version: u64,
    /// Empty for a table as the feed found it.
    pub query: String,
    pub code: u64,
    pub columns: Vec<Column>,
}

#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    /// Such as `BIGINT UNSIGNED`.
    pub kind: String,
    pub is_key: bool,
    /// Of an ENUM or a SET.
    pub labels: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct Document {
    table: String,
    schema: String,
    version: u64,
    table_version: u64,
    query: String,
    r#type: u64,
    table_columns: Option<Vec<Declared>>,
    table_columns_total: usize,
}

/// Members are in the order in which the checksum takes them.
#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Declared {
    #[serde(rename = "ColumnId", skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    #[serde(rename = "ColumnName")]
    name: String,
    #[serde(rename = "ColumnType")]
    kind: String,
    #[serde(rename = "ColumnDefault", skip_serializing_if = "Option::is_none")]
    default: Option<Value>,
    #[serde(rename = "ColumnPrecision", skip_serializing_if = "Option::is_none")]
    precision: Option<String>,
    #[serde(rename = "ColumnScale", skip_serializing_if = "Option::is_none")]
    scale: Option<String>,
    #[serde(rename = "ColumnNullable", skip_serializing_if = "Option::is_none")]
    nullable: Option<String>,
    #[serde(rename = "ColumnIsPk", skip_serializing_if = "Option::is_none")]
    is_key: Option<String>,
    #[serde(rename = "ColumnElems", skip_serializing_if = "Option::is_none")]
    labels: Option<Vec<String>>,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Summed<'a> {
    table: &'a str,
    schema: &'a str,
    version: u64,
    table_columns: Vec<Declared>,
    table_columns_total: usize,
}

/// The folder of the table or the database, the version and the checksum.
pub fn parse_path(path: &str) -> Option<(&str, u64, u32)> {
    let (folder, name) = path.rsplit_once("/meta/schema_")?;
    let (version, checksum) = name.strip_suffix(".json")?.split_once('_').filter(|(_, sum)| sum.len() == 10)?;
    Some((folder, version.parse().ok()?, checksum.parse().ok()?))
}

impl SchemaFile {
    pub fn parse(path: &str, content: &[u8]) -> Result<Self> {
        let (folder, version, named) = parse_path(path).context("not the path of a schema file")?;
        let document: Document = serde_json::from_slice(content)?;
        let (columns, depth) =
            (document.table_columns.unwrap_or_default(), 1 + usize::from(!document.table.is_empty()));
        ensure!(folder.split('/').count() == depth, "it describes {:?} of {:?}", document.table, document.schema);
        ensure!(document.version == 1 && document.table_version == version, "its versions are wrong");
        ensure!(document.table_columns_total == columns.len(), "its count of columns is wrong");
        let actual = checksum(&document.schema, &document.table, columns.clone())?;
        ensure!(actual == named, "its checksum is {actual}");

        let column = |column: Declared| Column {
            name: column.name,
            kind: column.kind,
            is_key: column.is_key.as_deref() == Some("true"),
            labels: column.labels.unwrap_or_default(),
        };
        let Document { schema, table, query, r#type: code, .. } = document;
        let columns = columns.into_iter().map(column).collect();
        Ok(Self { path: path.to_owned(), schema, table, version, query, code, columns })
    }
}

fn checksum(schema: &str, table: &str, mut table_columns: Vec<Declared>) -> Result<u32> {
    table_columns.sort_by(|a, b| a.name.cmp(&b.name));
    let summed = Summed { table, schema, version: 0, table_columns_total: table_columns.len(), table_columns };
    let mut json = Vec::new();
    summed.serialize(&mut Serializer::with_formatter(&mut json, PrettyFormatter::with_indent(b"    ")))?;
    // As Go's encoder has them.
    let escape = |json: String, special: char| json.replace(special, &format!("\\u{:04x}", u32::from(special)));
    let json = ['<', '>', '&', '\u{2028}', '\u{2029}'].into_iter().fold(String::from_utf8(json)?, escape);
    Ok(crc32fast::hash(json.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_checksum_is_that_of_ticdcs_own_test() {
        let content = br#"{"Table": "", "Schema": "schema1", "Version": 1, "TableVersion": 100, "Query": "",
            "Type": 0, "TableColumns": null, "TableColumnsTotal": 0}"#;
        assert!(SchemaFile::parse("schema1/meta/schema_100_3233644819.json", content).is_ok());
        assert!(SchemaFile::parse("schema1/meta/schema_100_3233644818.json", content).is_err());
    }
}
