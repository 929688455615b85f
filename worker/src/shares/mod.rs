//! Spreads a feed over several workers, each of which has a *slot* in the sink for its own checkpoint.
//!
//! The workers of one *generation* start from one seed, and each change has one owner among them. Worker 0 ends a
//! generation and begins the next in a `hand_over`. The others pass a `gate` before they run. While they run, all that
//! they know of each other is their stored checkpoints (`peers`, `company`), so none acts on what could be taken back.

mod company;
mod gate;
mod gather;
mod hand_over;
mod peers;
mod slot;
#[cfg(test)]
mod tests;

use changefeed_crds::settings::{self, Action};
use changefeed_model::{Checkpoint, Fault, Layout, Pin, Reason, Result, Share, ending, goal_of};

pub use self::company::{Company, Role};
pub use self::gate::Gate;
pub use self::gather::{survey, whole_checkpoint};
pub use self::hand_over::{HandOver, id_in_other_slots};
pub use self::peers::Peers;
use crate::feed::Feed;

impl Feed {
    /// The feed as that worker runs it.
    pub fn for_worker(self, index: u32) -> Result<Self> {
        let layout = self.layout();
        if index >= layout.workers {
            let message = format!("there is no worker {index}, since spec.workers is {}", layout.workers);
            return Err(Fault::new(Reason::ErrInvalidSpec, message)
                .with_remedy("Give --worker a number from 0 to one below spec.workers."));
        }
        Ok(self.with_share(Share { index, layout }))
    }

    fn with_share(mut self, share: Share) -> Self {
        self.share = share;
        self
    }

    /// Holds nothing that makes no difference, since any change to it takes a hand-over.
    fn layout(&self) -> Layout {
        let settings::WorkerSettings { count, pins } = &self.settings.workers;
        if *count == 1 {
            return Layout::default();
        }
        Layout {
            workers: *count,
            pins: pins.iter().map(|pin| Pin { tables: pin.rules.clone(), worker: pin.worker }).collect(),
            is_case_sensitive: pins.iter().any(|pin| pin.matcher.is_case_sensitive),
            partitions: self.settings.source.kafka().and_then(|topic| topic.partitions.clone()).unwrap_or_default(),
        }
    }

    /// The token of a request that only a hand-over can handle, if one waits. A skip is each worker's own.
    fn request_for_all(&self, stored: &Checkpoint) -> Option<&str> {
        let mut waiting = stored.handled.waiting(&self.settings.requests).into_iter();
        waiting.find(|request| !matches!(request.action, Action::Skip { .. })).map(|request| request.token.as_str())
    }

    /// Whether a checkpoint's `finished` is of other settings, so that its worker has more to do.
    fn reopens(&self, finished: Option<&str>) -> bool {
        finished.is_some_and(|finished| goal_of(finished) != self.goal().digest)
    }

    /// What a run that starts from this checkpoint keeps of its `finished`. The others may have relied on it.
    pub fn still_ending(&self, stored: &Checkpoint) -> Option<String> {
        stored.finished.clone().filter(|finished| *finished == ending(&self.goal().digest))
    }
}
