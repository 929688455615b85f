//! When a worker other than worker 0 may claim its slot and run. See `hand_over` for why that is safe.

use std::time::Duration;

use changefeed_model::{Checkpoint, Destination, Fault, Reason, Result, Stage};
use tokio::time::sleep;

use super::gather;
use crate::feed::Feed;
use crate::observe::Status;
use crate::requests::Loss;

const FIRST_POLL: Duration = Duration::from_millis(100);
const LONGEST_POLL: Duration = Duration::from_secs(1);

pub struct Gate<'a> {
    feed: &'a Feed,
    status: &'a Status,
    /// Slot 0, which this worker only reads.
    head: Box<dyn Destination>,
}

impl<'a> Gate<'a> {
    /// `None` for worker 0.
    pub fn new(feed: &'a Feed, destination: &dyn Destination, status: &'a Status) -> Option<Self> {
        (feed.share.index > 0).then(|| Self { feed, status, head: destination.slot(0) })
    }

    /// Waits until slot 0 lets this worker run, and returns its checkpoint. Read the own slot afterwards.
    pub async fn wait(&self) -> Result<Checkpoint> {
        let mut poll = FIRST_POLL;
        loop {
            let stored = self.head.read().await?;
            self.feed.identity().check(&stored, &self.head.checkpoint_location())?;
            match stored.checkpoint.map(|head| (self.lack(&head), head)) {
                Some((None, head)) => return Ok(head),
                Some((Some(lack), _)) => self.say(&lack),
                None => self.say("store its checkpoint"),
            }
            sleep(poll).await;
            poll = LONGEST_POLL.min(poll + poll / 4);
        }
    }

    /// Whether the worker may go on from `own`, which was read after `head`. If not, it is time to wait again.
    pub async fn admits(&self, head: &Checkpoint, own: Option<&Checkpoint>) -> Result<bool, Box<Loss>> {
        let index = self.feed.share.index;
        let is_newer = |own: &Checkpoint| match own.id == head.id {
            true => own.seat.generation > head.seat.generation,
            false => own.replaces.contains(&head.id),
        };
        match own {
            Some(own) if is_newer(own) => self.say("end its hand-over"),
            Some(own) if !gather::belongs(own, index, head) => return Err(self.loss(head, Some(own))),
            Some(own) if self.feed.reopens(own.finished.as_deref()) => self.say("have the finished feed go on"),
            Some(_) => {
                self.status.has_handed_over();
                return Ok(true);
            }
            None => return Err(self.loss(head, None)),
        }
        sleep(LONGEST_POLL).await;
        Ok(false)
    }

    /// What worker 0 has yet to do.
    fn lack(&self, head: &Checkpoint) -> Option<String> {
        let (identity, layout, stored) = (self.feed.identity(), &self.feed.share.layout, &head.seat.share.layout);
        // Two resources of one name must not each get some of the slots.
        if identity.uid.is_some() && identity.namesake(head).is_some() && !self.feed.has_finished(head) {
            Some("take the checkpoint over from another resource of this name".to_owned())
        } else if head.seat.stage != Stage::Running {
            Some("end its hand-over".to_owned())
        } else if stored.workers != layout.workers {
            Some(format!("go from {} to {} workers", stored.workers, layout.workers))
        } else if stored != layout {
            Some("deal the feed by this worker's spec.worker-pins or source.partitions".to_owned())
        } else {
            self.feed.request_for_all(head).map(|token| format!("handle the request {token}"))
        }
    }

    fn say(&self, lack: &str) {
        self.status.fail(&Fault::new(Reason::HandingOver, format!("waiting for worker 0 to {lack}")));
    }

    fn loss(&self, head: &Checkpoint, own: Option<&Checkpoint>) -> Box<Loss> {
        Box::new(gather::loss(self.feed.share.index, own, head, &self.head.checkpoint_location()))
    }
}
