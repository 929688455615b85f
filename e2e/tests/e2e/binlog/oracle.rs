//! Replays a table's logged changes and compares the result with the table itself.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use changefeed_e2e::{Flavor, Mysql, MysqlOptions};
use changefeed_model::{Column, ColumnType, Origin, OtherType, RowImage, TableDef, TableName, Value};
use changefeed_mysql_binlog::{CodeTable, CodeTables, Event, EventReader, RowDecoder, TableMap};
use changefeed_mysql_ddl::{Session, parse_create_table};
use mysql_async::prelude::Queryable;
use serde_json::value::RawValue;

use super::server::{Change, Server};

type Rows = BTreeMap<String, Vec<Option<String>>>;

/// Gives each server under test to `check`, with the empty database `d`.
pub async fn on_every_server(check: impl AsyncFn(&Mysql) -> Result<()>) -> Result<()> {
    for flavor in Flavor::under_test() {
        println!("{flavor}");
        if flavor == Flavor::default() {
            check(&*Server::take_turn().await?).await?;
        } else {
            check(&start(flavor).await?).await?;
        }
    }
    Ok(())
}

pub async fn start(flavor: Flavor) -> Result<Mysql> {
    let server = Mysql::start_with(MysqlOptions::default().flavor(flavor)).await?;
    server.exec("CREATE DATABASE d CHARSET utf8mb4").await?;
    Ok(server)
}

/// Runs statements in `d`, in a mode that accepts every value that can be stored.
pub async fn run(server: &Mysql, sql: &str) -> Result<()> {
    server.exec(&format!("USE d; SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00'; {sql}")).await
}

async fn field(server: &Mysql, sql: &str, position: usize) -> Result<String> {
    server.query(sql).await?.first().and_then(|row| row[position].clone()).context("no value")
}

pub async fn definition(server: &Mysql, table: &str) -> Result<Arc<TableDef>> {
    let session = match server.flavor() {
        Flavor::MariaDb => Session { mariadb: true, server_version: 101_100, ..Session::default() },
        _ => Session::default(),
    };
    let sql = field(server, &format!("SHOW CREATE TABLE d.{table}"), 1).await?;
    Ok(Arc::new(parse_create_table(&sql, &TableName::new("d", table), &session)?))
}

/// Those of the newest file.
pub async fn events(server: &Mysql) -> Result<Vec<Event>> {
    let folder = field(server, "SELECT @@datadir", 0).await?;
    let file = field(server, server.flavor().show_log_status(), 0).await?;
    let mut log = Bytes::from(std::fs::read(format!("{folder}/{file}"))?).split_off(b"\xfebin".len());
    let (mut reader, mut events) = (EventReader::new(false), Vec::new());
    while !log.is_empty() {
        let size = u32::from_le_bytes(log[9..13].try_into()?);
        events.push(reader.read(log.split_to(size as usize))?.1);
    }
    Ok(events)
}

/// For a table whose statements touch no other.
pub async fn changes(server: &Mysql, table: &str) -> Result<Vec<Change>> {
    let (mut current, mut changes) = (None, Vec::new());
    for event in events(server).await? {
        match event {
            Event::TableMap(event) => current = Some(TableMap::parse(&event)?).filter(|map| map.name.table == table),
            Event::Rows(rows) => changes.extend(current.clone().map(|map| Change { map, rows })),
            _ => {}
        }
    }
    Ok(changes)
}

/// Creates a table with `id` and the columns given as a definition and SQL values, fills it, and
/// checks it. Shorter lists of values start over. Each row is also updated, and a copy of it deleted.
pub async fn check_values(server: &Mysql, table: &str, engine: &str, columns: &[(String, Vec<String>)]) -> Result<()> {
    let definitions: Vec<_> = columns.iter().enumerate().map(|(at, (kind, _))| format!("c{at} {kind}")).collect();
    let names: Vec<_> = (0..columns.len()).map(|at| format!("c{at}")).collect();
    let count = columns.iter().map(|(_, values)| values.len()).max().unwrap_or(0);
    let row = |id: usize| {
        let values: Vec<_> = columns.iter().map(|(_, values)| values[id % values.len()].as_str()).collect();
        format!("({id}, {})", values.join(", "))
    };
    let (definitions, names) = (definitions.join(", "), names.join(", "));
    let rows = (0..count).map(row).collect::<Vec<_>>().join(", ");
    run(
        server,
        &format!(
            "CREATE TABLE {table} (id INT PRIMARY KEY, {definitions}) ENGINE = {engine};
            INSERT INTO {table} VALUES {rows};
            INSERT INTO {table} SELECT -1 - id, {names} FROM {table};
            DELETE FROM {table} WHERE id < 0;
            UPDATE {table} SET id = id + {count}"
        ),
    )
    .await?;
    assert_eq!(check_table(server, table).await?, count);
    Ok(())
}

