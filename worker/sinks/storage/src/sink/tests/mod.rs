//! The sink on a real folder, with a format that shows at a glance what was stored.

mod expiry;
mod numbering;
mod room;
mod slots;
mod versions;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use changefeed_crds::settings::{DateSeparator, StorageSettings, StoreAddress};
use changefeed_model::{
    BinlogOrigin, Boundary, Catalog, Change, Checkpoint, Clock, Column, ColumnType, CopyState, Cursor, Ddl, DdlKind,
    DdlStatement, Described, FileFormat, GtidName, Messages, Origin, Placement, Position, Result, RowBatchBuilder,
    RowOp, SchemaFile, Secrets, Sink, TableDef, TableName, Transaction, Tso, Value, Written,
};
use tempfile::TempDir;

use crate::layout::{self, Object};

/// The tests give and see timestamps without it. A checkpoint takes no small one.
const BASE: u64 = 1_000_000_000_000_000;
/// The clock of the first checkpoint.
const START: u64 = 100;

/// A schema file is `columns:query`.
struct Plain;

impl FileFormat for Plain {
    fn extension(&self) -> &'static str {
        "csv"
    }

    fn header(&self, table: &TableDef) -> Vec<u8> {
        if table.name.table == "headed" { b"head;".into() } else { Vec::new() }
    }

    fn schema_file(&self, subject: Described<'_>, _: Tso) -> SchemaFile {
        let (table, query) = match subject {
            Described::Table(table) => (Some(table), ""),
            Described::Statement(ddl) => (ddl.table.as_deref(), &*ddl.sql),
        };
        let columns = table.map(columns).unwrap_or_default();
        SchemaFile { checksum: columns.bytes().map(u32::from).sum(), content: format!("{columns}:{query}").into() }
    }

    fn describes(&self, content: &[u8], table: &TableDef) -> bool {
        content.starts_with(format!("{}:", columns(table)).as_bytes())
    }
}

fn columns(table: &TableDef) -> String {
    table.columns.iter().map(|column| &*column.name).collect()
}

struct NoSecrets;

impl Secrets for NoSecrets {
    fn optional(&self, _: &str, _: &str) -> Result<Option<Vec<u8>>> {
        unreachable!("a folder needs no Secret")
    }

    fn required(&self, _: &str, _: &str) -> Result<Vec<u8>> {
        unreachable!("a folder needs no Secret")
    }
}

#[derive(Debug)]
struct Anywhere;

impl std::fmt::Display for Anywhere {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("anywhere")
    }
}

impl Cursor for Anywhere {
    fn to_json(&self) -> serde_json::Value {
        serde_json::json!({})
    }
}

/// In the database `d`, with a column for each letter.
fn table(name: &str, columns: &str) -> Arc<TableDef> {
    let columns = columns.chars().map(|name| Column::new(name, ColumnType::Year)).collect();
    let name = TableName::new("d", name);
    Arc::new(TableDef { name, columns, indexes: Vec::new(), charset: "utf8mb4".into(), route: None })
}

/// Transaction `gtid`, as `server` has logged it.
fn origin(server: &str, gtid: u64) -> Origin {
    let name = Some(GtidName { series: "uuid".into(), separator: ':', number: gtid });
    let (file, offset) = (server.into(), 10 * gtid);
    Origin::Binlog(BinlogOrigin { server_id: 1, file, offset, gtid: name, thread: None, micros: 0, begin: None })
}

fn ddl(kind: DdlKind, table: &Arc<TableDef>, sql: &str, origin: Origin) -> Ddl {
    let statement = Some(Arc::new(DdlStatement { origin, database: "d".into(), sql: sql.into(), session: None }));
    let definition = Some(table.clone()).filter(|_| !table.columns.is_empty());
    Ddl { table: definition, statement, ..Ddl::new(kind, table.name.clone(), sql.into()) }
}

fn first_checkpoint(epoch: u64) -> Checkpoint {
    let clock = Clock { commit_ts: Tso(BASE + START), in_second: 0 };
    let boundary = Boundary::new(Arc::new(Anywhere), clock, 0, Catalog::default());
    Checkpoint::first("id".into(), "shop/orders".into(), epoch, Position { boundary, partial: None })
}

struct Folder {
    /// The prefix is `feed` in it.
    outside: TempDir,
    settings: StorageSettings,
}

/// One run of one worker. Dropping it is a crash.
struct Run {
    sink: Box<dyn Sink>,
    checkpoint: Checkpoint,
}

impl Folder {
    /// Without dates.
    fn new() -> Self {
        let outside = TempDir::new().unwrap();
        let path = outside.path().join("feed").display().to_string();
        let settings = StorageSettings::new(format!("file://{path}"), StoreAddress::Folder { path });
        Self { outside, settings: StorageSettings { date_separator: DateSeparator::None, ..settings } }
    }

