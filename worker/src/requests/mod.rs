//! Handles `spec.requests` at a start, before anything is read. Only a skip is left for the pipeline.
//!
//! Why each is applied once: `handle` writes nothing. It turns the stored checkpoint into one that has both the effect
//! and the token of each request, and that is stored in one record. Why none accepts a loss by mistake: without a
//! checkpoint there is no record of tokens, so nothing acts but a reset that names the very id which is missing.

mod moves;
mod preview;
mod recall;
mod resnapshot;
mod stranded;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::path::Path;

use changefeed_crds::report::RequestOutcome::{self, Applied, Refused};
use changefeed_crds::settings::{Action, RequestSettings};
use changefeed_model::{Checkpoint, Fault, Handled, Position, Reason, Result, Source};
use changefeed_source_mysql::Located;

use self::moves::new_id;
use self::recall::Recalled;
pub use self::resnapshot::check_copy;
use self::stranded::Stranded;
use crate::feed::Feed;
use crate::observe::Status;

/// What the sink holds for the feed.
pub enum Found {
    /// The feed has never run, as far as anyone knows.
    Nothing,
    Checkpoint(Box<Checkpoint>),
    Loss(Loss),
}

impl Found {
    pub fn checkpoint(&self) -> Option<&Checkpoint> {
        if let Self::Checkpoint(checkpoint) = self { Some(checkpoint) } else { None }
    }
}

impl From<Option<Checkpoint>> for Found {
    fn from(checkpoint: Option<Checkpoint>) -> Self {
        checkpoint.map_or(Self::Nothing, |checkpoint| Self::Checkpoint(Box::new(checkpoint)))
    }
}

/// A checkpoint that is gone or damaged.
pub struct Loss {
    /// What a reset must name.
    pub id: String,
    pub fault: Fault,
}

/// What came of one request, and the message that says so.
type Verdict = (RequestOutcome, String);

/// Lives for one try at a start.
pub struct Requests<'a> {
    feed: &'a Feed,
    status: &'a Status,
    last_status: Option<&'a Path>,
    /// By token. Requests are tried before the claim and handled after it, and the search can read the whole log.
    located: RefCell<HashMap<String, Result<Located>>>,
    has_failed_at_source: Cell<bool>,
}

impl<'a> Requests<'a> {
    pub fn new(feed: &'a Feed, status: &'a Status, last_status: Option<&'a Path>) -> Self {
        Self { feed, status, last_status, located: RefCell::default(), has_failed_at_source: Cell::new(false) }
    }

    /// Fails with the loss unless a request accepts it.
    pub fn admit(&self, loss: &Loss) -> Result<()> {
        self.reset_for(loss).map(drop)
    }

    /// Fails unless there is a reason to claim the checkpoint: the feed can go on, or has an outcome to record.
    pub async fn vet(&self, found: &Found) -> Result<()> {
        let vetted = match (self.handle(found).await, found) {
            (Ok(None), Found::Checkpoint(stored)) => {
                self.feed.check_resumable(stored).await.map_err(|fault| self.offer_reset(stored, fault))
            }
            (handled, _) => handled.map(drop),
        };
        vetted.inspect_err(|_| self.has_failed_at_source.set(true))
    }

    /// Whether it was `vet` or `check_source` that failed, and so not the sink.
    pub fn has_failed_at_source(&self) -> bool {
        self.has_failed_at_source.get()
    }

    /// The checkpoint to store, if the requests change it. An error leaves them all waiting.
    pub async fn handle(&self, found: &Found) -> Result<Option<Checkpoint>> {
        let spec = &self.feed.settings.requests;
        let mut checkpoint = match found {
            Found::Nothing => return Ok(None),
            Found::Checkpoint(stored) => self.go_on_from(stored).await?,
            Found::Loss(loss) => self.go_on_after(loss).await?,
        };
        self.status.warn(checkpoint.handled.edited(spec).map(edited).collect());
        if self.feed.has_finished(&checkpoint) {
            refuse(&mut checkpoint.handled, spec, "the feed has finished, and is stopped at no change");
        }
        checkpoint.handled.fit_to(spec);
        Ok(found.checkpoint().is_none_or(|stored| stored.handled != checkpoint.handled).then_some(checkpoint))
    }

    async fn go_on_from(&self, stored: &Checkpoint) -> Result<Checkpoint> {
        let waiting = stored.handled.waiting(&self.feed.settings.requests);
        let changed = self.apply(stored.clone()).await?;
        let Some(Stranded { reset, moves, why }) = Stranded::among(&waiting, &changed.handled) else {
            return Ok(changed);
        };
        let mut unmoved = stored.clone();
        refuse(&mut unmoved.handled, [reset].into_iter().chain(moves), &why);
        self.apply(unmoved).await
    }

    /// There is nowhere to record the refusal of a reset, so one that is stranded waits.
    async fn go_on_after(&self, loss: &Loss) -> Result<Checkpoint> {
        let (reset, recalled) = self.reset_for(loss)?;
        let waiting = recalled.handled.waiting(&self.feed.settings.requests);
        let changed = self.apply(self.begin_anew(reset, loss, recalled).await?).await?;
        let Some(Stranded { why, .. }) = Stranded::among(&waiting, &changed.handled) else { return Ok(changed) };
        let fault = Fault::new(loss.fault.reason, format!("{}; {why}", loss.fault.message)).with_remedy(
            "Add a rewind to a place that can be served. To accept the gap and go on from now, remove the rewind.",
        );
        self.status.offer_reset(fault.reason, &loss.id);
        Err(fault)
    }

