//! The `Sink` over Kafka: hands changes to the sender, and stores checkpoints behind them.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use changefeed_crds::report::Limits;
use changefeed_crds::settings::KafkaSettings;
use changefeed_model::tripwire::{self, Step};
use changefeed_model::{
    Change, Checkpoint, DeadLetter, Message, Messages, Pacing, Result, Sink, SinkStatus, Storing, Transaction, Written,
    unix_millis,
};
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout};

use crate::checkpoint::{CheckpointWriter, Rivals, Route, SharedWriter};
use crate::commits::Commits;
use crate::joiner::Joiner;
use crate::sender::{Encoded, Sender};
use crate::subject::Subject;
use crate::topic::Reading;
use crate::topics::Topics;

const READ_WHEN_RUNNING: Duration = Duration::from_secs(10);
/// How long a blocked change waits for a reading of the limits. A slower one takes effect at the next refresh.
const REFRESH_WAIT: Duration = Duration::from_millis(250);

pub(crate) struct KafkaSink {
    sender: Sender,
    joiner: Joiner,
    /// The sender may have stored some of a blocked change's messages, so only it can go on with that change.
    is_blocked: bool,
    /// The reading of the limits that is under way, if any.
    reading: JoinSet<Result<Vec<Reading>>>,
    last_reading: Instant,
    reading_warning: Option<String>,
    checkpoints: SharedWriter,
    checkpoint_warning: Option<String>,
    rivals: Rivals,
    /// Once settled, a barrier has nothing left to wait for.
    settled: bool,
    /// Set under exactly-once.
    commits: Option<Commits>,
}

impl KafkaSink {
    pub(crate) async fn new(
        settings: Arc<KafkaSettings>,
        topics: Topics,
        checkpoints: CheckpointWriter,
    ) -> Result<Self> {
        let (alone, checkpoint_warning) = (checkpoints.producer().clone(), checkpoints.warning.clone());
        let rivals = checkpoints.rivals.clone();
        let checkpoints = SharedWriter::new(checkpoints.into());
        let sender = Sender::new(settings, topics, alone, checkpoints.clone()).await?;
        Ok(Self {
            commits: sender.stream.is_transactional().then(|| Commits::new(checkpoints.clone())),
            sender,
            joiner: Joiner::default(),
            is_blocked: false,
            reading: JoinSet::new(),
            last_reading: Instant::now(),
            reading_warning: None,
            checkpoints,
            checkpoint_warning,
            rivals,
            settled: false,
        })
    }

    async fn take_in(&mut self, readings: Result<Vec<Reading>>) -> Result<()> {
        // The last limits still serve, and trouble that matters also fails a write or a barrier.
        self.reading_warning =
            readings.as_ref().err().map(|fault| format!("A topic's limit may be out of date: {}", fault.message));
        let is_repartitioned = self.sender.topics.update(readings.unwrap_or_default());
        self.sender.adapt_stream(is_repartitioned).await
    }
}

#[async_trait]
impl Sink for KafkaSink {
    async fn write(
        &mut self,
        change: Change<'_>,
        _: &Transaction,
        messages: &Messages,
        first: usize,
    ) -> Result<Written> {
        let (sender, now_millis) = (&mut self.sender, unix_millis());
        // A consumer that has seen DDL on one partition may count on the rows before it on another, and on
        // the DDL being everywhere before the rows after it, which a rename moves.
        let is_fence = matches!(change, Change::Ddl(_)) && messages.change(first).len() > 0;
        for (nth, index) in (first..first + change.count()).enumerate() {
            let is_joinable = messages.change(index).next().is_some_and(|message| message.joining().is_some());
            if is_joinable && !self.is_blocked && self.joiner.admit(sender, messages, index) {
                sender.taken += 1;
                continue;
            }
            if self.joiner.has_rows() {
                Box::pin(self.joiner.send(&mut sender.stream)).await?;
            }
            if is_fence {
                sender.stream.flush().await?;
            }
            let written = sender.send(Encoded { messages, index, now_millis }, Subject::Change(change, nth)).await?;
            self.is_blocked = matches!(written, Written::Blocked(_));
            if self.is_blocked {
                return Ok(written);
            }
            if is_fence {
                sender.stream.flush().await?;
            }
            sender.taken += 1;
        }
        Ok(Written::All)
    }

    async fn skip(&mut self, letter: Option<&dyn DeadLetter>) -> Result<()> {
        self.flush().await?;
        if let Some(letter) = letter {
            self.sender.send_dead_letter(letter).await?;
        }
        (self.is_blocked, self.sender.refusal) = (false, None);
        self.sender.taken += 1;
        Ok(())
    }

