//! A slot that worker 0 holds during a hand-over.

use changefeed_model::{Checkpoint, Destination, Fault, Identity, Reason, Result, Sink};
use futures::{StreamExt, TryStreamExt, stream};

use crate::ownership::{self, MOST_DECISIONS};

/// Each costs the sink a few connections.
const SLOTS_AT_ONCE: usize = 8;

pub(super) struct Slot<'a> {
    pub(super) index: u32,
    pub(super) destination: &'a dyn Destination,
    pub(super) epoch: u64,
}

impl<'a> Slot<'a> {
    /// Fences the worker that holds it.
    pub(super) async fn claim(index: u32, destination: &'a dyn Destination, identity: &Identity) -> Result<Self> {
        // What a newer version has stored must stay as it is.
        ownership::read(destination, identity).await?;
        Ok(Self { index, destination, epoch: destination.claim().await? })
    }

    /// Fails unless it is still this process's. Once it returns, every reader sees what was stored in it.
    pub(super) async fn confirm(&self, identity: &Identity) -> Result<()> {
        self.read(identity).await.map(drop)
    }

    /// What its earlier owners have stored, once nothing of theirs is undecided.
    async fn read(&self, identity: &Identity) -> Result<Option<Checkpoint>> {
        for _ in 0..=MOST_DECISIONS {
            let (stored, _) = ownership::read(self.destination, identity).await?;
            if stored.owner != Some(self.epoch) {
                let message = format!("another process has claimed the checkpoint of worker {}", self.index);
                return Err(Fault::new(Reason::Superseded, message));
            }
            if !stored.is_undecided {
                return Ok(stored.checkpoint);
            }
            self.destination.decide().await?;
        }
        Err(ownership::undecidable(&self.destination.checkpoint_location()))
    }

    /// Ends what its last worker has left under way. Returns its checkpoint, and what the sink's successors must know.
    pub(super) async fn give_up(&self, identity: &Identity) -> Result<(Option<Checkpoint>, serde_json::Value)> {
        let stored = self.read(identity).await?;
        let state = self.destination.hand_over(stored.as_ref()).await?;
        Ok((stored, state))
    }

    pub(super) async fn open(&self, identity: &Identity, state: &serde_json::Value) -> Result<Box<dyn Sink>> {
        self.confirm(identity).await?;
        self.destination.open(self.epoch, state).await
    }

    pub(super) async fn store(&self, sink: &mut dyn Sink, checkpoint: Checkpoint) -> Result<()> {
        sink.barrier(Checkpoint { epoch: self.epoch, ..checkpoint }).await?.await
    }
}

/// Does the work for several slots at a time, and gives the results in order.
pub(super) async fn for_all<T>(work: impl IntoIterator<Item = impl Future<Output = Result<T>>>) -> Result<Vec<T>> {
    stream::iter(work).buffered(SLOTS_AT_ONCE).try_collect().await
}
