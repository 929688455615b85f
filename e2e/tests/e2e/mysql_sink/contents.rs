//! Compares tables on two servers, with nothing of the product's: every row is selected whole from both.

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Flavor, Mysql};
use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Value};

use crate::binlog::random::text;
use crate::differential::oracle::Row;
use crate::differential::replay::Table;

/// A server, and the name of a database or of a table there.
pub type Place<'a> = (&'a Mysql, &'a str);

/// Both must have the same tables, with the same definitions and rows. Returns the number of rows.
///
/// Between different kinds of server, only the columns' names and order, NULL and the unique keys count as a definition.
/// Those that MariaDB hashes, for their length, do not.
pub async fn compare_databases(source: Place<'_>, target: Place<'_>) -> Result<usize> {
    let is_alike = source.0.flavor() == target.0.flavor();
    let (mut source, mut target) = (Side::open(source.0, source.1).await?, Side::open(target.0, target.1).await?);
    let (tables, found) = (source.tables().await?, target.tables().await?);
    ensure!(tables == found, "{} has the tables {tables:?}, and the target {found:?}", source.database);
    let mut rows = 0;
    for table in &tables {
        let (wanted, found) = (source.definition(table, is_alike).await?, target.definition(table, is_alike).await?);
        let only =
            |these: &[String], those: &[String]| Vec::from_iter(these.iter().filter(|it| !those.contains(it)).cloned());
        let (lacking, extra) = (only(&wanted, &found), only(&found, &wanted));
        ensure!(wanted == found, "on the target {}.{table} lacks {lacking:#?}\nand has {extra:#?}", source.database);
        rows += compare((&mut source, table), (&mut target, table)).await?;
    }
    Ok(rows)
}

/// The names are `database.table`. Columns that only the target has are left out. Returns the number of rows.
pub async fn compare_rows(source: Place<'_>, target: Place<'_>) -> Result<usize> {
    let (ours, theirs) =
        (source.1.split_once('.').context("no database")?, target.1.split_once('.').context("no database")?);
    let (mut source, mut target) = (Side::open(source.0, ours.0).await?, Side::open(target.0, theirs.0).await?);
    compare((&mut source, ours.1), (&mut target, theirs.1)).await
}

async fn compare((source, ours): (&mut Side, &str), (target, theirs): (&mut Side, &str)) -> Result<usize> {
    let (columns, others) = (source.columns(ours).await?, target.columns(theirs).await?);
    ensure!(!columns.is_empty(), "the source has no table {ours}");
    let (mut selected, mut mirrored) = (Vec::new(), Vec::new());
    for column in &columns {
        let other = others.iter().find(|other| other.name.to_lowercase() == column.name.to_lowercase());
        let other = other.with_context(|| format!("the target has no column {theirs}.{}", column.name))?;
        // Two characters of one set can be the same in Unicode.
        let as_stored = column.charset.is_some() && column.charset == other.charset;
        selected.push(column.expression(as_stored));
        mirrored.push(other.expression(as_stored));
    }
    let mut wanted = source.rows(ours, &columns, &selected).await?;
    wanted.sort();
    let mut found = Table::default();
    target.rows(theirs, &columns, &mirrored).await?.into_iter().for_each(|row| found.insert(row, 1));
    found.compare(&format!("{}.{ours}", source.database), &wanted).context("the target's rows differ")?;
    Ok(wanted.len())
}

struct Column {
    name: String,
    kind: String,
    charset: Option<String>,
}

impl Column {
    fn expression(&self, as_stored: bool) -> String {
        let name = quoted(&self.name);
        match self.kind.as_str() {
            _ if as_stored => format!("CAST({name} AS BINARY)"),
            "tinyint" | "smallint" | "mediumint" | "int" | "bigint" | "decimal" | "year" | "bit" => {
                format!("{name} + 0")
            }
            // A FLOAT alone is printed with six digits.
            "float" | "double" => format!("{name} * 1e0"),
            _ => name,
        }
    }

