//! Whole runs into a sink that gathers changes, and writes down each call.

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use async_trait::async_trait;
use changefeed_model::{
    Boundary, Change, Checkpoint, Cursor, Ddl, DdlKind, DeadLetter, Encoder, Event, Events, Fault, Message, Messages,
    Pacing, Position, Reason, Result, RowBatch, RowEncoder, Sink, SinkStatus, Source, Storing, TableName, Transaction,
    Tso, Written,
};
use tokio::sync::{Semaphore, mpsc};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::observe::Status;
use crate::pipeline::ledger::fixtures::{at, id};
use crate::pipeline::tests::{Numbers, transaction};
use crate::pipeline::{Carried, Ended, Failure, Goal, Pipeline, Skips, Stages};

struct Log(mpsc::UnboundedReceiver<Vec<Event>>);

#[async_trait]
impl Source for Log {
    fn start(&self) -> Boundary {
        at(0)
    }

    fn is_replica(&self) -> bool {
        false
    }

    async fn read(&mut self, out: &mut Events) -> Result<()> {
        out.events = self.0.recv().await.ok_or_else(|| Fault::new(Reason::ErrSourceUnavailable, "no more"))?;
        Ok(())
    }
}

/// Has messages only for rows.
struct Lines;

impl Encoder for Lines {
    fn rows(&mut self, _: &Transaction, _: &RowBatch) -> Result<Arc<dyn RowEncoder>> {
        Ok(Arc::new(Numbers { size: |_| Some(1), schemas: Vec::new() }))
    }

    fn ddl(&mut self, _: &Transaction, _: &Ddl, _: u64, _: &mut Messages) -> Result<()> {
        Ok(())
    }

    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }
}

#[derive(Clone, Default)]
struct Calls(Arc<Mutex<Vec<String>>>);

impl Calls {
    fn add(&self, call: impl ToString) {
        self.0.lock().unwrap().push(call.to_string());
    }

    fn all(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }
}

struct Gatherer {
    calls: Calls,
    /// Each barrier needs one permit to end.
    uploads: Arc<Semaphore>,
    taken: u64,
    /// Its uploads fail when it settles.
    is_full: bool,
    failure: Option<Fault>,
}

#[async_trait]
impl Sink for Gatherer {
    async fn write(&mut self, change: Change<'_>, _: &Transaction, _: &Messages, _: usize) -> Result<Written> {
        self.calls.add(if let Change::Ddl(ddl) = change { ddl.sql.clone() } else { "rows".to_owned() });
        self.taken += change.count() as u64;
        Ok(Written::All)
    }

    async fn skip(&mut self, _: Option<&dyn DeadLetter>) -> Result<()> {
        unreachable!("nothing blocks")
    }

    async fn flush(&mut self) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    fn fits(&mut self, _: Message<'_>) -> bool {
        true
    }

    async fn notify(&mut self, _: &Messages) -> Result<()> {
        Ok(())
    }

    fn taken(&self) -> u64 {
        self.taken
    }

    fn acknowledged(&self) -> u64 {
        0
    }

    fn is_atomic(&self) -> bool {
        false
    }

    fn pacing(&self) -> Pacing {
        Pacing { flush_interval: Some(Duration::from_secs(600)), isolates_ddl: true, ..Pacing::default() }
    }

    async fn barrier(&mut self, checkpoint: Checkpoint) -> Result<Storing> {
        let (calls, uploads) = (self.calls.clone(), self.uploads.clone());
        Ok(Box::pin(async move {
            uploads.acquire().await.unwrap().forget();
            calls.add(format!("stored {}", checkpoint.position));
            Ok(())
        }))
    }

    async fn keep_alive(&mut self, _: Checkpoint) -> Result<()> {
        self.calls.add("alive");
        Ok(())
    }

    async fn roll_back(&mut self) -> Result<()> {
        unreachable!("it is not atomic")
    }

    async fn settle(&mut self) {
        if self.is_full {
            (self.taken, self.failure) = (1, Some(Fault::new(Reason::ErrSinkUnavailable, "the upload failed")));
        }
    }

    async fn refresh(&mut self, _: bool) -> Result<()> {
        Ok(())
    }

    fn status(&self) -> SinkStatus {
        SinkStatus::default()
    }
}

struct Run {
    log: mpsc::UnboundedSender<Vec<Event>>,
    calls: Calls,
    uploads: Arc<Semaphore>,
    status: Status,
    stop: CancellationToken,
    task: JoinHandle<Result<Ended, Failure>>,
}

impl Run {
    /// Of a feed that is ready already.
    fn start() -> Self {
        let run = Self::resume(false);
        run.status.streaming();
        run
    }

    fn resume(is_full: bool) -> Self {
        let (log, events) = mpsc::unbounded_channel();
        let (calls, status, stop): (Calls, Status, CancellationToken) = Default::default();
        let uploads = Arc::new(Semaphore::new(100));
        let sink = Gatherer { calls: calls.clone(), uploads: uploads.clone(), taken: 0, is_full, failure: None };
        let (source, encoder, sink) = (Box::new(Log(events)), Box::new(Lines), Box::new(sink));
        let stages = Stages { source, encoder, sink, registry: None, claims: None, peers: None };
        let first = Checkpoint::first("id".into(), "a/b".into(), 1, Position { boundary: at(0), partial: None });
        let goal = Goal { target_ts: None, trusts_clock: true, digest: String::new() };
        let shared = (status.clone(), stop.clone());
        let task = tokio::spawn(async move {
            Pipeline::new(stages, first, goal, Skips::default(), &shared.0, &shared.1, &mut Carried::default())
                .run()
                .await
        });
        Self { log, calls, uploads, status, stop, task }
    }

