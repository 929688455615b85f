//! Stores the checkpoints of one run, for as long as its claim stands.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use bytes::Bytes;
use changefeed_model::tripwire::{self, Step};
use changefeed_model::{Checkpoint, ChunkedTables, Fault, Reason, Record, Result, Rival, unix_millis};

use super::tables::{self, ChunkName};
use super::{Claim, Head, Slot, State};

/// A bucket's lifecycle rule may expire a chunk, which never changes. It is then written again.
const LIST_CHUNKS_EVERY: Duration = Duration::from_secs(60);

/// Writes take turns. Once it is found not to be the owner, every call fails.
#[derive(Clone)]
pub(crate) struct Keeper(Arc<Shared>);

struct Shared {
    slot: Slot,
    claim: Claim,
    fenced: OnceLock<Fault>,
    rivals: Mutex<Vec<Rival>>,
    written: tokio::sync::Mutex<Written>,
}

#[derive(Default)]
struct Written {
    last: Option<Checkpoint>,
    tables: ChunkedTables,
    /// The chunks in the store. `None` after a failure, which leaves that in doubt.
    chunks: Option<(Instant, BTreeSet<ChunkName>)>,
}

impl Keeper {
    /// Fails unless the claim stands.
    pub(crate) async fn open(slot: Slot, claim: Claim) -> Result<Self> {
        let (fenced, rivals, written) = Default::default();
        let keeper = Self(Arc::new(Shared { slot, claim, fenced, rivals, written }));
        keeper.confirm().await?;
        Ok(keeper)
    }

    pub(crate) fn slot(&self) -> &Slot {
        &self.0.slot
    }

    pub(crate) async fn store(&self, checkpoint: &Checkpoint, state: &State) -> Result<()> {
        self.store_in_turn(&mut *self.0.written.lock().await, checkpoint.clone(), state).await
    }

    /// Stores the last checkpoint again, with another state.
    pub(crate) async fn amend(&self, state: &State) -> Result<()> {
        let mut written = self.0.written.lock().await;
        let too_early = || Fault::new(Reason::ErrInternal, "the sink's state has changed before the first checkpoint");
        let last = written.last.clone().ok_or_else(too_early)?;
        self.store_in_turn(&mut written, last, state).await
    }

    /// Shows other workers that this one lives.
    pub(crate) async fn keep_alive(&self) -> Result<()> {
        let _turn = self.0.written.lock().await;
        self.write_head(None).await
    }

    /// Fails unless this worker's claim is still the latest. It waits for no write.
    pub(crate) async fn confirm(&self) -> Result<()> {
        self.own_head().await.map(drop)
    }

    pub(crate) fn warnings(&self) -> Vec<String> {
        let rivals = self.0.rivals.lock().unwrap_or_else(PoisonError::into_inner);
        rivals.iter().filter_map(|rival| rival.warning(unix_millis())).collect()
    }

    async fn store_in_turn(&self, written: &mut Written, checkpoint: Checkpoint, state: &State) -> Result<()> {
        let (slot, epoch) = (&self.0.slot, self.0.claim.epoch);
        let sink = serde_json::to_value(state).expect("the state has only string keys");
        let checkpoint = Checkpoint { epoch, sink, ..checkpoint };
        let (listed_at, mut present) = match written.chunks.take() {
            Some((at, known)) if at.elapsed() < LIST_CHUNKS_EVERY => (at, known),
            _ => (Instant::now(), tables::list(slot).await?),
        };
        // A chunk that an earlier run has left may be damaged, which writing it again finds out.
        let is_first = written.last.is_none();
        written.tables.update(&checkpoint.position.boundary);
        let (mut needed, mut missing) = (BTreeSet::new(), Vec::new());
        for chunk in written.tables.chunks() {
            let name = ChunkName { epoch, id: chunk.id.clone() };
            if needed.insert(name.clone()) && (present.insert(name.clone()) || is_first) {
                missing.push((name, Bytes::copy_from_slice(&chunk.bytes)));
            }
        }
        if !missing.is_empty() {
            self.confirm().await?;
            tables::write(slot, missing).await?;
            tripwire::pass(Step::NewDefinitionsWritten);
        }
        tripwire::pass(Step::DefinitionsWritten);

        self.write_head(Some(&Record::new(&checkpoint, &written.tables).to_bytes())).await?;
        written.last = Some(checkpoint);
        tripwire::pass(Step::RecordWritten);

        let obsolete = present.difference(&needed).filter(|name| name.epoch <= epoch).cloned().collect();
        // The checkpoint is stored all the same, and the next listing finds them again.
        if let Err(error) = tables::remove(slot, obsolete).await {
            tracing::warn!(%error, "old table definitions were left beside the checkpoint");
        }
        written.chunks = Some((listed_at, needed));
        Ok(())
    }

    /// The head is read before each write, which also notices that it was deleted where the condition would not.
    /// A write fails its condition over this worker's own claim only after a rival's note, or a late write of its own.
    async fn write_head(&self, record: Option<&[u8]>) -> Result<()> {
        loop {
            let mut head = self.own_head().await?;
            record.into_iter().for_each(|record| head.set_record(record));
            head.beat();
            if head.write(&self.0.slot).await? {
                return Ok(());
            }
        }
    }

    async fn own_head(&self) -> Result<Head> {
        let Shared { slot, claim, fenced, rivals, .. } = &*self.0;
        fenced.get().map_or(Ok(()), |fault| Err(fault.clone()))?;
        let head = Head::read(slot).await?;
        let fault = match (head.check(), head.claim()) {
            (Err(fault), _) => fault,
            (_, Some(found)) if found == claim => {
                *rivals.lock().unwrap_or_else(PoisonError::into_inner) = head.rivals().to_vec();
                return Ok(head);
            }
            (_, Some(found)) if found.epoch > claim.epoch => {
                Fault::new(Reason::Superseded, format!("another worker has claimed epoch {}", found.epoch))
            }
            _ => {
                let message = format!("{} no longer holds this worker's claim", slot.location());
                Fault::new(Reason::ErrCheckpointLost, message)
            }
        };
        Err(fenced.get_or_init(|| fault).clone())
    }
}
