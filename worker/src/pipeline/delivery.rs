//! Hands changes to the sink, and waits out what blocks one.
//!
//! A blocked change stays in memory with the checkpoint right before it, so nothing overtakes it. A claim is stored
//! before the sink sees its stub, and a schema is registered before a message is encoded with it, so no message
//! refers to something that is not there.
//!
//! An atomic sink first takes back the start of the blocked change's transaction. The change is then offered only to
//! learn when it goes through, and a new run sends the transaction whole.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use changefeed_model::{Change, Fault, Messages, Reason, Result, SubjectSchema, Transaction, Written};
use tokio::time::{Instant, sleep, timeout};

use super::job::Rows;
use super::pieces::Pieces;
use super::{End, Pipeline, TICK};

const RETRY_WHEN_BLOCKED: Duration = Duration::from_secs(1);
/// Sooner than status would blame the source for the standstill.
const SLOW: Duration = Duration::from_secs(10);

impl Pipeline<'_> {
    /// Writes those changes, which `messages` holds from index `first` on. `rows` is their step, if they are rows.
    pub(super) async fn deliver(
        &mut self,
        mut change: Change<'_>,
        transaction: &Transaction,
        messages: &Messages,
        mut first: usize,
        rows: Option<&Rows>,
    ) -> Result<(), End> {
        // Of the change at that index. It is made before a roll-back, after which the ledger cannot place the change.
        let mut blocking = None;
        while change.count() > 0 {
            let (mut taken, written) = self.write(change, transaction, messages, first).await?;
            let mut fault = match written {
                Written::All => break,
                Written::Blocked(fault) => fault,
                Written::Underway => {
                    (change, first) = (change.after(taken), first + taken);
                    (self.blocked, self.under_way) = (false, true);
                    self.status.waits_for_sink();
                    self.upkeep().await?;
                    continue;
                }
            };
            if let (Some(rows), Change::Rows { first: row, .. }) = (rows, change.after(taken)) {
                match Box::pin(self.write_stub(rows, row, fault)).await? {
                    Written::All => {
                        taken += 1;
                        (change, first, self.blocked) = (change.after(taken), first + taken, false);
                        self.upkeep_if_due().await?;
                        continue;
                    }
                    Written::Blocked(still) => fault = still,
                    Written::Underway => return Err(Fault::new(Reason::ErrInternal, "a stub was put off").into()),
                }
            }
            (change, first) = (change.after(taken), first + taken);
            blocking.take_if(|(index, _)| *index != first);
            let (_, obstacle) = blocking.get_or_insert_with(|| (first, self.obstacle(change, bytes(messages, first))));
            if let Some(obstacle) = obstacle.as_ref().filter(|_| is_about_the_change(fault.reason)) {
                if Box::pin(self.skip(obstacle, &fault, true)).await? {
                    let Change::Rows { .. } = change else { break };
                    (change, first, self.blocked) = (change.after(1), first + 1, false);
                    continue;
                }
                fault = self.stop_at(obstacle, fault);
            }
            self.wait_while_blocked(&fault).await?;
        }
        (self.blocked, self.under_way) = (false, true);
        // DDL waits for the broker, and a job can hold any amount of it.
        if matches!(change, Change::Ddl(_)) {
            self.upkeep_if_due().await?;
        }
        Ok(())
    }

    pub(super) async fn register(&mut self, schemas: Vec<Arc<SubjectSchema>>) -> Result<(), End> {
        let registry = self.registry.clone().ok_or_else(|| Fault::new(Reason::ErrInternal, "there is no registry"))?;
        for schema in schemas {
            while schema.id.get().is_none() {
                match self
                    .attend(registry.id_of(&schema), Reason::ErrRegistryUnavailable, "the schema registry")
                    .await?
                {
                    Ok(id) => _ = schema.id.set(id),
                    Err(fault) => self.wait_while_blocked(&fault).await?,
                }
            }
        }
        self.blocked = false;
        self.encoding.go_on();
        Ok(())
    }

    /// Also returns how many changes the sink took.
    async fn write(
        &mut self,
        change: Change<'_>,
        transaction: &Transaction,
        messages: &Messages,
        first: usize,
    ) -> Result<(usize, Written), End> {
        if let Some(room) = self.sink.congestion() {
            Box::pin(self.wait_for_room(room)).await?;
        }
        let taken_before = self.sink.taken();
        let written = self.sink.write(change, transaction, messages, first).await;
        let taken = self.sink.taken() - taken_before;
        self.status.count(change, taken);
        let written = written?;
        if taken > 0 {
            self.check_not_rolled_back()?;
        }
        Ok((taken as usize, written))
    }

    /// Offers a stub in the place of the row that `too_large` is about, if the feed has any.
    ///
    /// Where only the broker can judge, it refuses one message at a time, and `fits` knows no others. Each round
    /// therefore makes one more stub, or finds that a stub does not fit.
    async fn write_stub(&mut self, rows: &Rows, row: usize, too_large: Fault) -> Result<Written, End> {
        let Rows { transaction, batch, encoder, .. } = rows;
        loop {
            let mut stubs = Messages::default();
            let shrunk = encoder.shrink(transaction, batch, row, &mut |message| self.sink.fits(message), &mut stubs)?;
            let Some(claims) = shrunk else { return Ok(Written::Blocked(too_large)) };
            if !stubs.iter().all(|stub| self.sink.fits(stub)) {
                let message =
                    format!("{}; its stub, with only the key's columns, is too large as well", too_large.message);
                return Ok(Written::Blocked(Fault::new(too_large.reason, message).with_remedy(too_large.remedy())));
            }
            for claim in &claims {
                let store =
                    self.claims.clone().ok_or_else(|| Fault::new(Reason::ErrInternal, "there is no claim store"))?;
                if let Err(fault) =
                    self.attend(store.put(claim), Reason::ErrClaimStoreUnavailable, "the claim store").await?
                {
                    return Ok(Written::Blocked(fault));
                }
            }
            let (_, written) = self.write(Change::Rows { batch, first: row, count: 1 }, transaction, &stubs, 0).await?;
            if matches!(written, Written::All) || stubs.iter().all(|stub| self.sink.fits(stub)) {
                return Ok(written);
            }
        }
    }

    /// Awaits another service, while checkpoints go on and a stop is heeded. Status names it if it is slow.
    async fn attend<T>(&mut self, work: impl Future<Output = T>, reason: Reason, service: &str) -> Result<T, End> {
        let (mut work, began) = (pin!(work), Instant::now());
        loop {
            if let Ok(outcome) = timeout(TICK, &mut work).await {
                return Ok(outcome);
            }
            if !self.blocked && began.elapsed() >= SLOW {
                self.blocked = true;
                self.status.block(&Fault::new(reason, format!("{service} has not answered for {} s", SLOW.as_secs())));
            }
            self.upkeep().await?;
        }
    }

    /// Waits a moment and reads the limits again. Neither waiting nor a restart sends an earlier change again.
    async fn wait_while_blocked(&mut self, fault: &Fault) -> Result<(), End> {
        self.blocked = true;
        self.come_to_rest().await?;
        self.status.sink_changed(self.sink.status());
        self.status.block(fault);
        self.stop.run_until_cancelled(sleep(RETRY_WHEN_BLOCKED)).await;
        self.upkeep().await
    }

    /// Stores the checkpoint right before the next change, or with an atomic sink before its piece.
    pub(super) async fn come_to_rest(&mut self) -> Result<(), End> {
        // An open transaction would hold up the topic's consumers for as long as the wait lasts.
        if !self.may_store() {
            self.roll_back().await?;
            if self.pieces.as_ref().is_some_and(Pieces::holds_back_whole_transactions) {
                return Err(End::RolledBack);
            }
        }
        if self.reach() != self.stored.reach || self.has_verdicts() {
            self.store_now().await?;
        }
        Ok(())
    }
}

/// Whether skipping the blocked change would let the feed go on.
fn is_about_the_change(reason: Reason) -> bool {
    use Reason::{
        ErrDdlRefused, ErrForeignKeyCascade, ErrKeyCollision, ErrMessageTooLarge, ErrRowRefused, ErrShardDrift,
    };
    matches!(
        reason,
        ErrMessageTooLarge | ErrRowRefused | ErrDdlRefused | ErrKeyCollision | ErrShardDrift | ErrForeignKeyCascade
    )
}

/// Of the keys and values of one change, if it has messages.
fn bytes(messages: &Messages, index: usize) -> Option<usize> {
    let parts = messages.change(index).flat_map(|message| [message.key(), message.value()]);
    (messages.change(index).len() > 0).then(|| parts.flatten().map(<[u8]>::len).sum())
}
