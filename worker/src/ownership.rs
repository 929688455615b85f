//! Decides whether this process may run the feed, and from which checkpoint.
//!
//! A feed that has run before never starts again from now by itself. Once a checkpoint's id is known,
//! from the operator or from this process's own memory, a sink without it stalls the feed, and nothing
//! is claimed or created there. The same goes for a checkpoint of another feed, or of another source: a claim
//! unseats whoever runs, so it comes after every check. Only a request can get a feed past these.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Duration;

use changefeed_model::{Checkpoint, Damaged, Destination, Fault, Identity, Reason, Result, Rival, Stored, unix_millis};
use tokio::time::{Instant, sleep};

use crate::observe::Status;
use crate::requests::{Found, Loss, Requests};
use crate::shares::Gate;

/// An owner stores a checkpoint every few seconds, even when idle or blocked.
const SILENCE_BEFORE_TAKEOVER: Duration = Duration::from_secs(30);
/// A worker that stands by reads the checkpoint this often, since its successor may turn out to be another feed's.
const STANDBY_REREAD: Duration = Duration::from_secs(10);
/// More than two of those checkpoints.
const SIGN_OF_LIFE_WITHIN: Duration = Duration::from_secs(12);
/// The pod of a resource that was deleted is killed after 30 s. One that goes on is another feed's.
const GRACE_FOR_NAMESAKE: Duration = Duration::from_secs(40);
/// One ends any transaction of this feed, though its marker may be a moment late.
pub const MOST_DECISIONS: u32 = 3;
const BELOW_EVERY_EPOCH: u64 = 0;
const STANDBY_POLL: Duration = Duration::from_secs(1);
/// A pod's replacement can be up before the pod has drained. A claim then would void its last checkpoint.
pub const GRACE_FOR_PREDECESSOR: Duration = Duration::from_secs(3);
const GRACE_POLL: Duration = Duration::from_millis(50);

/// Which checkpoint the sink must hold.
pub struct Expectation {
    pub identity: Identity,
    pub id: Option<String>,
    /// Read at each start of the pipeline, because the operator writes it while the worker runs.
    pub file: Option<PathBuf>,
}

pub struct Ownership {
    expectation: Expectation,
    epoch: Option<u64>,
    /// For a worker other than worker 0: the checkpoint id and the generation that `epoch` was claimed in.
    generation: Option<(String, u64)>,
    /// The activity that this worker last saw while standing by, and since when.
    silence: Option<(u64, Instant)>,
}

impl Ownership {
    pub fn new(expectation: Expectation) -> Self {
        Self { expectation, epoch: None, generation: None, silence: None }
    }

    /// From now on, only this checkpoint will do.
    pub fn expect(&mut self, id: &str) {
        self.expectation.id = Some(id.to_owned());
    }

    pub fn expects_none(&self) -> Result<bool> {
        Ok(self.expected()?.next().is_none())
    }

