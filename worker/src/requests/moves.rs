//! `rewind` and `reset`, which give the feed a new position.
//!
//! Why they lose only what was asked: the place is found as a first start finds it, so one that the log cannot serve
//! whole, or after which rows could not be decoded, is refused. A table that was not copied whole is copied from its
//! start. Every check comes before the first change to the checkpoint.

use changefeed_crds::resource::MAX_REQUESTS;
use changefeed_crds::settings::{RequestSettings, SourceMode, StartFrom};
use changefeed_model::{Boundary, Checkpoint, Clock, Fault, Position, Reason, Result, TableName, Tso};
use changefeed_source_mysql::Located;

use super::recall::{Recalled, describe};
use super::{Loss, Requests, Verdict, applied, is_unresumable, refuse, refused, resnapshot};

/// Enough for an operator that has missed a spec full of requests, and a few more.
const IDS_KEPT: usize = MAX_REQUESTS + 4;

/// What no retry changes about a place in the log.
const NEVER_SERVED: [Reason; 4] =
    [Reason::ErrStartPosition, Reason::ErrTableDefinition, Reason::ErrUnsupportedEvent, Reason::ErrUnsupportedDdl];

impl Requests<'_> {
    pub(super) async fn rewind(
        &self,
        request: &RequestSettings,
        to: &StartFrom,
        checkpoint: &mut Checkpoint,
    ) -> Result<Verdict> {
        let located = match self.locate(request, to, Some(&checkpoint.position.boundary)).await {
            Err(fault) if NEVER_SERVED.contains(&fault.reason) => {
                return Ok(refused(fault.message.trim_start_matches("source.start-from: ")));
            }
            other => other?,
        };
        let has_target_passed = self.feed.settings.target_ts.is_some_and(|at| Tso(at).millis() <= located.now_millis);
        if has_target_passed && (is_back(checkpoint, &located) || !checkpoint.at_rest) {
            return Ok(refused(
                "target-ts has passed, and the changes after that place would get later commit_ts than their own; \
                 raise or remove target-ts first",
            ));
        }
        let first_second = located.position.boundary.clock.commit_ts.millis() / 1000;
        let mut ignored = self.feed.settings.changes.ignored_start_ts.iter().filter(|_| !self.keeps_timestamps());
        if let Some(start_ts) = ignored.find(|start_ts| Tso(**start_ts).commit_second() >= first_second) {
            return Ok(refused(format!(
                "filter.ignore-txn-start-ts has {start_ts}, which may lie after that place, and would be delivered \
                 under a new start_ts; choose a later place, or take it out of the list"
            )));
        }
        let (from, to) = (whereabouts(&checkpoint.position), whereabouts(&located.position));
        self.move_to(request, located, checkpoint);
        // What a sink has noted by `commit_ts` under the old id does not hold for changes that it has never had.
        if self.keeps_timestamps() {
            renew_id(checkpoint);
        }
        Ok(applied(format!("moved from {from} to {to}")))
    }

    pub(super) async fn reset(
        &self,
        request: &RequestSettings,
        id: &str,
        checkpoint: &mut Checkpoint,
    ) -> Result<Verdict> {
        if id != checkpoint.id {
            return Ok(refused(format!("it names the checkpoint {id}, and the feed's is {}", checkpoint.id)));
        }
        let cause = match self.feed.check_position(checkpoint).await {
            Ok(()) => return Ok(refused("the feed can resume; to leave changes out all the same, rewind to latest")),
            Err(fault) if is_unresumable(&fault) => fault,
            Err(fault) => return Err(fault),
        };
        let located = match self.feed.past_gap(&checkpoint.position, &cause).await? {
            Some(located) => located,
            None => self.locate(request, &StartFrom::Latest, None).await?,
        };
        let message = gap(&cause, &whereabouts(&checkpoint.position), &located);
        self.move_to(request, located, checkpoint);
        renew_id(checkpoint);
        Ok(applied(message))
    }

    /// The checkpoint after a reset that accepts a loss. Its epoch is yet to be set.
    pub(super) async fn begin_anew(
        &self,
        reset: &RequestSettings,
        loss: &Loss,
        Recalled { mut handled, whereabouts, commit_ts }: Recalled,
    ) -> Result<Checkpoint> {
        let located = self.locate(reset, &StartFrom::Latest, None).await?;
        let mut message = gap(&loss.fault, whereabouts.as_deref().unwrap_or("an unknown position"), &located);
        let mut checkpoint = Checkpoint::first(new_id(), self.feed.identity().feed, 0, located.position);
        let clock = &mut checkpoint.position.boundary.clock;
        *clock = clock.not_before(commit_ts.millis() + 1);
        // Nobody knows any more which tables were copied whole.
        if self.feed.settings.source.mode() != SourceMode::Follow {
            resnapshot::mark(self.feed, |_| true, &mut checkpoint);
            message += ". Every table is copied again";
        }
        let why = format!("the checkpoint was lost, and the request {} comes after this one", reset.token);
        refuse(&mut handled, self.before(reset), &why);
        let (outcome, message) = applied(message);
        handled.add(reset, outcome, &message);
        self.feed.identity().hold(&mut checkpoint);
        Ok(Checkpoint { replaces: vec![loss.id.clone()], requests: self.feed.first_requests(), handled, ..checkpoint })
    }

    async fn locate(&self, request: &RequestSettings, to: &StartFrom, saved: Option<&Boundary>) -> Result<Located> {
        if let Some(known) = self.located.borrow().get(&request.token) {
            return known.clone();
        }
        // A user who may see no table would find a place without definitions.
        self.check_source().await?;
        let located = self.feed.locate(to, saved).await;
        self.located.borrow_mut().insert(request.token.clone(), located.clone());
        located
    }

    /// A topic's changes bear their writer's, however often they are read.
    fn keeps_timestamps(&self) -> bool {
        self.feed.settings.source.kafka().is_some()
    }

    fn move_to(&self, request: &RequestSettings, located: Located, checkpoint: &mut Checkpoint) {
        let (old, clock) = (checkpoint.position.boundary.clone(), clock_at(&located, checkpoint));
        let clock = if self.keeps_timestamps() { old.clock } else { clock };
        // The ranges that are left of a table leave out rows that were to come by the stream, and DDL may have
        // changed their order.
        let mut copy = old.copy.clone();
        std::sync::Arc::make_mut(&mut copy).begun.clear();
        let boundary = Boundary { clock, copy, ..located.position.boundary };
        checkpoint.position = Position { boundary, partial: located.position.partial };
        // A table that was renamed or dropped in between would count as never sent, and its changes as part of a copy.
        // The catalog is the slowest worker's, so a table's owner may have done that though the catalog has the name.
        if self.feed.settings.source.mode() != SourceMode::Follow {
            let is_gone = |name: &TableName| {
                !old.catalog.tables.contains_key(name) || !(old.floors.is_empty() || old.copy.tables.contains_key(name))
            };
            resnapshot::mark(self.feed, is_gone, checkpoint);
        }
        checkpoint.finished = None;
        checkpoint.skipped.clear();
        // The position is chosen on purpose, so `source.start-from` has no more say.
        checkpoint.requests.extend(self.feed.first_requests());
        self.feed.identity().hold(checkpoint);
        let why = format!("the request {} has moved the position", request.token);
        refuse(&mut checkpoint.handled, self.before(request), &why);
    }
}

