//! Reads table definitions from the server, and proves that they hold at a place in the log.
//!
//! The server shows only today's definition. It writes DDL to the log before it lets anyone see the
//! result, so a definition is the one in force at a cursor if the log, scanned from that cursor after
//! the definition was read, holds no DDL for that table.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use changefeed_model::{Catalog, DatabaseDef, Fault, Reason, Result, TableEntry, TableName};
use changefeed_mysql_binlog::Event;
use changefeed_mysql_ddl::{Statement, affected_tables, parse_create_table};

use crate::assembler::Query;
use crate::control::{Control, LogEnd, quoted_table};
use crate::cursor::{BinlogCursor, BinlogFile, Domains, Gtids};
use crate::errors::{broken, code, from_client};
use crate::replication::{Connection, Next, Until};
use crate::{labels, resume};

const SYSTEM_SCHEMAS: &str = "('mysql', 'sys', 'information_schema', 'performance_schema')";
const ATTEMPTS: usize = 20;

/// The end of the log and the definitions in force there, for a feed's first start.
pub(crate) async fn at_end_of_log(control: &mut Control) -> Result<(BinlogCursor, u64, Catalog)> {
    let mut catalog = Catalog::default();
    let mut end = control.log_end().await?;
    // Each round reads only what changed during the last, so the window soon becomes short.
    let mut stale = Touched { anything: true, ..Touched::default() };
    for _ in 0..ATTEMPTS {
        reload(control, &mut catalog, &stale).await?;
        let next_end = control.log_end().await?;
        let mut cursor = cursor_at(control, &end);
        stale = scan(control, &cursor, |_| false).await?;
        if stale.statements == 0 {
            Arc::make_mut(&mut cursor.file).created = Some(resume::created(control, &cursor.file).await?);
            if control.facts.session.mariadb {
                let position = control.mariadb_position(&end.file, end.offset).await?;
                let position =
                    position.ok_or_else(|| broken(format!("the server has no GTID position for {cursor}")))?;
                cursor.domains = Some(Domains { position: Arc::new(position), ask_by_gtid: false });
            }
            return Ok((cursor, end.time_millis, catalog));
        }
        end = next_end;
    }
    Err(Fault::new(Reason::ErrSourceUnavailable, "table definitions keep changing while they are read")
        .with_remedy("Wait: the feed starts at the first moment without DDL."))
}

/// The definition at `cursor` of a table that the catalog lacks, as after a new grant, or holds
/// with a label in doubt.
pub(crate) async fn adopt(control: &mut Control, cursor: &BinlogCursor, name: &TableName) -> Result<TableEntry> {
    let entry = read_table(control, name, labels::THOROUGH).await?;
    if scan(control, cursor, |touched| touched.includes(name)).await?.includes(name) {
        let message = format!("the definition of {name} at {cursor} is unknown, and DDL may have changed it since");
        return Err(Fault::new(Reason::ErrTableDefinition, message).with_remedy(Reason::ErrUnsupportedDdl.remedy()));
    }
    match entry {
        Some(TableEntry::Unknown { why }) => {
            Err(Fault::new(Reason::ErrTableDefinition, format!("the definition of {name} cannot be read: {why}")))
        }
        Some(known) => Ok(known),
        None => Err(Fault::new(
            Reason::ErrTableDefinition,
            format!("the log has rows of {name}, which the feed's user cannot see"),
        )),
    }
}

fn cursor_at(control: &Control, end: &LogEnd) -> BinlogCursor {
    let file =
        BinlogFile { server_uuid: control.facts.server_uuid.clone(), name: end.file.as_str().into(), created: None };
    let gtids = (control.facts.gtids_on && !control.facts.session.mariadb).then(|| Gtids::new(end.executed.clone()));
    BinlogCursor { gtids, ..BinlogCursor::in_file(Arc::new(file), end.offset) }
}

