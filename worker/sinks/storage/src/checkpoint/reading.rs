//! The head together with the checkpoint that it names.

use changefeed_model::{Checkpoint, Damaged, Fault, Reason, Record, Result, Stored};

use super::{Claim, Head, Slot, State, tables};

/// An owner removes the chunks of a record once it has stored the next.
const MOST_READINGS: usize = 10;

pub(crate) struct Reading {
    head: Head,
    checkpoint: Result<Option<Checkpoint>>,
}

impl Reading {
    /// Fails only if the store does.
    pub(crate) async fn of(slot: &Slot) -> Result<Self> {
        let mut head = Head::read(slot).await?;
        for _ in 0..MOST_READINGS {
            let record = match head.check().and_then(|()| head.record().map(Record::parse).transpose()) {
                Ok(Some(record)) => record,
                other => return Ok(Self { head, checkpoint: other.map(|_| None) }),
            };
            let chunks = tables::read(slot, record.epoch(), record.chunk_ids()).await?;
            let checkpoint = record.into_checkpoint(|id| chunks.get(id).map(|bytes| &bytes[..]));
            let checkpoint = checkpoint.and_then(|found| State::from_stored(&found.sink).map(|_| Some(found)));
            if checkpoint.is_ok() {
                return Ok(Self { head, checkpoint });
            }
            let again = Head::read(slot).await?;
            if again.record() == head.record() {
                return Ok(Self { head: again, checkpoint });
            }
            head = again;
        }
        let message = format!("{} changes faster than it can be read", slot.location());
        Err(Fault::new(Reason::ErrSinkUnavailable, message))
    }

    /// `own` is the reader's last claim. Fails unless all of it can be understood.
    pub(crate) fn stored(self, own: &Claim) -> Result<Stored> {
        let rest = self.without_checkpoint(own);
        Ok(Stored { checkpoint: self.checkpoint?, ..rest })
    }

    pub(crate) fn damaged(&self, own: &Claim, feed: &str) -> Option<Damaged> {
        self.checkpoint.as_ref().err().filter(|_| !self.head.is_newer())?;
        // Behind a first line that is damaged, the record may still tell whose it is.
        let last_line = self.head.record()?.rsplit(|&byte| byte == b'\n').next()?;
        Some(Damaged { name: Record::name_of_damaged(last_line, feed)?, rest: self.without_checkpoint(own) })
    }

    fn without_checkpoint(&self, own: &Claim) -> Stored {
        let owner = self.head.claim().and_then(|found| match (found.id == own.id, found.epoch == own.epoch) {
            // The reader's own, whose answer was lost: there is nobody to stand by for.
            (true, false) => None,
            // Another's of the same epoch is the later one, made after a deletion.
            (false, true) => Some(found.epoch + 1),
            _ => Some(found.epoch),
        });
        Stored { owner, checkpoint: None, is_undecided: false, rivals: self.head.rivals().to_vec() }
    }
}