/// The table's first column must be its key. Returns the number of rows compared.
pub async fn check_table(server: &Mysql, table: &str) -> Result<usize> {
    let table = definition(server, table).await?;
    let (replayed, selected) = (replay(server, &table).await?, select(server, &table).await?);
    assert!(replayed.keys().eq(selected.keys()), "{}: the keys differ", table.name);
    for ((key, replayed), selected) in replayed.iter().zip(selected.values()) {
        for ((column, replayed), selected) in table.columns.iter().zip(replayed).zip(selected) {
            assert_eq!(replayed, selected, "{}, row {key}, {column:?}", table.name);
        }
    }
    Ok(selected.len())
}

/// Asks the server for code tables as the source does.
pub async fn decoder(server: &Mysql, map: &TableMap, table: &Arc<TableDef>) -> Result<RowDecoder> {
    let mut code_tables = CodeTables::default();
    while let Some(charset) = code_tables.missing(table) {
        let mut session = server.connect().await?;
        code_tables.insert(CodeTable::new(charset, &session.query(CodeTable::query(charset)?).await?)?);
        session.disconnect().await?;
    }
    Ok(RowDecoder::with_code_tables(map, table.clone(), &code_tables)?)
}

async fn replay(server: &Mysql, table: &Arc<TableDef>) -> Result<Rows> {
    let changes = changes(server, &table.name.table).await?;
    ensure!(!changes.is_empty(), "{} has no logged rows", table.name);
    let mut decoder = decoder(server, &changes[0].map, table).await?;
    let mut rows = Rows::new();
    for change in &changes {
        let batch = decoder.decode(&change.rows, Origin::Snapshot)?;
        assert_eq!(change.count(), Some(batch.len()));
        assert!(change.rows.is_full_image());
        let keyed = |image: RowImage<'_>| -> Result<_> {
            let values = table.columns.iter().zip(image.values()).map(|(column, value)| decoded_text(column, value));
            Ok((image.get(0).to_string(), values.collect::<Result<Vec<_>>>()?))
        };
        for row in batch.rows() {
            if let Some((key, old)) = row.before().map(keyed).transpose()? {
                assert_eq!(rows.remove(&key), Some(old), "{}: an old image is not the last new one", table.name);
            }
            if let Some((key, new)) = row.after().map(keyed).transpose()? {
                assert_eq!(rows.insert(key, new), None);
            }
        }
    }
    Ok(rows)
}

async fn select(server: &Mysql, table: &TableDef) -> Result<Rows> {
    let expressions: Vec<_> = table.columns.iter().map(expression).collect();
    let mut rows = Rows::new();
    for row in server.query(&format!("SELECT {} FROM {}", expressions.join(", "), table.name)).await? {
        let text = |(column, text): (_, Option<String>)| text.map(|text| selected_text(column, text)).transpose();
        let row: Vec<_> = table.columns.iter().zip(row).map(text).collect::<Result<_>>()?;
        rows.insert(row[0].clone().unwrap_or_default(), row);
    }
    Ok(rows)
}

