//! The `Sink` that writes files.
//!
//! Why nothing is lost: a line that was taken is in an open file or a closed one. A barrier closes all open files, and
//! stores the checkpoint only once each file closed until then is stored, with its schema file before it and its index
//! after it. `metadata` follows all checkpoints. After any failure no checkpoint is stored, so the next run starts from
//! the last one.
//!
//! Why nothing is reordered: a table's files are stored one after another (`uploads`), each under a version and a date
//! that never go back (`choices`), and under a number above all before it (`lane`).
//!
//! ```text
//! write ──> gathering (memory, spool) ──closed file──> uploads ──> lane: version, date, data, index
//! ```

mod choices;
mod completeness;
mod ddl;
mod expiry;
mod gathering;
mod lane;
mod lines;
mod mark;
mod spool;
#[cfg(test)]
mod tests;
mod uploads;
mod versions;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use async_trait::async_trait;
use changefeed_crds::report::Limits;
use changefeed_crds::settings::StorageSettings;
use changefeed_model::meters::{FlushReason, METERS};
use changefeed_model::tripwire::{self, Step};
use changefeed_model::{
    Change, Checkpoint, Ddl, DeadLetter, Fault, FileFormat, Message, Messages, Origin, Pacing, Reason, Result,
    RowBatch, Sink, SinkStatus, Storing, Transaction, Written,
};
use changefeed_store::Store;
use futures::future::BoxFuture;
use tokio::sync::Mutex;

use self::choices::Choices;
use self::completeness::Completeness;
use self::expiry::Sweeper;
use self::gathering::Gathering;
use self::uploads::Uploads;
use crate::checkpoint::{Keeper, State};

/// What the sink and its tasks share.
struct Target {
    settings: Arc<StorageSettings>,
    store: Store,
    format: Arc<dyn FileFormat>,
    keeper: Keeper,
    choices: Choices,
}

pub(crate) struct StorageSink {
    target: Arc<Target>,
    gathering: Gathering,
    uploads: Uploads,
    sweeper: Sweeper,
    completeness: Arc<Mutex<Completeness>>,
    taken: u64,
    /// What the last stored barrier covers.
    acknowledged: Arc<AtomicU64>,
    /// Whether `choices` may remember a transaction's DDL. It spares most rows a lock.
    is_near_ddl: bool,
    /// A copy was under way at the last barrier, or has sent rows since.
    is_copying: bool,
}

impl StorageSink {
    /// A barrier must come before the first change.
    pub(crate) async fn open(
        settings: Arc<StorageSettings>,
        store: Store,
        format: Arc<dyn FileFormat>,
        keeper: Keeper,
        state: State,
    ) -> Result<Self> {
        let choices = Choices::new(&settings, format.extension(), keeper.clone(), state);
        let target = Arc::new(Target { settings, store, format, keeper, choices });
        let sweeper = Sweeper::start(target.clone());
        Ok(Self {
            gathering: Gathering::new(&target.settings, target.format.clone()),
            uploads: Uploads::new(target.clone()),
            completeness: Arc::new(Mutex::new(Completeness::new(sweeper.horizon()))),
            sweeper,
            target,
            taken: 0,
            acknowledged: Arc::default(),
            is_near_ddl: true,
            is_copying: false,
        })
    }

    fn write_rows(&mut self, change: Change<'_>, batch: &RowBatch, messages: &Messages, first: usize) -> Written {
        let lines = |nth: usize| messages.change(first + nth).filter_map(Message::value);
        let (mut count, mut written) = (change.count(), Written::All);
        if let Some(limit) = self.target.settings.max_message_bytes {
            let mut largest = 0;
            let mut sizes = (0..count).map(|nth| (nth, lines(nth).map(|line| line.len() as u64).sum::<u64>()));
            if let Some((nth, size)) = sizes.find(|&(_, size)| {
                largest = size.max(largest);
                size > limit
            }) {
                (count, written) = (nth, Written::Blocked(too_large(&change.describe(nth), size, limit)));
            }
            METERS.fullest_message.raise_to(largest.saturating_mul(1_000_000) / limit.max(1));
        }
        self.gathering.add(batch.table(), (0..count).map(lines), &mut |file| self.uploads.start(file));
        self.taken += count as u64;
        written
    }

    async fn write_ddl(&mut self, ddl: &Ddl, transaction: &Transaction) -> Result<()> {
        tripwire::pass(Step::BeforeDdl);
        // The barrier before it has done this already. Versions would be out of order without it.
        self.close_files();
        self.uploads.all_stored().await?;
        self.uploads.forget_lanes(|table| ddl::concerns(ddl, table));
        self.is_near_ddl = true;
        ddl::store(&self.target, ddl, transaction.commit_ts).await
    }

    fn close_files(&mut self) {
        self.gathering.close_all(FlushReason::Barrier, &mut |file| self.uploads.start(file));
    }
}

#[async_trait]
impl Sink for StorageSink {
    async fn meet(&mut self, states: &[serde_json::Value]) -> Result<()> {
        let states = states.iter().map(State::from_stored).collect::<Result<_>>()?;
        self.target.choices.meet(states).await
    }