    /// Returns this worker's epoch, which is the highest, and the checkpoint to go on from.
    /// A process claims at its start, after a short wait for a predecessor that is not at rest.
    /// Once superseded, it claims again only after a long silence. It never claims what `requests` do not vet,
    /// and a worker that has a `gate` passes it before its claim and again after it.
    pub async fn acquire(
        &mut self,
        destination: &dyn Destination,
        status: &Status,
        requests: &Requests<'_>,
        gate: Option<&Gate<'_>>,
    ) -> Result<(u64, Found)> {
        let (identity, location) = (self.expectation.identity.clone(), destination.checkpoint_location());
        let (mut first_seen_in_use, mut decisions) = (None, 0);
        loop {
            let (stored, damage) = match gate {
                Some(gate) => (self.read_behind(gate, destination, requests).await?, None),
                None => read(destination, &identity).await?,
            };
            if let Err(taken) = identity.check(&stored, &location) {
                return Err(self.withdraw(destination, &stored.rivals, taken).await);
            }
            let Stored { owner, checkpoint, is_undecided, rivals } = stored;
            // The feed's first checkpoint may be the one that is undecided, but not in a topic without a claim.
            let loss = match damage {
                Some(damage) => Some(Loss { id: self.expected()?.next().unwrap_or(damage.id), ..damage }),
                None if checkpoint.is_none() && is_undecided && owner.is_some() => None,
                None => self.loss(&location, checkpoint.as_ref())?,
            };
            match (&loss, gate) {
                (Some(loss), Some(_)) => return Err(requests.offer_reset_of(loss)),
                (Some(loss), None) => requests.admit(loss)?,
                (None, _) => {}
            }
            checkpoint.iter().filter(|_| loss.is_none()).for_each(|checkpoint| self.follow_reset(checkpoint));
            let own_epoch = self.epoch.filter(|_| self.epoch == owner);
            let namesake = checkpoint.as_ref().and_then(|checkpoint| identity.namesake(checkpoint));
            let found = loss.map_or_else(|| Found::from(checkpoint.clone()), Found::Loss);
            // The operator holds a feed to the first id that it reports.
            if let Some(checkpoint) = found.checkpoint().filter(|_| own_epoch.is_some() || namesake.is_none()) {
                status.found(checkpoint);
            }
            match own_epoch {
                Some(_) if is_undecided && decisions == MOST_DECISIONS => return Err(undecidable(&location)),
                Some(_) if is_undecided => {
                    decisions += 1;
                    destination.decide().await?;
                    continue;
                }
                Some(epoch) => return Ok((epoch, found)),
                None => {}
            }

            let is_in_use = checkpoint.as_ref().is_some_and(|checkpoint| !checkpoint.at_rest);
            let in_use_since = *first_seen_in_use.get_or_insert_with(Instant::now);
            let is_awaited = match (self.epoch.zip(owner), namesake) {
                (_, Some(holder)) if is_in_use => {
                    if in_use_since.elapsed() > GRACE_FOR_NAMESAKE {
                        let taken = identity.turned_away_by(holder, &location);
                        return Err(self.withdraw(destination, &rivals, taken).await);
                    }
                    let message = format!("another resource named {} (uid {holder}) holds {location}", identity.feed);
                    status.fail(&Fault::new(Reason::Superseded, message).with_remedy(
                        "Wait if the feed was just created again. Otherwise give it its own sink.checkpoint-topic or \
                         sink.checkpoint-database, or in a store its own prefix.",
                    ));
                    shows_life(destination).await?
                }
                (Some((ours, owner)), _) if ours < owner => !self.stand_by(destination, status, owner).await?,
                _ if is_in_use => is_active_before(destination, in_use_since + GRACE_FOR_PREDECESSOR).await?,
                _ => false,
            };
            if is_awaited {
                continue;
            }
            requests.vet(&found).await.map_err(|fault| with_hint(fault, namesake))?;
            if matches!(found, Found::Nothing) {
                destination.check_vacant().await?;
            }
            let epoch = destination.claim().await?;
            tracing::info!(epoch, from_resource = namesake, "claimed the feed");
            (self.epoch, self.silence) = (Some(epoch), None);
        }
    }

    /// Reads the slot of a worker other than worker 0, once it holds a checkpoint that this one may go on from.
    async fn read_behind(
        &mut self,
        gate: &Gate<'_>,
        destination: &dyn Destination,
        requests: &Requests<'_>,
    ) -> Result<Stored> {
        loop {
            let head = gate.wait().await?;
            let (stored, _) = read(destination, &self.expectation.identity).await?;
            let admitted = gate.admits(&head, stored.checkpoint.as_ref()).await;
            if admitted.map_err(|loss| requests.offer_reset_of(&loss))? {
                self.enter((head.id, head.seat.generation), &stored);
                return Ok(stored);
            }
        }
    }

    /// Worker 0's claim in a hand-over is no reason to stand by, but that of a successor which has come first is.
    fn enter(&mut self, generation: (String, u64), stored: &Stored) {
        if self.generation.replace(generation.clone()) != Some(generation) {
            let is_free = stored.checkpoint.as_ref().is_some_and(|it| it.at_rest && Some(it.epoch) == stored.owner);
            self.epoch = self.epoch.filter(|own| !is_free && Some(*own) != stored.owner).map(|_| BELOW_EVERY_EPOCH);
        }
    }

    /// Returns whether the owner has been silent for long enough. If not, it is time to read again.
    async fn stand_by(&mut self, destination: &dyn Destination, status: &Status, owner: u64) -> Result<bool> {
        let began = Instant::now();
        loop {
            let activity = destination.activity().await?;
            let unbroken = self.silence.filter(|(seen, _)| *seen == activity);
            let (_, since) = *self.silence.insert(unbroken.unwrap_or((activity, Instant::now())));
            if since.elapsed() >= SILENCE_BEFORE_TAKEOVER {
                return Ok(true);
            }
            status.fail(&Fault::new(Reason::Superseded, format!("another worker has claimed epoch {owner}")));
            if since > began && began.elapsed() >= STANDBY_REREAD {
                return Ok(false);
            }
            sleep(STANDBY_POLL).await;
        }
    }