    /// Claims the feed, and stores the first barrier.
    async fn run(&self) -> Run {
        let destination = crate::destination(self.settings.clone(), Arc::new(Plain), Arc::new(NoSecrets));
        let epoch = destination.claim().await.unwrap();
        let checkpoint = destination.read().await.unwrap().checkpoint.unwrap_or_else(|| first_checkpoint(epoch));
        let mut run = Run { sink: destination.open(epoch, &checkpoint.sink).await.unwrap(), checkpoint };
        run.barrier().await.unwrap();
        run
    }

    fn path(&self, below: &str) -> PathBuf {
        self.outside.path().join("feed").join(below)
    }

    fn put(&self, path: &str, content: &str) {
        std::fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::fs::write(self.path(path), content).unwrap();
    }

    fn get(&self, path: &str) -> Option<String> {
        std::fs::read_to_string(self.path(path)).ok()
    }

    /// All but the checkpoint's.
    fn paths(&self) -> Vec<String> {
        fn walk(folder: &Path) -> Vec<PathBuf> {
            let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
            entries.flat_map(|path| if path.is_dir() { walk(&path) } else { vec![path] }).collect()
        }
        let below = |path: PathBuf| path.strip_prefix(self.path("")).expect("under the prefix").display().to_string();
        let mut paths: Vec<_> = walk(self.outside.path()).into_iter().map(below).collect();
        paths.retain(|path| !path.starts_with(".changefeed/"));
        paths.sort();
        paths
    }

    /// Schema files as `table@version content`, and data files as `table content`, in the order of a replay.
    fn replay(&self) -> Vec<String> {
        let mut sorted = BTreeMap::new();
        for path in self.paths() {
            let content = self.get(&path).unwrap();
            let (order, line) = match Object::parse(&path).expect(&path) {
                Object::Schema { subject, version, .. } => {
                    ((version, subject.clone(), None, 0), format!("{}@{} {content}", subject.table, version.0 - BASE))
                }
                Object::Data { directory: at, number, .. } => {
                    ((at.version, at.table.clone(), at.date, number), format!("{} {content}", at.table.table))
                }
                Object::Metadata | Object::Index(_) => continue,
            };
            assert_eq!(sorted.insert(order, line), None, "{path} has no place of its own in the order");
        }
        sorted.into_values().collect()
    }

    fn checkpoint_ts(&self) -> Option<u64> {
        Some(layout::parse_metadata(self.get("metadata")?.as_bytes())?.0 - BASE)
    }
}

impl Run {
    /// One row for each line.
    async fn offer(&mut self, table: &Arc<TableDef>, lines: &[&str]) -> Result<Written> {
        let mut rows = RowBatchBuilder::new(table.clone(), RowOp::Insert, origin("first", 0), Bytes::new());
        let mut messages = Messages::default();
        for line in lines {
            table.columns.iter().for_each(|_| rows.push(Value::Null));
            messages.add_change(|out| {
                let mut draft = out.draft();
                draft.value(|out| std::io::Write::write_all(out, line.as_bytes())).unwrap();
                draft.address(None, Placement::All);
                Result::<()>::Ok(())
            })?;
        }
        let change = Change::Rows { batch: &rows.finish(), first: 0, count: lines.len() };
        self.sink.write(change, &stamp(START + 1), &messages, 0).await
    }

    async fn write(&mut self, table: &Arc<TableDef>, line: &str) {
        assert!(matches!(self.offer(table, &[line]).await, Ok(Written::All)));
    }

    /// Writes a row, and a barrier behind it.
    async fn store(&mut self, table: &Arc<TableDef>, line: &str) {
        self.write(table, line).await;
        self.barrier().await.unwrap();
    }

    /// With the barrier before it, and without the one after.
    async fn ddl(&mut self, ddl: &Ddl, commit_ts: u64) {
        self.barrier().await.unwrap();
        let written = self.sink.write(Change::Ddl(ddl), &stamp(commit_ts), &Messages::default(), 0).await;
        assert!(matches!(written, Ok(Written::All)));
    }

    async fn barrier(&mut self) -> Result<()> {
        self.sink.barrier(self.checkpoint.clone()).await?.await
    }

    fn move_to(&mut self, commit_ts: u64) {
        self.checkpoint.position.boundary.clock.commit_ts = Tso(BASE + commit_ts);
    }

    fn set_copying(&mut self, is_copying: bool) {
        let mut copy = CopyState::default();
        copy.tally.tables_left = is_copying.into();
        self.checkpoint.position.boundary.copy = Arc::new(copy);
    }

    /// Stores no checkpoint.
    async fn upload(&mut self) {
        self.sink.settle().await;
    }
}

fn stamp(commit_ts: u64) -> Transaction {
    Transaction { start_ts: Tso(1), commit_ts: Tso(BASE + commit_ts), begin: None }
}