/// What the DDL in a stretch of the log may have changed.
#[derive(Default)]
struct Touched {
    statements: usize,
    /// An empty table name stands for a whole database.
    tables: BTreeSet<TableName>,
    anything: bool,
}

impl Touched {
    fn includes(&self, name: &TableName) -> bool {
        self.anything || self.tables.contains(name) || self.tables.contains(&TableName::new(&*name.schema, ""))
    }
}

/// Reads to the end of the log, unless `enough` holds sooner.
async fn scan(control: &Control, from: &BinlogCursor, enough: impl Fn(&Touched) -> bool) -> Result<Touched> {
    let mut binlog = Connection::open(&control.server).await?.dump(from, Until::EndOfLog).await?;
    let mut touched = Touched::default();
    loop {
        match binlog.next()? {
            Next::Event(_, Event::Query(event)) => {
                let query = Query::new(&event, &control.facts);
                if query.statement == Statement::Schema {
                    touched.statements += 1;
                    match affected_tables(&query.sql, &query.session).filter(|_| query.doubt.is_none()) {
                        Some(tables) => touched.tables.extend(tables),
                        None => touched.anything = true,
                    }
                    if enough(&touched) {
                        return Ok(touched);
                    }
                }
            }
            Next::Event(..) => {}
            Next::NotYet => binlog.wait().await?,
            Next::End => return Ok(touched),
        }
    }
}

async fn reload(control: &mut Control, catalog: &mut Catalog, stale: &Touched) -> Result<()> {
    let databases: Vec<(String, String)> = control
        .query(&format!(
            "SELECT schema_name, default_character_set_name FROM information_schema.schemata \
             WHERE schema_name NOT IN {SYSTEM_SCHEMAS}"
        ))
        .await?;
    let session = control.facts.session.clone();
    let fold = |name: String| if session.lower_case_names { name.to_lowercase() } else { name };
    catalog.databases = databases.into_iter().map(|(name, charset)| (fold(name), DatabaseDef { charset })).collect();

    let tables: Vec<(String, String)> = control
        .query(&format!(
            "SELECT table_schema, table_name FROM information_schema.tables \
             WHERE table_type IN ('BASE TABLE', 'SYSTEM VERSIONED', 'SEQUENCE') \
             AND table_schema NOT IN {SYSTEM_SCHEMAS}"
        ))
        .await?;
    catalog.remove_tables(|name| stale.includes(name));
    for (schema, table) in tables {
        let name = TableName::new(fold(schema), fold(table));
        if stale.includes(&name)
            && let Some(entry) = read_table(control, &name, labels::BRIEF).await?
        {
            catalog.tables.insert(name, entry);
        }
    }
    Ok(())
}

/// `None` for a table that is gone, or that the user may not see.
async fn read_table(control: &mut Control, name: &TableName, label_search: Duration) -> Result<Option<TableEntry>> {
    let sql = format!("SHOW CREATE TABLE {}", quoted_table(name));
    let unknown = |why: String| Ok(Some(TableEntry::Unknown { why }));
    let statement = match control.try_query::<mysql_async::Row>(&sql).await? {
        Ok(mut rows) => rows.pop().and_then(|mut row| row.take_opt::<Vec<u8>, _>(1)?.ok()),
        Err(error) => {
            return match error.code {
                code::NO_SUCH_TABLE
                | code::UNKNOWN_DATABASE
                | code::TABLE_ACCESS_DENIED
                | code::DATABASE_ACCESS_DENIED => Ok(None),
                _ => unknown(from_client(error.into()).message),
            };
        }
    };
    let Some(statement) = statement else { return unknown("the server shows no CREATE TABLE for it".to_owned()) };
    // MariaDB prints binary defaults raw, and the parser claims nothing of text that was replaced.
    match parse_create_table(&String::from_utf8_lossy(&statement), name, &control.facts.session) {
        Ok(table) => Ok(Some(TableEntry::Known(Arc::new(labels::verify(control, table, label_search).await?)))),
        Err(error) => unknown(error.to_string()),
    }
}