    /// Tells the holder of the checkpoint that this feed wanted it.
    async fn withdraw(&self, destination: &dyn Destination, rivals: &[Rival], taken: Fault) -> Fault {
        let note = Rival { identity: self.expectation.identity.clone(), time_millis: unix_millis() };
        let is_fresh = |known: &Rival| {
            known.identity == note.identity && note.time_millis.abs_diff(known.time_millis) < Rival::RENEWAL_MILLIS
        };
        if !rivals.iter().any(is_fresh)
            && let Err(error) = destination.announce(&note).await
        {
            tracing::debug!(%error, "the checkpoint's holder was not told of this feed");
        }
        taken
    }

    /// Another worker's reset voids this one's epoch, since a topic that was made again gives out the same ones.
    fn follow_reset(&mut self, found: &Checkpoint) {
        if self.expectation.id.as_ref().is_some_and(|id| found.replaces.contains(id)) {
            self.expect(&found.id);
            self.epoch = self.epoch.map(|_| BELOW_EVERY_EPOCH);
        }
    }

    /// The operator may not have heard of the last reset yet, so a checkpoint also stands for those that it replaces.
    fn loss(&self, location: &str, found: Option<&Checkpoint>) -> Result<Option<Loss>> {
        let is_found = |id: &String| found.is_some_and(|found| found.id == *id || found.replaces.contains(id));
        Ok(self.expected()?.find(|id| !is_found(id)).map(|id| {
            let holds = found.map_or("none".to_owned(), |found| format!("checkpoint {}", found.id));
            let message = format!("the feed ran with checkpoint {id}, but {location} holds {holds}");
            Loss { id, fault: Fault::new(Reason::ErrCheckpointLost, message) }
        }))
    }

    /// This process's memory comes first, since the file may still name what a reset has given up.
    fn expected(&self) -> Result<impl Iterator<Item = String> + use<>> {
        Ok([self.expectation.id.clone(), self.expected_by_file()?].into_iter().flatten())
    }

    fn expected_by_file(&self) -> Result<Option<String>> {
        let Some(path) = &self.expectation.file else { return Ok(None) };
        match std::fs::read_to_string(path) {
            Ok(text) => Ok(Some(text.trim().to_owned()).filter(|id| !id.is_empty())),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(Fault::new(Reason::ErrInvalidSpec, format!("cannot read {}: {error}", path.display()))
                .with_remedy("Correct --expect-checkpoint-file.")),
        }
    }
}

/// Damage that a new checkpoint would put an end to is no error, and comes beside the rest of what is stored.
pub async fn read(destination: &dyn Destination, identity: &Identity) -> Result<(Stored, Option<Loss>)> {
    match destination.read().await {
        Err(fault) if matches!(fault.reason, Reason::ErrCheckpointUnreadable | Reason::ErrCheckpointLost) => {
            match destination.read_damaged(&identity.feed).await {
                Ok(Some(Damaged { name, rest })) => Ok((rest, Some(Loss { id: name, fault }))),
                _ => Err(fault),
            }
        }
        other => Ok((other?, None)),
    }
}

pub fn undecidable(location: &str) -> Fault {
    Fault::new(Reason::ErrSinkUnavailable, format!("{location} has an open transaction that this feed cannot end"))
        .with_remedy("If it stays, find it with kafka-transactions.sh find-hanging, and abort it.")
}

/// Whether a worker is running the feed.
pub async fn shows_life(destination: &dyn Destination) -> Result<bool> {
    is_active_before(destination, Instant::now() + SIGN_OF_LIFE_WITHIN).await
}

/// A record that came just before the call is missed, which costs only time.
async fn is_active_before(destination: &dyn Destination, until: Instant) -> Result<bool> {
    let seen = destination.activity().await?;
    while Instant::now() < until {
        if destination.activity().await? != seen {
            return Ok(true);
        }
        sleep(GRACE_POLL).await;
    }
    Ok(false)
}

/// The remedy for another source is a rewind or a reset, which would move a checkpoint that may be needed elsewhere.
fn with_hint(fault: Fault, namesake: Option<&str>) -> Fault {
    let Some(holder) = namesake.filter(|_| fault.reason == Reason::ErrSourceChanged) else { return fault };
    let remedy = format!(
        "Another resource of this name (uid {holder}) stored the checkpoint. If it still exists, give this feed its \
         own sink.checkpoint-topic or sink.checkpoint-database, or in a store its own prefix. Otherwise: {}",
        fault.remedy()
    );
    fault.with_remedy(remedy)
}