    fn spell(&self, cell: Vec<u8>) -> Result<String> {
        Ok(match String::from_utf8(cell) {
            Ok(number) if ["float", "double"].contains(&self.kind.as_str()) => format!("{:e}", number.parse::<f64>()?),
            Ok(text) => format!("'{text}"),
            Err(bytes) => hex::encode(bytes.as_bytes()),
        })
    }
}

struct Side {
    session: Conn,
    flavor: Flavor,
    database: String,
}

impl Side {
    async fn open(server: &Mysql, database: &str) -> Result<Self> {
        let mut session = server.connect().await?;
        session.query_drop("SET NAMES utf8mb4, sql_mode = '', time_zone = '+00:00'").await?;
        Ok(Self { session, flavor: server.flavor(), database: database.to_owned() })
    }

    async fn tables(&mut self) -> Result<Vec<String>> {
        let sql = format!("SHOW FULL TABLES FROM {} WHERE table_type <> 'VIEW'", quoted(&self.database));
        let listed = self.session.query_map(&sql, |(name, _): (String, String)| name).await;
        let mut names = listed.with_context(|| format!("on {}", self.flavor))?;
        names.sort();
        Ok(names)
    }

    async fn columns(&mut self, table: &str) -> Result<Vec<Column>> {
        let sql =
            self.about(table, "column_name, data_type, character_set_name", "columns") + " ORDER BY ordinal_position";
        Ok(self.session.query_map(sql, |(name, kind, charset)| Column { name, kind, charset }).await?)
    }

    /// A line for each column, part of a key and option, sorted.
    async fn definition(&mut self, table: &str, in_full: bool) -> Result<Vec<String>> {
        let (column, part) = ("'column', ordinal_position, column_name, is_nullable", "seq_in_index, column_name");
        let queries = if in_full {
            let detail = "column_type, collation_name, column_default, extra, generation_expression, column_comment";
            let reference = "'foreign key', column_name, referenced_table_name, referenced_column_name";
            vec![
                self.about(table, &format!("{column}, {detail}"), "columns"),
                self.about(table, &format!("'key', index_name, {part}, sub_part, non_unique, collation"), "statistics"),
                self.about(table, reference, "key_column_usage") + " AND referenced_table_name IS NOT NULL",
                self.about(table, "'table', table_collation, table_comment", "tables"),
            ]
        } else {
            let keys = self.about(table, &format!("'unique key', index_name = 'PRIMARY', {part}"), "statistics");
            vec![self.about(table, column, "columns"), keys + " AND non_unique = 0 AND index_type <> 'HASH'"]
        };
        let word = |cell| match cell {
            Value::Bytes(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
            _ => "NULL".to_owned(),
        };
        let mut lines = Vec::new();
        for sql in queries {
            let line = |row: mysql_async::Row| Vec::from_iter(row.unwrap().into_iter().map(word)).join(" ");
            lines.extend(self.session.query_map(sql, line).await?);
        }
        lines.sort();
        Ok(lines)
    }

    async fn rows(&mut self, table: &str, columns: &[Column], expressions: &[String]) -> Result<Vec<Row>> {
        let sql = format!("SELECT {} FROM {}.{}", expressions.join(", "), quoted(&self.database), quoted(table));
        let mut rows = Vec::new();
        for cells in self.session.query::<mysql_async::Row, _>(sql).await? {
            let mut row = Row::new();
            for (column, cell) in columns.iter().zip(cells.unwrap()) {
                if let Value::Bytes(cell) = cell {
                    row.insert(column.name.clone(), column.spell(cell)?);
                }
            }
            rows.push(row);
        }
        Ok(rows)
    }

    fn about(&self, table: &str, columns: &str, view: &str) -> String {
        let (schema, table) = (text(&self.database), text(table));
        format!(
            "SELECT {columns} FROM information_schema.{view} WHERE table_schema = {schema} AND table_name = {table}"
        )
    }
}

fn quoted(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}
