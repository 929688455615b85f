//! Puts every call to Kafka under its session's guard.
//!
//! Why nothing is lost: a sink whose call was cancelled is in an unknown state, so it is never called again. It stores
//! no further checkpoint, and the next run starts from the last one, as after a crash.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use async_trait::async_trait;
use changefeed_crds::settings::KafkaSettings;
use changefeed_kafka_client::Rotation;
use changefeed_model::{
    Change, Checkpoint, DeadLetter, Destination, Fault, Findings, Message, Messages, Pacing, Record, Result, Rival,
    Secrets, Sink, SinkStatus, Stored, Storing, Transaction, Written,
};

use super::{Session, rights, rotation};
use crate::admin::Admin;
use crate::connector::Connector;
use crate::destination::KafkaDestination;
use crate::topics::State;

/// It reads the Secrets and connects at first use.
pub fn destination(settings: KafkaSettings, secrets: Arc<dyn Secrets>) -> Box<dyn Destination> {
    of_slot(Arc::new(settings), secrets, 0)
}

fn of_slot(settings: Arc<KafkaSettings>, secrets: Arc<dyn Secrets>, slot: i32) -> Box<dyn Destination> {
    let admin = Admin::new(&Connector::of_slot(settings, secrets.clone(), slot));
    Box::new(GuardedDestination { inner: KafkaDestination::new(admin.clone()), admin, secrets })
}

struct GuardedDestination {
    inner: KafkaDestination,
    admin: Admin,
    secrets: Arc<dyn Secrets>,
}

impl GuardedDestination {
    async fn attempt<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.admin.connector.renew()?.guard(work).await
    }
}

#[async_trait]
impl Destination for GuardedDestination {
    fn slot(&self, index: u32) -> Box<dyn Destination> {
        of_slot(self.admin.connector.settings.clone(), self.secrets.clone(), index.cast_signed())
    }

    async fn records(&self, count: u32) -> Result<Vec<Option<Record>>> {
        // A sink may be running, whose credentials change only once the new ones have been tried.
        let records = self.admin.connector.session()?.guard(self.inner.records(count)).await;
        if records.is_err() {
            self.admin.connector.renew()?;
        }
        records
    }

    async fn hand_over(&self, stored: Option<&Checkpoint>) -> Result<serde_json::Value> {
        self.attempt(self.inner.hand_over(stored)).await
    }

    fn seed_state(&self, states: &[serde_json::Value]) -> Result<serde_json::Value> {
        State::seed(states)
    }

    async fn read(&self) -> Result<Stored> {
        self.attempt(self.inner.read()).await
    }

    async fn read_damaged(&self, feed: &str) -> Result<Option<changefeed_model::Damaged>> {
        self.attempt(self.inner.read_damaged(feed)).await
    }

    async fn check(&self) -> Findings {
        let Self { inner, admin, .. } = self;
        let examine = async {
            let mut findings = inner.check().await;
            findings.warnings.extend(admin.connector.session()?.warning());
            if findings.problems.is_empty() {
                findings.problems.extend(rights::of_existing_topics(admin).await.err());
                findings.problems.extend(rights::to_create_topics(admin).await.err());
            }
            Ok(findings)
        };
        self.attempt(examine).await.unwrap_or_else(|fault| Findings { problems: vec![fault], ..Findings::default() })
    }

    async fn activity(&self) -> Result<u64> {
        self.attempt(self.inner.activity()).await
    }

    async fn claim(&self) -> Result<u64> {
        self.attempt(self.inner.claim()).await
    }

    async fn decide(&self) -> Result<()> {
        self.attempt(self.inner.decide()).await
    }

    async fn open(&self, epoch: u64, state: &serde_json::Value) -> Result<Box<dyn Sink>> {
        let inner = self.attempt(self.inner.open(epoch, state)).await?;
        // Or an idle feed would look well until its first change.
        rights::of_existing_topics(&self.admin).await?;
        let session = self.admin.connector.session()?;
        let rotation = rotation::watch(&self.admin.connector, &session);
        Ok(Box::new(GuardedSink { inner, fuse: Arc::new(Fuse { session, blown: OnceLock::new() }), rotation }))
    }

    async fn announce(&self, rival: &Rival) -> Result<()> {
        self.attempt(self.inner.announce(rival)).await
    }

    async fn forget(&self) -> Result<()> {
        self.attempt(self.inner.forget()).await
    }

    fn checkpoint_location(&self) -> String {
        self.admin.connector.slot_location()
    }
}

struct GuardedSink {
    inner: Box<dyn Sink>,
    fuse: Arc<Fuse>,
    rotation: Rotation,
}

struct Fuse {
    session: Arc<Session>,
    /// The refusal for which a call was cancelled.
    blown: OnceLock<Fault>,
}

impl Fuse {
    async fn pass<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.blown.get().cloned().map_or(Ok(()), Err)?;
        tokio::select! {
            biased;
            outcome = work => self.session.explained(outcome).await,
            fault = self.session.refused() => Err(self.blown.get_or_init(|| fault).clone()),
        }
    }
}

#[async_trait]
impl Sink for GuardedSink {
    async fn write(
        &mut self,
        change: Change<'_>,
        transaction: &Transaction,
        messages: &Messages,
        first: usize,
    ) -> Result<Written> {
        self.fuse.pass(self.inner.write(change, transaction, messages, first)).await
    }

    async fn skip(&mut self, letter: Option<&dyn DeadLetter>) -> Result<()> {
        self.fuse.pass(self.inner.skip(letter)).await
    }

    async fn flush(&mut self) -> Result<()> {
        self.fuse.pass(self.inner.flush()).await
    }

    fn fits(&mut self, message: Message<'_>) -> bool {
        self.inner.fits(message)
    }

    async fn notify(&mut self, messages: &Messages) -> Result<()> {
        self.fuse.pass(self.inner.notify(messages)).await
    }

    fn taken(&self) -> u64 {
        self.inner.taken()
    }

    fn acknowledged(&self) -> u64 {
        self.inner.acknowledged()
    }

    fn is_atomic(&self) -> bool {
        self.inner.is_atomic()
    }

    fn pacing(&self) -> Pacing {
        self.inner.pacing()
    }

    async fn barrier(&mut self, checkpoint: Checkpoint) -> Result<Storing> {
        let began = Instant::now();
        let (storing, fuse) = (self.fuse.pass(self.inner.barrier(checkpoint)).await?, self.fuse.clone());
        Ok(Box::pin(async move { fuse.pass(storing).await.inspect(|()| fuse.session.note_success(began)) }))
    }

    async fn keep_alive(&mut self, last_stored: Checkpoint) -> Result<()> {
        self.fuse.pass(self.inner.keep_alive(last_stored)).await
    }

    async fn roll_back(&mut self) -> Result<()> {
        self.fuse.pass(self.inner.roll_back()).await
    }

    async fn settle(&mut self) {
        let settling = async {
            self.inner.settle().await;
            Ok(())
        };
        // The next call fails for the same cause.
        let _ = self.fuse.pass(settling).await;
    }

    async fn refresh(&mut self, is_blocked: bool) -> Result<()> {
        self.rotation.ensure_none()?;
        self.fuse.pass(self.inner.refresh(is_blocked)).await
    }

    fn status(&self) -> SinkStatus {
        let (mut status, session) = (self.inner.status(), &self.fuse.session);
        status.warnings.extend(session.warning().into_iter().chain(self.rotation.warning()));
        status
    }
}
