//! Worker 0 ends one generation and begins the next: at a first start, for another layout, and for a request.
//!
//! 1. It stores slot 0 as `Closing`.
//! 2. It claims every other slot, old or new, and reads the old ones.
//! 3. It stores the seed in slot 0, as `Seeding`: the lowest old position, with a floor for each.
//! 4. It stores the seed in the other slots.
//! 5. It stores slot 0 as `Running`.
//!
//! Why the seed knows all that was stored: another worker claims its slot, then reads slot 0, and runs only if that is
//! `Running`. If its claim came before the one of step 2, that one fences it. If it came later, it sees step 1.
//!
//! Why a crash does no harm: before step 3 the old checkpoints stand, and after it the seed holds all that they did,
//! with nothing run from it. So a successor begins again from whichever it finds, for whatever layout it is given.
//!
//! Why a stale worker 0 moves no slot back: step 3 succeeds only if no successor has claimed slot 0. So the claims of
//! step 2 are older than any successor's, which fence step 4.

use std::time::Duration;

use changefeed_crds::reason::Retry;
use changefeed_crds::resource::MAX_WORKERS;
use changefeed_model::tripwire::{self, Step};
use changefeed_model::{Checkpoint, Destination, Record, Result, Seat, Share, Stage};
use tokio::time::{Instant, sleep};

use super::slot::{Slot, for_all};
use super::{gather, peers};
use crate::feed::Feed;
use crate::observe::Status;
use crate::ownership::{self, GRACE_FOR_PREDECESSOR, Ownership};
use crate::requests::{Found, Requests};

const REST_POLL: Duration = Duration::from_millis(100);

/// For worker 0, which holds `epoch` in its slot.
pub struct HandOver<'a, 'r> {
    pub feed: &'a Feed,
    pub destination: &'a dyn Destination,
    pub epoch: u64,
    pub requests: &'a Requests<'r>,
    pub status: &'a Status,
}

impl HandOver<'_, '_> {
    /// `found` is what slot 0 holds.
    pub async fn is_due(&self, found: &Found) -> Result<bool> {
        let (feed, layout) = (self.feed, &self.feed.share.layout);
        let head = match found {
            Found::Nothing => return Ok(layout.workers > 1),
            Found::Loss(_) => return Ok(layout.workers > 1 || self.slots_ever_claimed().await? > 1),
            Found::Checkpoint(head) => head,
        };
        if head.seat.stage != Stage::Running || head.seat.share.layout != *layout {
            return Ok(true);
        }
        if layout.workers == 1 {
            return Ok(false);
        }
        if feed.request_for_all(head).is_some() || feed.reopens(head.finished.as_deref()) {
            return Ok(true);
        }
        let records = self.destination.slot(0).records(layout.workers).await?;
        Ok(of_generation(&records, head).any(|record| feed.reopens(record.finished())))
    }

    pub async fn run(&self, found: Found, ownership: &mut Ownership) -> Result<()> {
        let (identity, layout) = (self.feed.identity(), &self.feed.share.layout);
        let own = Slot { index: 0, destination: self.destination, epoch: self.epoch };
        let (old_workers, generation) = match &found {
            Found::Nothing => (1, 1),
            Found::Loss(_) => (self.slots_ever_claimed().await?, 1),
            Found::Checkpoint(head) => (head.seat.share.layout.workers, head.seat.generation + 1),
        };
        if let Some(head) = found.checkpoint().filter(|head| gather::parts_of(head) > 1) {
            self.close(&own, head).await?;
            // A commit shows a moment after it is made. And a stale worker's claims would unseat all the others.
            own.confirm(&identity).await?;
        }
        self.status.hands_over(format!("dealing the shares for spec.workers: {}", layout.workers));

        let places = Vec::from_iter((1..old_workers.max(layout.workers)).map(|index| self.destination.slot(index)));
        let others = for_all((1..).zip(&places).map(|(index, place)| Slot::claim(index, &**place, &identity))).await?;
        let (found, state) = self.gather(found, &own, &others[..old_workers as usize - 1]).await?;
        tripwire::pass(Step::SlotsClaimed);
        let seed = self.seed(&found, state.clone()).await?;
        let in_slot = |index, stage| {
            let seat = Seat { share: Share { index, layout: layout.clone() }, generation, stage };
            Checkpoint { seat, ..seed.clone() }
        };

        let mut sink = own.open(&identity, &state).await?;
        own.store(&mut *sink, in_slot(0, Stage::Seeding)).await?;
        ownership.expect(&seed.id);
        self.status.stored(&Checkpoint { epoch: self.epoch, ..seed.clone() });
        self.requests.log_handled(&found, &seed);
        tripwire::pass(Step::HandoverStored);

        for_all(others[..layout.workers as usize - 1].iter().map(async |slot| {
            slot.store(&mut *slot.open(&identity, &state).await?, in_slot(slot.index, Stage::Running)).await?;
            // Or its worker might find the checkpoint before it, and take its own for lost.
            slot.confirm(&identity).await?;
            tripwire::pass(Step::SlotSeeded);
            Ok(())
        }))
        .await?;
        own.store(&mut *sink, in_slot(0, Stage::Running)).await?;
        tripwire::pass(Step::HandoverDone);
        tracing::info!(generation, from = old_workers, to = layout.workers, position = %seed.position, "handed over");
        self.status.has_handed_over();
        Ok(())
    }

