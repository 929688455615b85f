//! Names the change that stops the feed, and leaves it out if a request names it too.
//!
//! Why nothing else is lost: a change is skipped only once it has failed, and only if its id is the request's
//! (`obstacle`). The sink takes it as one change, whose only message is its dead letter, so positions count as ever.
//!
//! Why it happens once: the request's entry joins the first checkpoint that covers that change, and no earlier one
//! (`book`). What a restart reads again, the checkpoint names until it is behind for good.
//!
//! Why a request does not wait for ever: an id is shown only with the checkpoint right before its change's transaction.
//! So if the first transaction of a run does not fail there, none will. A copied row may come at any time in the copy.
//! Partitions are read in no fixed order, so there a request waits until the run is past its message, or has caught up.
//!
//! Why a skipped update does not take its row from a copy that is under way: the copy leaves out rows that the stream
//! has changed, but never for the first transaction of a run.

mod book;
mod letter;
mod obstacle;
mod sifter;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use changefeed_crds::report::BlockedBy;
use changefeed_model::{Change, Ddl, Fault, Reason, Rejected, RowBatch, tripwire};

pub use self::book::{Book, Condemned, Skips};
use self::letter::Letter;
pub use self::obstacle::Obstacle;
use super::job::{Note, Step};
use super::{End, Pipeline};

/// A change that failed before it had messages.
pub struct Failed {
    pub fault: Fault,
    pub change: FailedChange,
}

pub enum FailedChange {
    Row { batch: Arc<RowBatch>, index: usize, is_counted: bool },
    Ddl(Box<Ddl>),
    Message(Box<Rejected>),
}

impl FailedChange {
    /// The step in the place of a change that the encoder has failed on. A defect is no reason to drop one.
    pub fn because(self, fault: Fault) -> Step {
        match fault.reason {
            Reason::ErrInternal => Step::Note(Note::Fail(fault)),
            _ => Step::Failed(Box::new(Failed { fault, change: self })),
        }
    }
}

impl Pipeline<'_> {
    /// Skips the change, or ends the run with its error.
    pub(super) async fn meet(&mut self, Failed { fault, change }: Failed) -> Result<(), End> {
        let (obstacle, is_counted) = match &change {
            FailedChange::Row { batch, index, is_counted } => {
                (self.obstacle(Change::Rows { batch, first: *index, count: 1 }, None), *is_counted)
            }
            FailedChange::Ddl(ddl) => (self.obstacle(Change::Ddl(ddl), None), false),
            FailedChange::Message(rejected) => {
                (Some(Obstacle::of_message(rejected, &self.ledger.upcoming(self.sink.taken()))), false)
            }
        };
        let Some(obstacle) = obstacle else { return Err(fault.into()) };
        if self.skip(&obstacle, &fault, is_counted).await? {
            return Ok(());
        }
        let fault = self.stop_at(&obstacle, fault);
        self.come_to_rest().await?;
        Err(fault.into())
    }

    /// Of the change that the sink is to take next, unless no request can skip it. `bytes` are those of its messages.
    pub(super) fn obstacle<'a>(&self, change: Change<'a>, bytes: Option<usize>) -> Option<Obstacle<'a>> {
        Obstacle::of(change, &self.ledger.upcoming(self.sink.taken()), bytes, |id| self.book.has_passed(id))
    }

    /// Returns whether it was to be skipped. `is_counted` says whether the encoder has been shown it.
    pub(super) async fn skip(&mut self, obstacle: &Obstacle<'_>, fault: &Fault, is_counted: bool) -> Result<bool, End> {
        let request = self.book.request_for(&obstacle.id).cloned();
        if request.is_none() && !self.book.stands(&obstacle.id) {
            return Ok(false);
        }
        self.check_not_rolled_back()?;
        // The rest of the transaction is numbered already, and consumers would wait for a row that never comes.
        if is_counted
            && self.book.skips.numbers_rows
            && let Some(condemned) = obstacle.condemn(fault)
        {
            self.carried.condemned.push(condemned);
            return Err(End::StartAgain);
        }
        let Some(request) = request else {
            self.sink.skip(None).await?;
            self.book.pass(obstacle);
            return Ok(true);
        };
        let known = self.carried.condemned.iter().find(|condemned| condemned.skipped.id == obstacle.id);
        let bytes = obstacle.bytes.or(known.and_then(|known| known.bytes));
        let letter = Letter::new(&self.book.skips.feed(), &request.token, obstacle, fault, bytes);
        self.sink.skip(Some(&letter)).await?;
        tripwire::pass(tripwire::Step::Skipped);
        tracing::warn!(token = request.token, id = obstacle.id, %fault, "skipping {}", obstacle.description);
        self.book.apply(request, obstacle, fault, self.sink.taken());
        if self.may_store() {
            self.store_now().await?;
        }
        Ok(true)
    }

    /// Returns the error with the change's id, for status once the run has come to rest.
    pub(super) fn stop_at(&mut self, obstacle: &Obstacle<'_>, mut fault: Fault) -> Fault {
        self.book.stop_at(obstacle);
        let unstored = self.book.unstored().join(", ");
        if !unstored.is_empty() {
            fault.message +=
                &format!("; earlier skips in its transaction wait for it, so keep their requests: {unstored}");
        }
        let Skips { namespace, name, .. } = &self.book.skips;
        let blocked_by = BlockedBy { id: obstacle.id.clone(), description: obstacle.description.clone() };
        let remedy = with_last_resort(fault.remedy(), &format!("kubectl changefeed skip {name} -n {namespace}"));
        fault.with_remedy(remedy).caused_by(blocked_by)
    }

    /// Call it before the ledger sees the note. If it returns true, call `settle_skips` afterwards.
    pub(super) fn show_to_book(&mut self, note: &Note) -> bool {
        match note {
            Note::Commit(boundary) => self.book.reach(self.sink.taken(), boundary, self.ledger.transaction()),
            Note::Progress(boundary) | Note::Milestone(boundary) => self.book.reach(self.sink.taken(), boundary, None),
            _ => return false,
        }
        true
    }

    pub(super) async fn settle_skips(&mut self) -> Result<(), End> {
        if self.has_verdicts() {
            self.store_now().await?;
        }
        // The encoder has taken the skipped statement for sent, or has missed what it did.
        if self.book.has_passed_statement() { Err(End::StartAgain) } else { Ok(()) }
    }

    /// Whether the next checkpoint would handle a request.
    pub(super) fn has_verdicts(&self) -> bool {
        self.book.has_news(&self.stored.checkpoint, self.sink.taken())
    }
}

/// A command that ends the remedy stays at the end, where it can be copied.
fn with_last_resort(remedy: &str, skip: &str) -> String {
    match remedy.rsplit_once(": ").filter(|_| !remedy.ends_with('.')) {
        Some((advice, command)) => {
            format!("{advice} (the last resort is to drop the change, with `{skip}`): {command}")
        }
        None => format!("{remedy} The last resort is to drop the change, with `{skip}`."),
    }
}
