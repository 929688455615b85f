//! A table as `information_schema` describes it. Unlike a `TableDef`, it has collations and every key's prefixes.

use changefeed_model::{Generated, Index, Result, TableName};

use crate::{Client, Row, sql};

/// In lower case. TiDB calls its tables InnoDB.
const TRANSACTIONAL_ENGINES: [&str; 4] = ["innodb", "rocksdb", "tokudb", "ndbcluster"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape {
    pub name: TableName,
    pub is_view: bool,
    pub engine: Option<String>,
    pub is_transactional: bool,
    pub collation: Option<String>,
    /// In table order.
    pub columns: Vec<ShapeColumn>,
    /// The primary key first, and the others by name.
    pub indexes: Vec<ShapeIndex>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ShapeColumn {
    pub name: String,
    /// In lower case, such as `varchar`.
    pub data_type: String,
    /// Such as `int unsigned` or `enum('a','b')`.
    pub column_type: String,
    pub nullable: bool,
    /// As the server spells it: MariaDB quotes text, and gives `NULL` as that word.
    pub default: Option<String>,
    /// Such as `auto_increment`.
    pub extra: String,
    pub charset: Option<String>,
    pub collation: Option<String>,
    pub generated: Option<Generated>,
    /// Empty unless it is generated.
    pub expression: String,
    pub max_chars: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShapeIndex {
    pub name: String,
    pub unique: bool,
    /// Such as `BTREE` or `FULLTEXT`.
    pub kind: String,
    pub parts: Vec<ShapePart>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShapePart {
    /// A position in `Shape::columns`. `None` for an expression, or a column that the user cannot see.
    pub column: Option<usize>,
    /// In characters for text, and otherwise in bytes.
    pub prefix: Option<u32>,
}

impl Shape {
    /// `None` if there is no such table or view, or none that the user may see.
    pub async fn read(client: &mut Client, name: &TableName) -> Result<Option<Self>> {
        let table = described(client, "TABLES", "TABLE_TYPE, ENGINE, TABLE_COLLATION", name, "TABLE_NAME").await?;
        let Some(table) = table.first() else { return Ok(None) };
        let engine = cell(table, 1);
        let mut shape = Self {
            name: name.clone(),
            is_view: text(table, 0).contains("VIEW"),
            is_transactional: engine
                .as_ref()
                .is_some_and(|engine| TRANSACTIONAL_ENGINES.contains(&&*engine.to_lowercase())),
            engine,
            collation: cell(table, 2),
            columns: Vec::new(),
            indexes: Vec::new(),
        };
        let fields = "COLUMN_NAME, DATA_TYPE, COLUMN_TYPE, IS_NULLABLE, COLUMN_DEFAULT, EXTRA, CHARACTER_SET_NAME, \
            COLLATION_NAME, GENERATION_EXPRESSION, CHARACTER_MAXIMUM_LENGTH";
        let columns = described(client, "COLUMNS", fields, name, "ORDINAL_POSITION").await?;
        shape.columns = columns.iter().map(ShapeColumn::of).collect();

        let fields = "INDEX_NAME, NON_UNIQUE, INDEX_TYPE, COLUMN_NAME, SUB_PART";
        for row in described(client, "STATISTICS", fields, name, "SEQ_IN_INDEX").await? {
            let (name, column) = (text(&row, 0), cell(&row, 3).and_then(|column| shape.column(&column)));
            let part = ShapePart { column, prefix: text(&row, 4).parse().ok() };
            match shape.indexes.iter_mut().find(|index| index.name == name) {
                Some(index) => index.parts.push(part),
                None => {
                    let (unique, kind) = (text(&row, 1) == "0", text(&row, 2));
                    shape.indexes.push(ShapeIndex { name, unique, kind, parts: vec![part] });
                }
            }
        }
        shape.indexes.sort_by_cached_key(|index| (index.name != Index::PRIMARY, index.name.clone()));
        Ok(Some(shape))
    }

    /// Ignores case, as the server does.
    pub fn column(&self, name: &str) -> Option<usize> {
        let exact = self.columns.iter().position(|column| column.name == name);
        exact.or_else(|| self.columns.iter().position(|column| column.name.to_lowercase() == name.to_lowercase()))
    }

    /// The primary key is one of them.
    pub fn unique_keys(&self) -> impl Iterator<Item = &ShapeIndex> {
        self.indexes.iter().filter(|index| index.unique)
    }
}

impl ShapeColumn {
    fn of(row: &Row) -> Self {
        let (extra, expression) = (text(row, 5), text(row, 8));
        let generated = match extra.to_uppercase() {
            extra if extra.contains("VIRTUAL") => Some(Generated::Virtual),
            extra if extra.contains("STORED") || extra.contains("PERSISTENT") => Some(Generated::Stored),
            _ => None,
        };
        Self {
            name: text(row, 0),
            data_type: text(row, 1).to_lowercase(),
            column_type: text(row, 2),
            nullable: text(row, 3) == "YES",
            default: cell(row, 4),
            extra,
            charset: cell(row, 6),
            collation: cell(row, 7),
            generated,
            expression,
            max_chars: text(row, 9).parse().ok(),
        }
    }
}

/// The names of a table's triggers. MySQL shows them only to a user with the TRIGGER privilege.
pub async fn triggers(client: &mut Client, name: &TableName) -> Result<Vec<String>> {
    let place = ["EVENT_OBJECT_SCHEMA", "EVENT_OBJECT_TABLE"];
    let rows = rows_about(client, "TRIGGERS", place, "TRIGGER_NAME", name, "TRIGGER_NAME").await?;
    Ok(rows.iter().map(|row| text(row, 0)).collect())
}

/// `None` if there is no such table or view.
pub async fn show_create(client: &mut Client, name: &TableName) -> Result<Option<String>> {
    match client.try_query(&format!("SHOW CREATE TABLE {}", sql::table(name))).await? {
        Ok(rows) => Ok(rows.first().and_then(|row| cell(row, 1))),
        Err(refusal) if refusal.is_missing() => Ok(None),
        Err(refusal) => Err(refusal.into()),
    }
}

async fn described(client: &mut Client, view: &str, fields: &str, name: &TableName, order: &str) -> Result<Vec<Row>> {
    rows_about(client, view, ["TABLE_SCHEMA", "TABLE_NAME"], fields, name, order).await
}

/// Some servers compare these names without case or accents where their tables differ by them. The first condition
/// lets the server look the table up, and the second is exact.
async fn rows_about(
    client: &mut Client,
    view: &str,
    place: [&str; 2],
    fields: &str,
    name: &TableName,
    order: &str,
) -> Result<Vec<Row>> {
    let is = |field: &str, name: &str| {
        let name = sql::text(name);
        format!(
            "{field} = IF(@@lower_case_table_names = 1, LOWER({name}), {name}) AND IF(@@lower_case_table_names = 0, \
             HEX({field}) = HEX({name}), HEX(LOWER({field})) = HEX(LOWER({name})))"
        )
    };
    let (schema, table) = (is(place[0], &name.schema), is(place[1], &name.table));
    client
        .query(&format!("SELECT {fields} FROM information_schema.{view} WHERE {schema} AND {table} ORDER BY {order}"))
        .await
}

/// A default or a label may be any bytes.
fn cell(row: &Row, index: usize) -> Option<String> {
    let bytes: Option<Vec<u8>> = row.get_opt(index)?.ok()?;
    Some(String::from_utf8_lossy(&bytes?).into_owned())
}

fn text(row: &Row, index: usize) -> String {
    cell(row, index).unwrap_or_default()
}