    /// Tells the workers of `head`'s generation to stop, unless the feed could not go on from where they are.
    async fn close(&self, own: &Slot<'_>, head: &Checkpoint) -> Result<()> {
        self.requests.vet(&gather::survey(self.feed, self.destination, head.clone()).await?).await?;
        let (identity, workers) = (self.feed.identity(), head.seat.share.layout.workers);
        self.status.hands_over(format!("gathering the checkpoints of {workers} workers"));
        let mut closing = Checkpoint { seat: Seat { stage: Stage::Closing, ..head.seat.clone() }, ..head.clone() };
        identity.hold(&mut closing);
        own.store(&mut *own.open(&identity, &head.sink).await?, closing).await?;
        tripwire::pass(Step::HandoverBegun);

        // A claim would void the last checkpoint of one that is still draining. This wait only spares repeats.
        let until = Instant::now() + peers::period(workers) + GRACE_FOR_PREDECESSOR;
        let watched = self.destination.slot(0);
        while Instant::now() < until
            && let Ok(records) = watched.records(workers).await
            && !of_generation(records.get(1..).unwrap_or_default(), head).all(Record::is_at_rest)
        {
            sleep(REST_POLL).await;
        }
        self.requests.forget_places();
        Ok(())
    }

    /// Returns what the slots hold as a whole, and the sink's state for their successors.
    async fn gather(&self, found: Found, own: &Slot<'_>, old: &[Slot<'_>]) -> Result<(Found, serde_json::Value)> {
        let identity = self.feed.identity();
        // Also those whose checkpoints do not count, since a transaction that stays open holds up consumers.
        let given_up = for_all([own].into_iter().chain(old).map(|slot| slot.give_up(&identity))).await?;
        let Found::Checkpoint(head) = found else { return Ok((found, serde_json::Value::Null)) };
        let (stored, states): (Vec<_>, Vec<_>) = given_up.into_iter().take(gather::parts_of(&head) as usize).unzip();
        let whole = gather::join(self.feed, &head, &stored[1..], &self.destination.checkpoint_location())?;
        Ok((whole, self.destination.seed_state(&states)?))
    }

    /// What every worker starts from, with the requests handled.
    async fn seed(&self, found: &Found, sink: serde_json::Value) -> Result<Checkpoint> {
        let mut seed = match self.requests.handle(found).await?.or_else(|| found.checkpoint().cloned()) {
            Some(seed) => seed,
            None => {
                self.requests.check_source().await?;
                let opened = self.feed.clone().with_share(Share::default()).open_source(None).await?;
                opened.check()?;
                self.requests.first_checkpoint(&*opened.source)
            }
        };
        self.feed.identity().hold(&mut seed);
        seed.finished.take_if(|digest| self.feed.reopens(Some(digest)));
        Ok(Checkpoint { sink, at_rest: true, ..seed })
    }

    /// Without slot 0, nothing else tells how many workers may still be running.
    async fn slots_ever_claimed(&self) -> Result<u32> {
        let identity = self.feed.identity();
        for index in 1..MAX_WORKERS {
            match ownership::read(&*self.destination.slot(index), &identity).await {
                Ok((stored, _)) if stored.owner.is_some() => {}
                Err(fault) if fault.reason.retry() == Retry::Automatic => return Err(fault),
                // No worker runs from what cannot be read.
                _ => return Ok(index),
            }
        }
        Ok(MAX_WORKERS)
    }
}

/// Slot 0 is the first to get a checkpoint. So one in another slot shows that the feed has run, and with which id.
pub async fn id_in_other_slots(feed: &Feed, destination: &dyn Destination) -> Option<String> {
    if feed.share.is_whole() {
        return None;
    }
    // What keeps this from working shows again when slot 0 is read.
    let records = destination.slot(0).records(feed.share.layout.workers).await.ok()?;
    let [None, others @ ..] = &records[..] else { return None };
    others.iter().flatten().next().map(|record| record.id().to_owned())
}

fn of_generation<'a>(records: &'a [Option<Record>], head: &Checkpoint) -> impl Iterator<Item = &'a Record> {
    records.iter().flatten().filter(|it| it.is_of(&head.id, head.seat.generation))
}
