//! The way from events to steps, with a source that plays a script and an encoder that writes each row's number.

use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use changefeed_model::{
    Boundary, Change, Clock, Column, ColumnType, Ddl, DdlKind, Encoder, Event, Events, Fault, Messages, Origin,
    Partial, Placement, Reason, Result, RowBatch, RowBatchBuilder, RowEncoder, RowOp, Source, SubjectSchema, TableDef,
    TableName, Transaction, TransactionId, Upcoming, Value,
};

use super::encoding::Encoding;
use super::job::{Note, Step};
use super::ledger::fixtures::{at, id};
use super::skip::FailedChange;

/// Gives one event at each read.
struct Script(std::vec::IntoIter<Event>);

#[async_trait]
impl Source for Script {
    fn start(&self) -> Boundary {
        at(0)
    }

    fn is_replica(&self) -> bool {
        false
    }

    async fn read(&mut self, out: &mut Events) -> Result<()> {
        out.events.push(self.0.next().ok_or_else(|| Fault::new(Reason::ErrSourceUnavailable, "no more"))?);
        Ok(())
    }
}

/// The key is the row's number, and the value as long as `size` says. It fails for a row without a size.
#[derive(Clone)]
pub(super) struct Numbers {
    pub(super) size: fn(u64) -> Option<usize>,
    /// One for each table that is not `t`, under the table's name.
    pub(super) schemas: Vec<Arc<SubjectSchema>>,
}

fn send(out: &mut Messages, key: &str, size: usize) {
    let mut draft = out.draft();
    draft.key(|out| std::io::Write::write_all(out, key.as_bytes())).unwrap();
    draft.value(|out| std::io::Write::write_all(out, &vec![0; size])).unwrap();
    draft.address(None, Placement::All);
}

impl Encoder for Numbers {
    fn schemas(&mut self, of: Upcoming<'_>) -> Result<&[Arc<SubjectSchema>]> {
        if let Upcoming::Rows(table, _) = of
            && table.name.table != "t"
            && self.schemas.iter().all(|schema| schema.subject != table.name.table)
        {
            self.schemas.push(SubjectSchema::new(table.name.table.clone(), String::new()));
        }
        Ok(&self.schemas)
    }

    fn begin(&mut self, _: &TransactionId, _: &Transaction, _: u64, out: &mut Messages) {
        send(out, "begin", 0);
    }

    fn rows(&mut self, _: &Transaction, _: &RowBatch) -> Result<Arc<dyn RowEncoder>> {
        assert!(self.schemas.iter().all(|schema| schema.id.get().is_some()), "rows came before their schema");
        Ok(Arc::new(self.clone()))
    }

    fn ddl(&mut self, _: &Transaction, _: &Ddl, _: u64, _: &mut Messages) -> Result<()> {
        Err(Fault::new(Reason::ErrTableDefinition, "bad statement"))
    }

    fn commit(&mut self, _: &Transaction, _: u64, out: &mut Messages) {
        send(out, "end", 0);
    }

    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }
}

impl RowEncoder for Numbers {
    fn encode(&self, _: &Transaction, batch: &RowBatch, rows: Range<usize>, _: u64, out: &mut Messages) -> Result<()> {
        out.add_changes(rows, |index, out| {
            let Value::UInt(number) = batch.row(index).latest().get(0) else { unreachable!() };
            let size = (self.size)(number).ok_or_else(|| Fault::new(Reason::ErrValueOutOfRange, "bad row"))?;
            send(out, &number.to_string(), size);
            Ok(())
        })
    }
}

/// Each row holds its own ordinal.
pub(super) fn transaction(id: TransactionId, batches: impl IntoIterator<Item = Range<u64>>) -> Vec<Event> {
    transaction_of(id, batches.into_iter().map(|ordinals| ("t", ordinals)))
}

