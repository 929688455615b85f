//! Messages without a protocol, and an order without a broker.

use std::sync::{Arc, LazyLock};
use std::time::Instant;

use bytes::Bytes;
use changefeed_crds::filter::TableFilter;
use changefeed_model::{
    Boundary, Catalog, Clock, Ddl, DdlKind, Event, Events, KafkaOrigin, MessageFormat, MessageReader, Origin, Position,
    ReadRows, Reading, RowBatch, RowBatchBuilder, RowOp, TableDef, TableName, Tso, Value,
};
use changefeed_mysql_ddl::{Session, parse_create_table};

use crate::cursor::KafkaCursor;
use crate::order::{Merge, Options, Order};

pub const COLUMNS: &str = "(id INT PRIMARY KEY, u INT) CHARSET utf8mb4";

static TABLES: LazyLock<[Arc<TableDef>; 3]> =
    LazyLock::new(|| ["t", "other", "hidden"].map(|name| table(name, COLUMNS)));

pub fn table(name: &str, columns: &str) -> Arc<TableDef> {
    let (sql, name) = (format!("CREATE TABLE {name} {columns}"), TableName::new("d", name));
    Arc::new(parse_create_table(&sql, &name, &Session::default()).unwrap())
}

/// Matches columns by name, and refuses a negative number.
struct ByName;

impl MessageFormat for ByName {
    fn reader(&self) -> Box<dyn MessageReader> {
        unreachable!("an order is given its readings")
    }

    fn conform(&self, batch: &RowBatch, declared: &Arc<TableDef>) -> Result<RowBatch, String> {
        let mut out = RowBatchBuilder::derive(batch, 0, declared.clone(), batch.op());
        for image in batch.rows().flat_map(|row| [row.before(), row.after()]).flatten() {
            for column in &declared.columns {
                match batch.table().columns.iter().position(|own| own.name == column.name).map(|at| image.get(at)) {
                    Some(Value::Int(..0)) => return Err("it is negative".into()),
                    value => out.push(value.unwrap_or(Value::Absent)),
                }
            }
        }
        Ok(out.finish())
    }
}

pub fn options(merge: Merge) -> Options {
    Options {
        merge,
        memory_bytes: 1 << 20,
        disk_bytes: 1 << 30,
        filter: TableFilter::parse(&["d.*".into(), "!d.hidden".into()]).unwrap(),
        format: Arc::new(ByName),
        passes_ddl: true,
        is_ddl_everywhere: false,
        sees_all_ddl: true,
        types_rows: true,
        applies_ddl: false,
    }
}

pub fn first_position(partitions: i32) -> Position {
    let cursor = KafkaCursor::new("topic", None, (0..partitions).map(|partition| (partition, 0)));
    Position { boundary: Boundary::new(Arc::new(cursor), Clock::starting_at(0), 0, Catalog::default()), partial: None }
}

pub fn origin(partition: i32, offset: i64, millis: i64) -> KafkaOrigin {
    KafkaOrigin { topic: "topic".into(), partition, offset, timestamp_millis: Some(millis), is_key_only: false }
}

pub fn rows_of(table: &Arc<TableDef>, commit_ts: u64, op: RowOp, values: &[i64]) -> ReadRows {
    let mut batch = RowBatchBuilder::new(table.clone(), op, Origin::Snapshot, Bytes::new());
    values.iter().for_each(|value| batch.push(Value::Int(*value)));
    let (batch, commit_ts) = (batch.finish(), Tso(commit_ts));
    ReadRows { batch, commit_ts, start_ts: commit_ts, has_tso: true, is_declared: false, is_key_only: false }
}

pub fn rows(name: &str, commit_ts: u64, op: RowOp, values: &[i64]) -> Reading {
    Reading::Rows(rows_of(TABLES.iter().find(|table| table.name.table == name).unwrap(), commit_ts, op, values))
}

pub fn insert(commit_ts: u64, id: i64) -> Reading {
    rows("t", commit_ts, RowOp::Insert, &[id, id])
}

pub fn ddl(commit_ts: u64, name: &str, sql: &str) -> Reading {
    let kind = match sql.split(' ').next() {
        Some("CREATE") => DdlKind::CreateTable,
        Some("DROP") => DdlKind::DropTable,
        Some("TRUNCATE") => DdlKind::TruncateTable,
        Some("RENAME") => DdlKind::RenameTable,
        _ => DdlKind::AlterTable,
    };
    let ddl = Box::new(Ddl::new(kind, TableName::new("d", name), sql.into()));
    Reading::Ddl { commit_ts: Some(Tso(commit_ts)), millis: None, ddl }
}

pub fn watermark(commit_ts: u64) -> Reading {
    Reading::Watermark(Tso(commit_ts))
}

pub struct Rig {
    pub order: Order,
    pub now: Instant,
    /// Kafka's timestamp of the next messages.
    pub millis: i64,
    pub out: Events,
}

impl Rig {
    pub fn new(options: Options, partitions: i32) -> Self {
        let order = Order::new(options, &first_position(partitions), &Vec::from_iter(0..partitions)).unwrap();
        Self { order, now: Instant::now(), millis: 1, out: Events::default() }
    }

    /// One message for each.
    pub fn send(&mut self, partition: i32, readings: impl IntoIterator<Item = Reading>) {
        for reading in readings {
            let offset = self.order.offset(partition).unwrap();
            self.order.push(&origin(partition, offset, self.millis), vec![reading]).unwrap();
        }
    }

    pub fn end(&mut self, partition: i32) {
        self.order.at_end(partition, self.order.offset(partition).unwrap());
    }

    /// The changes that leave: `+1`, `~1` or `-1` by the row's id, or a statement's first word. `!` marks an unfit one.
    pub fn drain(&mut self) -> String {
        self.out = Events::default();
        while self.order.drain_at(&mut self.out, self.now).unwrap() {}
        let word = |event: &Event| match event {
            Event::Rows { batch, .. } => {
                let sign = [(RowOp::Update, '~'), (RowOp::Delete, '-')].iter().find(|(op, _)| *op == batch.op());
                Some(format!("{}{}", sign.map_or('+', |(_, sign)| *sign), batch.row(0).latest().get(0)))
            }
            Event::Ddl { ddl, .. } => ddl.sql.split(' ').next().map(str::to_owned),
            Event::Unfit(_) => Some("!".into()),
            _ => None,
        };
        Vec::from_iter(self.out.events.iter().filter_map(word)).join(" ")
    }

    /// The last one of the last drain.
    pub fn boundary(&self) -> &Boundary {
        let boundaries = self.out.events.iter().filter_map(|event| match event {
            Event::Commit(boundary) | Event::Progress(boundary) => Some(boundary),
            _ => None,
        });
        boundaries.into_iter().next_back().unwrap()
    }

    pub fn warns_of(&self, words: &str) -> bool {
        self.out.warnings.iter().any(|warning| warning.contains(words))
    }
}