    async fn follow(&mut self, ddl: &Ddl) -> Result<()> {
        self.close_files();
        self.uploads.all_stored().await?;
        self.uploads.forget_lanes(|table| ddl::concerns(ddl, table));
        self.target.choices.follow(ddl).await
    }

    async fn write(
        &mut self,
        change: Change<'_>,
        transaction: &Transaction,
        messages: &Messages,
        first: usize,
    ) -> Result<Written> {
        self.uploads.check()?;
        match change {
            Change::Rows { batch, .. } => {
                if self.is_near_ddl {
                    self.is_near_ddl = self.target.choices.note_rows(batch.origin()).await;
                }
                self.is_copying |= matches!(batch.origin(), Origin::Copy(_) | Origin::Snapshot);
                return Ok(self.write_rows(change, batch, messages, first));
            }
            Change::Ddl(ddl) if !ddl.is_announcement() => Box::pin(self.write_ddl(ddl, transaction)).await?,
            Change::Ddl(_) | Change::Marker => {}
        }
        self.taken += 1;
        Ok(Written::All)
    }

    fn congestion(&self) -> Option<BoxFuture<'static, ()>> {
        self.uploads.congestion(self.gathering.held())
    }

    async fn skip(&mut self, _: Option<&dyn DeadLetter>) -> Result<()> {
        self.taken += 1;
        Ok(())
    }

    async fn flush(&mut self) -> Result<()> {
        self.uploads.check()
    }

    fn fits(&mut self, message: Message<'_>) -> bool {
        let size = message.value().map_or(0, <[u8]>::len) as u64;
        self.target.settings.max_message_bytes.is_none_or(|limit| size <= limit)
    }

    async fn notify(&mut self, _: &Messages) -> Result<()> {
        Ok(())
    }

    fn taken(&self) -> u64 {
        self.taken
    }

    fn acknowledged(&self) -> u64 {
        self.acknowledged.load(Relaxed)
    }

    fn is_atomic(&self) -> bool {
        false
    }

    fn pacing(&self) -> Pacing {
        Pacing { flush_interval: Some(self.target.settings.flush_interval), isolates_ddl: true, ..Pacing::default() }
    }

    async fn barrier(&mut self, checkpoint: Checkpoint) -> Result<Storing> {
        self.uploads.check()?;
        let files: Storing = if tripwire::checkpoints_early() {
            Box::pin(async { Ok(()) })
        } else {
            self.close_files();
            Box::pin(self.uploads.all_stored())
        };
        let (target, completeness) = (self.target.clone(), self.completeness.clone());
        let (taken, acknowledged) = (self.taken, self.acknowledged.clone());
        let is_copying = checkpoint.position.boundary.complete_up_to().is_none();
        let has_copied = std::mem::replace(&mut self.is_copying, is_copying) || is_copying;
        Ok(Box::pin(self.uploads.fail_with(async move {
            files.await?;
            tripwire::pass(Step::Acknowledged);
            let copied_until = target.choices.store_with(&checkpoint, has_copied).await?;
            acknowledged.store(taken, Relaxed);
            completeness.lock().await.follow(&target, &checkpoint, copied_until).await
        })))
    }

    async fn keep_alive(&mut self, _: Checkpoint) -> Result<()> {
        self.target.keeper.keep_alive().await
    }

    async fn roll_back(&mut self) -> Result<()> {
        Ok(())
    }

    async fn settle(&mut self) {
        self.sweeper.stop();
        if self.uploads.check().is_ok() {
            self.close_files();
        }
        if self.uploads.all_stored().await.is_err() {
            self.taken = self.acknowledged();
        }
    }

    async fn refresh(&mut self, _: bool) -> Result<()> {
        let (open, closed) = (self.gathering.held(), self.uploads.held());
        METERS.files.buffered_bytes.set(open.memory + closed.memory);
        METERS.files.spooled_bytes.set(self.gathering.spooled_bytes());
        METERS.unacknowledged_bytes.set(closed.bytes);
        self.uploads.check()
    }

    fn status(&self) -> SinkStatus {
        let Target { settings, keeper, choices, .. } = &*self.target;
        let mut warnings = keeper.warnings();
        warnings.extend([self.gathering.warning(), self.sweeper.warning(), choices.warning()].into_iter().flatten());
        let (messages, bytes) = self.uploads.stored();
        let limits = settings.max_message_bytes.map(|max_message_bytes| Limits { max_message_bytes, topics: vec![] });
        SinkStatus { limits, warnings, messages, bytes }
    }
}

impl Drop for StorageSink {
    fn drop(&mut self) {
        for meter in [&METERS.files.buffered_bytes, &METERS.files.spooled_bytes, &METERS.unacknowledged_bytes] {
            meter.set(0);
        }
    }
}

fn too_large(row: &str, size: u64, limit: u64) -> Fault {
    Fault::new(Reason::ErrMessageTooLarge, format!("{row} is {size} bytes, and max-message-bytes is {limit}"))
        .with_remedy(format!("Raise max-message-bytes to at least {size}, or remove it: files need no limit."))
}