/// Makes the server print the column without loss.
fn expression(Column { name, kind, .. }: &Column) -> String {
    match kind {
        ColumnType::Int { .. } | ColumnType::Year | ColumnType::Bit { .. } => format!("{name} + 0"),
        ColumnType::Float { .. } | ColumnType::Double { .. } => format!("{name} * 1e0"),
        ColumnType::Timestamp { .. } => format!("UNIX_TIMESTAMP({name})"),
        ColumnType::Binary { .. } | ColumnType::VarBinary { .. } | ColumnType::Blob { .. } => format!("HEX({name})"),
        _ if kind.other() == Some(OtherType::Spatial) => {
            format!("CONCAT(ST_SRID({name}), ' ', HEX(ST_AsBinary(ST_GeomFromWKB(SUBSTRING({name}, 5)))))")
        }
        _ => name.clone(),
    }
}

fn selected_text(column: &Column, text: String) -> Result<String> {
    Ok(match column.kind {
        ColumnType::Float { .. } | ColumnType::Double { .. } => format!("{:e}", text.parse::<f64>()?),
        ColumnType::Time { .. } | ColumnType::DateTime { .. } | ColumnType::Timestamp { .. } => {
            let (seconds, fraction) = text.split_once('.').unwrap_or((&text, ""));
            format!("{seconds}.{fraction:0<6}")
        }
        // MySQL 5.7.20 forgets to escape this one character.
        ColumnType::Json => with_sorted_keys(&text.replace('\u{1f}', r"\u001f"))?,
        _ => text,
    })
}

/// Also checks that the value is of the variant that the model gives its column.
fn decoded_text(column: &Column, value: Value<'_>) -> Result<Option<String>> {
    use ColumnType as Type;
    Ok(Some(match (&column.kind, value) {
        (_, Value::Null) => return Ok(None),
        (Type::Int { .. }, Value::Int(_)) if !column.unsigned => value.to_string(),
        (Type::Int { .. }, Value::UInt(_)) if column.unsigned => value.to_string(),
        (Type::Year | Type::Bit { .. }, Value::UInt(_))
        | (Type::Decimal { .. }, Value::Decimal(_))
        | (Type::Json, Value::Json(_))
        | (Type::Date, Value::Date(_))
        | (Type::Time { .. }, Value::Time(_))
        | (Type::DateTime { .. }, Value::DateTime(_)) => value.to_string(),
        (Type::Float { .. }, Value::Float(number)) => format!("{:e}", f64::from(number)),
        (Type::Double { .. }, Value::Double(number)) => format!("{number:e}"),
        (Type::Timestamp { .. }, Value::Timestamp(at)) => format!("{}.{:06}", at / 1_000_000, at % 1_000_000),
        (Type::Char { .. } | Type::VarChar { .. } | Type::Text { .. } | Type::Other { .. }, Value::Text(text)) => {
            text.to_owned()
        }
        (Type::Binary { .. } | Type::VarBinary { .. } | Type::Blob { .. }, Value::Bytes(bytes)) => {
            hex::encode_upper(bytes)
        }
        (Type::Other { .. }, Value::Geometry { srid, wkb }) => format!("{srid} {}", hex::encode_upper(wkb)),
        (Type::Enum { .. }, Value::Enum(0)) => String::new(),
        (Type::Enum { labels }, Value::Enum(position)) => labels[usize::from(position) - 1].clone(),
        (Type::Set { labels }, Value::Set(bits)) => {
            let members = labels.iter().enumerate().filter(|(at, _)| bits >> at & 1 == 1);
            members.map(|(_, label)| label.as_str()).collect::<Vec<_>>().join(",")
        }
        _ => bail!("{column:?} was decoded as {value:?}"),
    }))
}

/// Leaves each scalar as the server spelled it.
fn with_sorted_keys(json: &str) -> Result<String> {
    if json.starts_with('{') {
        let mut members = Vec::new();
        for (key, value) in serde_json::from_str::<BTreeMap<String, &RawValue>>(json)? {
            members.push(format!("{}: {}", serde_json::to_string(&key)?, with_sorted_keys(value.get())?));
        }
        Ok(format!("{{{}}}", members.join(", ")))
    } else if json.starts_with('[') {
        let elements = serde_json::from_str::<Vec<&RawValue>>(json)?.into_iter();
        let elements: Vec<_> = elements.map(|element| with_sorted_keys(element.get())).collect::<Result<_>>()?;
        Ok(format!("[{}]", elements.join(", ")))
    } else {
        Ok(json.to_owned())
    }
}
