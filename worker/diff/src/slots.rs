//! The checkpoints of a feed's workers, taken as one.

use changefeed_model::{Checkpoint, Destination, Fault, Part, Reason, Result, Stage};
use changefeed_source_mysql::join;

/// At the lowest of their positions, so the target holds every change before it. Its epoch changes with any of theirs.
pub(crate) async fn lowest_checkpoint(destination: &dyn Destination) -> Result<Option<Checkpoint>> {
    let mut found = destination.read().await?.checkpoint;
    loop {
        // A seed stands for all workers.
        let Some(head) = found.take_if(|head| !head.seat.share.is_whole() && head.seat.stage != Stage::Seeding) else {
            return Ok(found);
        };
        let is_peer = |other: &Checkpoint| other.id == head.id && other.seat.generation == head.seat.generation;
        let (workers, mut all) = (head.seat.share.layout.workers, vec![head.clone()]);
        for index in 1..workers {
            all.extend(destination.slot(index).read().await?.checkpoint.filter(is_peer));
        }
        if all.len() == workers as usize {
            let epoch = all.iter().map(|one| one.epoch).fold(0, u64::wrapping_add);
            let part = |one: Checkpoint| Part { share: one.seat.share, position: one.position };
            let position = join(&Vec::from_iter(all.into_iter().map(part)))?;
            return Ok(Some(Checkpoint { epoch, position, ..head }));
        }
        // A hand-over changes slot 0 before any other.
        found = destination.read().await?.checkpoint;
        if found.as_ref().is_some_and(is_peer) {
            let message =
                format!("{} lacks the checkpoint of one of {workers} workers", destination.checkpoint_location());
            return Err(Fault::new(Reason::ErrCheckpointLost, message)
                .with_remedy("See the feed's status. To compare without it while nothing writes, pass --wait 0."));
        }
    }
}
