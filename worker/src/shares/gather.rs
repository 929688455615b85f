//! Makes one checkpoint of those of a generation's workers.

use changefeed_model::{Checkpoint, Clock, Destination, Fault, Part, Reason, Result, Seat, Share, Stage, goal_of};

use super::slot::for_all;
use crate::feed::Feed;
use crate::ownership;
use crate::requests::{Found, Loss};

/// The feed's checkpoint, as a single worker would go on from it. `head` is slot 0's. It changes nothing.
pub async fn whole_checkpoint(feed: &Feed, destination: &dyn Destination, head: Checkpoint) -> Result<Checkpoint> {
    match survey(feed, destination, head.clone()).await? {
        Found::Loss(loss) => Err(loss.fault),
        found => Ok(found.checkpoint().cloned().unwrap_or(head)),
    }
}

/// What the slots hold as a whole, while their workers may be running. It changes nothing.
pub async fn survey(feed: &Feed, destination: &dyn Destination, head: Checkpoint) -> Result<Found> {
    if head.seat.share.is_whole() {
        return Ok(Some(head).into());
    }
    let identity = feed.identity();
    let read = async |index| Ok(ownership::read(&*destination.slot(index), &identity).await?.0.checkpoint);
    let others = for_all((1..parts_of(&head)).map(read)).await?;
    join(feed, &head, &others, &destination.checkpoint_location())
}

/// How many slots hold a part of the feed's position. A seed holds all of it.
pub(super) fn parts_of(head: &Checkpoint) -> u32 {
    if head.seat.stage == Stage::Seeding { 1 } else { head.seat.share.layout.workers }
}

/// `others` are the checkpoints of slots 1 to `parts_of(head)`. The result is that of a single worker.
pub(super) fn join(feed: &Feed, head: &Checkpoint, others: &[Option<Checkpoint>], location: &str) -> Result<Found> {
    let seat = Seat { generation: head.seat.generation, ..Seat::default() };
    let mut whole = Checkpoint { seat, ..head.clone() };
    if head.seat.stage == Stage::Seeding {
        return Ok(Some(whole).into());
    }
    let mut all = vec![head];
    for (index, found) in (1..).zip(others) {
        match found.as_ref().filter(|found| belongs(found, index, head)) {
            Some(found) => all.push(found),
            None => return Ok(Found::Loss(loss(index, found.as_ref(), head, location))),
        }
    }
    let part = |of: &&Checkpoint| Part { share: of.seat.share.clone(), position: of.position.clone() };
    whole.position = match feed.join(&Vec::from_iter(all.iter().map(part))) {
        // There is no position that a request could be applied to, so only a reset helps.
        Err(fault) if fault.reason == Reason::ErrSourceChanged => {
            return Ok(Found::Loss(Loss { id: head.id.clone(), fault }));
        }
        joined => joined?,
    };
    for other in &all[1..] {
        whole.handled.merge(&other.handled);
        whole.skipped.extend(Vec::from_iter(other.skipped.iter().filter(|it| !whole.skipped.contains(it)).cloned()));
        whole.finished.take_if(|digest| other.finished.as_ref() != Some(digest));
        whole.at_rest &= other.at_rest;
    }
    let clock = &mut whole.position.boundary.clock;
    *clock = last_watermark(&all).filter(|sent| sent.commit_ts > clock.commit_ts).unwrap_or(*clock);
    Ok(Some(whole).into())
}

/// The highest that a finishing worker may have sent. It passes those that had finished too, so whatever they have to
/// send after all must be stamped above it. One that still waits for another has sent none, and must not count: the
/// other's changes would be stamped later than they are, perhaps beyond `target-ts`.
pub(super) fn last_watermark(all: &[&Checkpoint]) -> Option<Clock> {
    let sent_by = |sender: &&Checkpoint| {
        let (goal, clock) = (goal_of(sender.finished.as_deref()?), sender.position.boundary.clock);
        let lets_it = |other: &&Checkpoint| {
            other.finished.as_deref().map(goal_of) == Some(goal)
                || other.position.boundary.clock.commit_ts >= clock.commit_ts
        };
        all.iter().all(lets_it).then_some(clock)
    };
    all.iter().filter_map(sent_by).max_by_key(|clock| clock.commit_ts)
}

/// Whether it is that worker's in the generation of `head`.
pub(super) fn belongs(found: &Checkpoint, index: u32, head: &Checkpoint) -> bool {
    let share = Share { index, layout: head.seat.share.layout.clone() };
    found.id == head.id && found.seat.generation == head.seat.generation && found.seat.share == share
}

/// Nobody knows how far that worker came, so the feed's checkpoint is lost as a whole.
pub(super) fn loss(index: u32, found: Option<&Checkpoint>, head: &Checkpoint, location: &str) -> Loss {
    let holds = found.map_or("none that can be used".to_owned(), |found| {
        format!("checkpoint {} in generation {}", found.id, found.seat.generation)
    });
    let message = format!(
        "worker {index} ran with checkpoint {} in generation {}, but for it {location} holds {holds}",
        head.id, head.seat.generation
    );
    Loss { id: head.id.clone(), fault: Fault::new(Reason::ErrCheckpointLost, message) }
}
