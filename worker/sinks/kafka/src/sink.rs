//! The `Sink` over Kafka: encodes changes, hands them to the sender, and stores checkpoints behind them.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use changefeed_crds::report::Limits;
use changefeed_crds::settings::KafkaSettings;
use changefeed_model::{
    Change, Checkpoint, Encoder, Messages, Result, Sink, SinkStatus, Transaction, Tso, Written, unix_millis,
};
use futures::future::BoxFuture;
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::admin::Admin;
use crate::caution::Caution;
use crate::checkpoint::CheckpointWriter;
use crate::client::is_size_refusal;
use crate::sender::Sender;
use crate::stream::{Stream, undelivered};
use crate::topic::{Reading, Topic};

/// How long data waits for a reading of the limit. A slower one takes effect at the next refresh.
const REFRESH_WAIT: Duration = Duration::from_millis(250);

pub(crate) struct KafkaSink {
    encoder: Box<dyn Encoder>,
    messages: Messages,
    sender: Sender,
    admin: Admin,
    /// The reading of the limit that is under way, if any.
    reading: JoinSet<Result<Reading>>,
    reading_warning: Option<String>,
    checkpoints: Arc<tokio::sync::Mutex<CheckpointWriter>>,
    checkpoint_warning: Option<String>,
    /// Once settled, a barrier has nothing left to wait for.
    settled: bool,
}

impl KafkaSink {
    pub(crate) fn new(
        settings: Arc<KafkaSettings>,
        admin: Admin,
        caution: Caution,
        checkpoints: CheckpointWriter,
        topic: Topic,
        encoder: Box<dyn Encoder>,
    ) -> Result<Self> {
        let sender = Sender::new(settings, topic, caution, checkpoints.producer().clone())?;
        Ok(Self {
            encoder,
            messages: Messages::default(),
            sender,
            admin,
            reading: JoinSet::new(),
            reading_warning: None,
            checkpoint_warning: checkpoints.warning.clone(),
            checkpoints: Arc::new(checkpoints.into()),
            settled: false,
        })
    }
}

#[async_trait]
impl Sink for KafkaSink {
    async fn write(&mut self, transaction: &Transaction, change: Change<'_>) -> Result<Written> {
        let Self { encoder, messages, sender, .. } = self;
        let now = unix_millis();
        match change {
            Change::Rows(batch, first) => {
                let table = &batch.table().name;
                let partition = sender.topic.partition_of(table);
                for index in first..batch.len() {
                    let row = batch.row(index);
                    messages.clear();
                    encoder.row(transaction, row, now, messages)?;
                    let subject = || format!("the row of {table} with {}", row.describe_key());
                    if let blocked @ Written::Blocked(_) =
                        sender.send(messages, partition..partition + 1, now, subject).await?
                    {
                        return Ok(blocked);
                    }
                    sender.taken += 1;
                }
                Ok(Written::All)
            }
            Change::Ddl(ddl) => {
                messages.clear();
                encoder.ddl(transaction, ddl, now, messages)?;
                // A consumer that has seen the DDL on one partition may count on the rows before it on another.
                sender.stream.flush().await?;
                let subject = || format!("the DDL for {}", ddl.subject());
                let written = sender.send(messages, 0..sender.topic.partitions, now, subject).await?;
                if matches!(written, Written::All) {
                    // And on the DDL being everywhere before the rows after it, which a rename moves.
                    sender.stream.flush().await?;
                    sender.taken += 1;
                }
                Ok(written)
            }
        }
    }

    async fn watermark(&mut self, watermark: Tso) -> Result<()> {
        let Self { encoder, messages, sender, .. } = self;
        let now = unix_millis();
        messages.clear();
        encoder.watermark(watermark, now, messages);
        sender.broadcast_watermark(messages, now).await
    }

    fn taken(&self) -> u64 {
        self.sender.taken
    }

    fn acknowledged(&self) -> u64 {
        self.sender.window.read(|state| state.first_open_change()).unwrap_or(u64::MAX).min(self.sender.taken)
    }

    fn barrier(&mut self, mut checkpoint: Checkpoint) -> BoxFuture<'static, Result<()>> {
        checkpoint.sink = self.sender.topic.state();
        let (window, checkpoints) = (self.sender.window.clone(), self.checkpoints.clone());
        let covered = if self.settled { 0 } else { window.read(|state| state.end()) };
        let settings = self.sender.settings.clone();
        Box::pin(async move {
            let acknowledged = window.wait(|state| state.acknowledged >= covered).await;
            acknowledged.map_err(|code| undelivered(&settings.topic, code))?;
            checkpoints.lock().await.store(&checkpoint).await
        })
    }

    async fn settle(&mut self) {
        self.sender.stream.settle().await;
        if self.sender.window.read(|state| state.failure).is_some_and(is_size_refusal) {
            self.sender.caution.note_refusal(&self.sender.topic.limit);
        }
        self.sender.taken = self.acknowledged();
        self.settled = true;
    }

    async fn refresh(&mut self) -> Result<()> {
        let sender = &mut self.sender;
        if self.reading.is_empty() {
            let (admin, settings) = (self.admin.clone(), sender.settings.clone());
            self.reading.spawn(async move { Reading::take(&admin, &settings).await });
        }
        let Ok(Some(Ok(outcome))) = timeout(REFRESH_WAIT, self.reading.join_next()).await else { return Ok(()) };
        // The last limit still serves, and trouble that matters also fails a write or a barrier.
        self.reading_warning =
            outcome.as_ref().err().map(|fault| format!("The topic's limit may be out of date: {}", fault.message));
        let Ok(Reading { limit, is_compacted }) = outcome else { return Ok(()) };
        sender.topic.is_compacted = is_compacted;
        if limit != sender.topic.limit {
            tracing::info!(topic = limit.topic, limit = limit.max_message_bytes, source = ?limit.source, "the limit changed");
            sender.topic.limit = limit;
        }
        let batch_bytes = sender.caution.batch_bytes(&sender.settings, &sender.topic.limit);
        if batch_bytes != sender.stream.batch_bytes {
            sender.stream.flush().await?;
            self.checkpoints.lock().await.confirm_ownership().await?;
            sender.stream = Stream::new(&sender.settings, sender.topic.partitions, batch_bytes, sender.window.clone())?;
        }
        Ok(())
    }

    fn status(&self) -> SinkStatus {
        let Sender { settings, topic, window, sent_alone, .. } = &self.sender;
        let warnings =
            topic.warnings().chain(self.checkpoint_warning.clone()).chain(self.reading_warning.clone()).collect();
        let (messages, bytes) = window.read(|state| (state.acknowledged, state.acknowledged_bytes));
        SinkStatus {
            limits: Some(Limits { max_message_bytes: settings.max_message_bytes, topics: vec![topic.limit.clone()] }),
            warnings,
            losses: self.encoder.warnings(),
            messages: messages + sent_alone.0,
            bytes: bytes + sent_alone.1,
        }
    }
}