fn transaction_of(id: TransactionId, batches: impl IntoIterator<Item = (&'static str, Range<u64>)>) -> Vec<Event> {
    let table = |name| {
        let (name, columns) = (TableName::new("s", name), vec![Column::new("n", ColumnType::Year)]);
        Arc::new(TableDef { name, columns, indexes: vec![], charset: String::new(), route: None })
    };
    let rows = batches.into_iter().map(|(name, ordinals)| {
        let mut batch = RowBatchBuilder::new(table(name), RowOp::Insert, Origin::Snapshot, Default::default());
        ordinals.clone().for_each(|ordinal| batch.push(Value::UInt(ordinal)));
        Event::Rows { first_ordinal: ordinals.start, batch: batch.finish() }
    });
    let begin = Event::Begin(id, Clock::starting_at(1 << 40).tick(None, 0));
    [begin].into_iter().chain(rows).chain([Event::Commit(at(1))]).collect()
}

/// The keys sent and the subjects registered before the first error, and that error.
async fn run(events: Vec<Event>, size: fn(u64) -> Option<usize>, resumed: Option<Partial>) -> (Vec<String>, String) {
    run_with(events, size, resumed, false).await
}

/// If it `skips`, it names each change that fails, and goes on.
async fn run_with(
    events: Vec<Event>,
    size: fn(u64) -> Option<usize>,
    resumed: Option<Partial>,
    skips: bool,
) -> (Vec<String>, String) {
    let mut encoding =
        Encoding::start(Box::new(Script(events.into_iter())), Box::new(Numbers { size, schemas: Vec::new() }), resumed);
    let (mut keys, mut ordinal) = (Vec::new(), 0);
    let key = |messages: &Messages, at| {
        String::from_utf8(messages.change(at).next().unwrap().key().unwrap().to_vec()).unwrap()
    };
    loop {
        let mut job = encoding.next().await.unwrap();
        assert!(job.rows.byte_count() < Messages::FULL_BYTES + 300_000, "a job outgrew its buffer");
        while let Some(step) = job.next_step() {
            match step {
                Step::Note(Note::Fail(fault)) => return (keys, fault.message),
                Step::Failed(failed) if !skips => return (keys, failed.fault.message),
                Step::Failed(failed) => {
                    keys.push(match failed.change {
                        FailedChange::Row { batch, index, .. } => format!("not {}", batch.row(index).latest().get(0)),
                        FailedChange::Ddl(ddl) => format!("not {}", ddl.sql),
                        FailedChange::Message(rejected) => format!("not {}", rejected.origin),
                    });
                    ordinal += 1;
                }
                Step::Note(Note::Offer { first_ordinal, .. }) => ordinal = first_ordinal,
                Step::Note(Note::Register(schemas)) => {
                    for schema in schemas {
                        schema.id.set(1).expect("it is registered once");
                        keys.push(schema.subject.clone());
                    }
                    encoding.go_on();
                }
                Step::Note(_) | Step::Ddl { .. } => {}
                Step::Marker { at, .. } => keys.push(key(&job.others, at)),
                Step::Rows(rows) => {
                    let Change::Rows { batch, first, count } = rows.change() else { unreachable!() };
                    for nth in 0..count {
                        assert_eq!(batch.row(first + nth).latest().get(0), Value::UInt(ordinal));
                        keys.push(key(&job.rows, rows.at + nth));
                        ordinal += 1;
                    }
                }
            }
        }
        encoding.give_back(job);
    }
}

fn keys(before: &[&str], rows: Range<u64>, after: &[&str]) -> Vec<String> {
    let words = |words: &[&str]| words.iter().map(|word| word.to_string()).collect::<Vec<_>>();
    [words(before), rows.map(|number| number.to_string()).collect(), words(after)].concat()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn rows_keep_their_order_however_their_sizes_change_and_the_sources_error_comes_last() {
    let batches = (0..100).map(|n| n..n + 1).chain([100..20_000, 20_000..30_000]);
    let size = |number| Some(if number % 5000 > 4900 { 200_000 } else { 10 });
    let (sent, error) = run(transaction(id(1), batches), size, None).await;
    assert_eq!(error, "no more");
    assert!(sent == keys(&["begin"], 0..30_000, &["end"]));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn a_row_that_cannot_be_encoded_ends_the_feed_in_its_place() {
    let (sent, error) = run(transaction(id(1), [0..1, 1..9000]), |number| (number != 7000).then_some(500), None).await;
    assert_eq!(error, "bad row");
    assert!(sent == keys(&["begin"], 0..7000, &[]));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn every_change_is_sent_or_named_as_failed_once_and_in_its_place() {
    fn size(number: u64) -> Option<usize> {
        (!matches!(number % 1000, 0 | 1 | 500 | 999)).then_some(if number % 1000 > 980 { 200_000 } else { 500 })
    }
    let mut events = transaction(id(1), [0..1, 1..3000, 3000..5000]);
    let ddl = Box::new(Ddl::new(DdlKind::DropTable, TableName::new("s", "t"), "DROP".into()));
    events.insert(4, Event::Ddl { ordinal: 5000, ddl });
    let rows = (0..5000).map(|number| format!("{}{number}", if size(number).is_some() { "" } else { "not " }));
    let expected = [vec!["begin".into()], rows.collect(), vec!["not DROP".into(), "end".into()]].concat();
    assert!(run_with(events, size, None, true).await == (expected, "no more".into()));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn only_the_resumed_transaction_of_the_same_server_loses_its_delivered_rows() {
    let resumed = || Some(Partial { transaction: id(1), ordinal: 7 });
    let events = [id(1), id(2)].into_iter().flat_map(|id| transaction(id, [0..5, 5..10])).collect();
    let expected = [keys(&[], 7..10, &["end"]), keys(&["begin"], 0..10, &["end"])].concat();
    assert_eq!(run(events, |_| Some(1), resumed()).await.0, expected);

    for other in [id(2), TransactionId { server: "b".into(), ..id(1) }] {
        let sent = run(transaction(other, [0..5, 5..10]), |_| Some(1), resumed()).await.0;
        assert_eq!(sent, keys(&["begin"], 0..10, &["end"]));
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn a_schema_is_registered_behind_all_earlier_rows_and_never_behind_an_error() {
    let events = || transaction_of(id(1), [("t", 0..9000), ("a", 9000..9001), ("b", 9001..9002), ("a", 9002..9003)]);
    let rest = ["a", "9000", "b", "9001", "9002", "end"];
    let (sent, error) = run(events(), |_| Some(5000), None).await;
    assert!(error == "no more" && sent == keys(&["begin"], 0..9000, &rest));

    let (sent, error) = run(events(), |number| (number != 8999).then_some(5000), None).await;
    assert!(error == "bad row" && sent == keys(&["begin"], 0..8999, &[]));

    let resumed = Some(Partial { transaction: id(1), ordinal: 9001 });
    assert_eq!(run(events(), |_| Some(1), resumed).await.0, ["a", "b", "9001", "9002", "end"]);
}