    async fn flush(&mut self) -> Result<()> {
        self.sender.fullest.publish();
        self.joiner.send(&mut self.sender.stream).await
    }

    fn fits(&mut self, message: Message<'_>) -> bool {
        self.sender.fits(message)
    }

    async fn notify(&mut self, messages: &Messages) -> Result<()> {
        self.flush().await?;
        for index in 0..messages.change_count() {
            self.sender.send_notice(Encoded { messages, index, now_millis: unix_millis() }).await?;
        }
        Ok(())
    }

    fn taken(&self) -> u64 {
        self.sender.taken
    }

    fn acknowledged(&self) -> u64 {
        let unstored = [self.sender.window.first_open_change(), self.joiner.first_unsent];
        let acknowledged = unstored.into_iter().flatten().fold(self.sender.taken, u64::min);
        self.commits.as_ref().map_or(acknowledged, |commits| commits.changes)
    }

    fn is_atomic(&self) -> bool {
        self.commits.is_some()
    }

    fn pacing(&self) -> Pacing {
        Pacing::default()
    }

    async fn barrier(&mut self, mut checkpoint: Checkpoint) -> Result<Storing> {
        assert!(self.settled || self.joiner.first_unsent.is_none(), "a barrier must follow a flush");
        if let Some(commits) = &mut self.commits {
            commits.commit(&mut self.sender, checkpoint).await?;
            return Ok(Box::pin(async { Ok(()) }));
        }
        checkpoint.sink = self.sender.topics.state();
        let (window, checkpoints) = (self.sender.window.clone(), self.checkpoints.clone());
        let is_due = self.settled || tripwire::checkpoints_early();
        let covered = if is_due { 0 } else { window.read(|state| state.end()) };
        Ok(Box::pin(async move {
            window.reach(covered).await?;
            tripwire::pass(Step::Acknowledged);
            checkpoints.lock().await.store(&checkpoint, Route::Direct).await
        }))
    }

    async fn keep_alive(&mut self, last_stored: Checkpoint) -> Result<()> {
        let Some(commits) = &mut self.commits else { return Ok(()) };
        commits.add(&mut self.sender, last_stored).await
    }

    async fn roll_back(&mut self) -> Result<()> {
        self.flush().await?;
        let Some(commits) = &mut self.commits else { return Ok(()) };
        commits.abort(&mut self.sender).await
    }

    async fn settle(&mut self) {
        // What this cannot send counts as failed.
        let flushed = self.flush().await;
        self.sender.stream.settle().await;
        let is_of_one_message = self.is_atomic() && self.sender.refusal.is_some();
        if let Some(topic) = self.sender.window.read(|state| state.refusing_topic()).filter(|_| !is_of_one_message) {
            self.sender.topics.note_refusal(topic);
        }
        match &mut self.commits {
            // A failure in the window stays there, and fails any commit by itself.
            Some(commits) => flushed.unwrap_or_else(|fault| commits.spoil(&fault)),
            None => self.sender.taken = self.acknowledged(),
        }
        self.settled = true;
    }

    async fn refresh(&mut self, is_blocked: bool) -> Result<()> {
        self.flush().await?;
        if self.sender.stream.has_uncommitted() {
            return Ok(());
        }
        if self.sender.stream.narrowed_to.take().is_some() {
            self.sender.adapt_stream(false).await?;
        }
        if let Some(Ok(readings)) = self.reading.try_join_next() {
            self.take_in(readings).await?;
        }
        let is_due = is_blocked || self.last_reading.elapsed() >= READ_WHEN_RUNNING;
        if is_due && self.reading.is_empty() {
            self.reading.spawn(self.sender.topics.read_some());
            self.last_reading = Instant::now();
        }
        if is_blocked && let Ok(Some(Ok(readings))) = timeout(REFRESH_WAIT, self.reading.join_next()).await {
            self.take_in(readings).await?;
        }
        Ok(())
    }

    fn status(&self) -> SinkStatus {
        let Sender { settings, topics, window, sent_alone, .. } = &self.sender;
        let warnings = topics.warnings().chain(self.checkpoint_warning.clone()).chain(self.reading_warning.clone());
        let warnings = warnings.chain(self.rivals.warnings()).collect();
        let (messages, bytes) = window.read(|state| state.delivered);
        SinkStatus {
            limits: Some(Limits { max_message_bytes: settings.max_message_bytes, topics: topics.limits() }),
            warnings,
            messages: messages + sent_alone.0,
            bytes: bytes + sent_alone.1,
        }
    }
}