    /// Commits two rows behind those statements, or the statements alone. It ends at `number`.
    fn commit(&self, number: u64, statements: &[&str], has_rows: bool) -> Weak<dyn Cursor> {
        let first_row = statements.len() as u64;
        let mut events = transaction(id(number), has_rows.then_some(first_row..first_row + 2));
        for (nth, sql) in statements.iter().enumerate() {
            let ddl = Box::new(Ddl::new(DdlKind::AlterTable, TableName::new("s", "t"), (*sql).to_owned()));
            events.insert(1 + nth, Event::Ddl { ordinal: nth as u64, ddl });
        }
        let boundary = at(number);
        let cursor = Arc::downgrade(&boundary.cursor);
        *events.last_mut().unwrap() = Event::Commit(boundary);
        self.log.send(events).unwrap();
        cursor
    }

    async fn wait_until(&self, holds: impl Fn(&[String]) -> bool) {
        let waiting = async {
            while !holds(&self.calls.all()) {
                sleep(Duration::from_millis(10)).await;
            }
        };
        assert!(timeout(Duration::from_secs(60), waiting).await.is_ok(), "{:?}", self.calls.all());
    }

    async fn wait_for(&self, call: &str) {
        self.wait_until(|calls| calls.iter().any(|it| it == call)).await;
    }

    /// The calls but for signs of life, and how the run ended.
    async fn stop(self) -> (Vec<String>, Result<Ended, Failure>) {
        self.stop.cancel();
        let ended = self.task.await.unwrap();
        (self.calls.all().into_iter().filter(|call| call != "alive").collect(), ended)
    }
}

#[tokio::test]
async fn each_statement_is_alone_between_stored_barriers() {
    let run = Run::start();
    run.commit(1, &[], true);
    run.commit(2, &["ALTER"], false);
    run.commit(3, &["RENAME a", "RENAME b"], false);
    run.commit(4, &["CREATE"], true);
    run.commit(5, &[], true);
    run.wait_until(|calls| calls.iter().filter(|call| *call == "rows").count() == 3).await;
    let expected = [
        ["rows", "stored at 1"],
        ["ALTER", "stored at 2"],
        ["RENAME a", "stored at 2, then 1 rows of t:3"],
        ["RENAME b", "stored at 3"],
        ["CREATE", "stored at 3, then 1 rows of t:4"],
        ["rows", "stored at 4"],
        ["rows", "stored at 5"],
    ];
    assert_eq!(run.stop().await.0, expected.concat());
}

#[tokio::test]
async fn a_long_interval_brings_signs_of_life_and_no_barrier_and_keeps_no_old_position() {
    let run = Run::start();
    let cursors = Vec::from_iter((1..=100).map(|number| run.commit(number, &[], true)));
    run.wait_until(|calls| calls.len() > 100 && calls.last().is_some_and(|call| call == "alive")).await;
    run.wait_until(|_| cursors.iter().filter(|cursor| cursor.strong_count() > 0).count() == 1).await;
    assert!(run.status.report().ready);
    let (mut calls, _) = run.stop().await;
    calls.dedup();
    assert_eq!(calls, ["rows", "stored at 100"]);
}

#[tokio::test]
async fn a_slow_barrier_holds_back_a_statement_and_no_sign_of_life() {
    let run = Run::start();
    run.uploads.forget_permits(100);
    run.commit(1, &[], true);
    run.commit(2, &["ALTER"], false);
    run.wait_for("alive").await;
    assert!(!run.calls.all().contains(&"ALTER".to_owned()));
    run.uploads.add_permits(100);
    run.wait_for("stored at 2").await;
    // The wait was no reason to flush these.
    run.commit(3, &[], true);
    run.commit(4, &[], true);
    run.wait_until(|calls| calls.iter().filter(|call| *call == "rows").count() == 3).await;
    assert_eq!(run.stop().await.0, ["rows", "stored at 1", "ALTER", "stored at 2", "rows", "rows", "stored at 4"]);
}

#[tokio::test]
async fn a_resumed_feed_does_not_wait_out_the_interval_to_be_ready() {
    let run = Run::resume(false);
    run.commit(1, &[], true);
    run.wait_until(|_| run.status.report().ready).await;
    assert_eq!(run.status.report().position.unwrap().commit_ts, Tso::from_millis(1).0);
}

#[tokio::test]
async fn no_checkpoint_follows_changes_that_the_sink_has_lost() {
    let run = Run::resume(true);
    run.status.streaming();
    run.commit(1, &[], true);
    run.commit(2, &[], true);
    run.wait_until(|calls| calls.iter().filter(|call| *call == "rows").count() == 2).await;
    let (calls, ended) = run.stop().await;
    assert_eq!(calls, ["rows", "rows"]);
    let Err(Failure { fault, lacks_checkpoint: true }) = ended else { panic!("the stop seemed clean") };
    assert_eq!(fault.message, "the upload failed");
}