pub fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

fn renew_id(checkpoint: &mut Checkpoint) {
    checkpoint.replaces.push(std::mem::replace(&mut checkpoint.id, new_id()));
    checkpoint.replaces.drain(..checkpoint.replaces.len().saturating_sub(IDS_KEPT));
}

/// A clock for the new place that is past every timestamp sent so far, and else as near to the log's own as can be.
fn clock_at(to: &Located, checkpoint: &Checkpoint) -> Clock {
    let (reached, is_inside) = furthest(&checkpoint.position);
    // What was sent beyond the stored boundary has timestamps that the checkpoint does not know.
    let may_have_sent_later = !checkpoint.at_rest || (is_inside && is_back(checkpoint, to));
    let floor = if may_have_sent_later { to.now_millis } else { to.position.boundary.clock.commit_ts.millis() };
    let mut clock = reached.not_before(floor);
    if is_inside {
        clock.tick(None, 0);
    }
    clock
}

fn is_back(checkpoint: &Checkpoint, to: &Located) -> bool {
    to.position.boundary.clock.commit_ts <= furthest(&checkpoint.position).0.commit_ts
}

/// The highest clock that any worker has stored, and whether one was inside a transaction.
fn furthest(Position { boundary, partial }: &Position) -> (Clock, bool) {
    let clock = boundary.floors.iter().map(|floor| floor.clock).max_by_key(|clock| clock.commit_ts);
    let is_inside = partial.is_some() || boundary.floors.iter().any(|floor| floor.partial.is_some());
    (clock.filter(|clock| clock.commit_ts > boundary.clock.commit_ts).unwrap_or(boundary.clock), is_inside)
}

fn whereabouts(position: &Position) -> String {
    let time = jiff::Timestamp::from_millisecond(position.boundary.time_millis.cast_signed()).unwrap_or_default();
    describe(&position.to_string(), time)
}

fn gap(cause: &Fault, from: &str, to: &Located) -> String {
    format!("accepted a gap after {}, from {from} to {}", cause.reason, whereabouts(&to.position))
}