    async fn apply(&self, mut checkpoint: Checkpoint) -> Result<Checkpoint> {
        for request in checkpoint.handled.waiting(&self.feed.settings.requests) {
            let verdict = match &request.action {
                Action::Rewind(to) => self.rewind(request, to, &mut checkpoint).await,
                Action::Reset { checkpoint: id } => self.reset(request, id, &mut checkpoint).await,
                Action::Resnapshot(tables) => Ok(resnapshot::apply(self.feed, tables, &mut checkpoint)),
                Action::Skip { .. } => continue,
            };
            let (outcome, message) = verdict.map_err(|fault| held_up(request, fault))?;
            checkpoint.handled.add(request, outcome, &message);
        }
        Ok(checkpoint)
    }

    /// Has each place searched for again, since the positions that it was found beside have moved.
    pub fn forget_places(&self) {
        self.located.borrow_mut().clear();
    }

    /// Fails with the source's problems, if it has any.
    pub async fn check_source(&self) -> Result<()> {
        let problem = self.feed.check_source().await.problems.into_iter().reduce(Fault::and);
        problem.map_or(Ok(()), Err).inspect_err(|_| self.has_failed_at_source.set(true))
    }

    /// Of a feed that has never run, with its epoch yet to be set. Any requests are an earlier feed's, whose
    /// checkpoint is gone.
    pub fn first_checkpoint(&self, source: &dyn Source) -> Checkpoint {
        let mut handled = Handled::default();
        refuse(&mut handled, &self.feed.settings.requests, "the feed had no checkpoint, and started as a new one");
        let position = Position { boundary: source.start(), partial: source.inherited() };
        let first = Checkpoint::first(new_id(), self.feed.identity().feed, 0, position);
        Checkpoint { requests: self.feed.first_requests(), handled, ..first }
    }

    /// Call it once `changed` is stored.
    pub fn log_handled(&self, found: &Found, changed: &Checkpoint) {
        for request in self.newly_handled(found, changed) {
            tracing::info!(token = request.token, action = request.action, outcome = ?request.outcome, "{}", request.message);
        }
    }

    /// The loss as an error that tells what a reset must name.
    pub fn offer_reset_of(&self, loss: &Loss) -> Fault {
        self.with_offer(&loss.id, loss.fault.clone())
    }

    /// Tells what a reset must name, if one cures this failure to resume.
    pub fn offer_reset(&self, stored: &Checkpoint, fault: Fault) -> Fault {
        if is_unresumable(&fault) { self.with_offer(&stored.id, fault) } else { fault }
    }

    fn with_offer(&self, id: &str, fault: Fault) -> Fault {
        self.status.offer_reset(fault.reason, id);
        let remedy = format!("{} The request for that is reset: {{checkpoint: {id}}}.", fault.remedy());
        fault.with_remedy(remedy)
    }

    /// A reset that was refused still names the present id, so it must be known to have been handled.
    fn reset_for(&self, loss: &Loss) -> Result<(&'a RequestSettings, Recalled)> {
        let recalled = Recalled::new(self.status, self.last_status)?;
        let waiting = recalled.handled.waiting(&self.feed.settings.requests);
        let accepts = |request: &&RequestSettings| matches!(&request.action, Action::Reset { checkpoint } if *checkpoint == loss.id);
        match waiting.into_iter().rfind(accepts) {
            Some(reset) => Ok((reset, recalled)),
            None => Err(self.offer_reset_of(loss)),
        }
    }

    /// The spec's requests that come before this one.
    fn before(&self, request: &RequestSettings) -> impl Iterator<Item = &'a RequestSettings> {
        self.feed.settings.requests.iter().take_while(|earlier| earlier.token != request.token)
    }
}

fn refuse<'a>(handled: &mut Handled, requests: impl IntoIterator<Item = &'a RequestSettings>, why: &str) {
    for request in requests {
        if !handled.has(&request.token) {
            handled.add(request, Refused, why);
        }
    }
}

fn edited(request: &RequestSettings) -> String {
    format!(
        "The request {} differs from the one handled under that token, and is ignored. Give it a new token.",
        request.token
    )
}

fn held_up(request: &RequestSettings, mut fault: Fault) -> Fault {
    fault.message = format!("the {} {} waits: {}", request.action.key(), request.token, fault.message);
    fault
}

fn applied(message: String) -> Verdict {
    (Applied, message)
}

fn refused(why: impl Into<String>) -> Verdict {
    (Refused, why.into())
}

/// Whether the server has said that it cannot go on from a position.
fn is_unresumable(fault: &Fault) -> bool {
    matches!(
        fault.reason,
        Reason::ErrBinlogPurged | Reason::ErrOffsetsLost | Reason::ErrSourceChanged | Reason::ErrCheckpointUnreadable
    )
}
