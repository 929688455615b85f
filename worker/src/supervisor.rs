//! Starts the pipeline, and starts it again after any error. It never gives up: an error that needs a
//! person is tried again too, so that the remedy alone is enough.

use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::time::Instant;

use changefeed_filter::UnmatchedRules;
use changefeed_model::{Checkpoint, Destination, Fault, Findings, Position, Reason, Result, Sink};
use futures::FutureExt;
use tokio_util::sync::CancellationToken;

use crate::backoff::{Backoff, Try};
use crate::feed::Feed;
use crate::observe::Status;
use crate::ownership::Ownership;
use crate::pipeline::{Carried, Ended, Failure, Goal, Outcome, Pipeline, Skips, Stages};
use crate::requests::{Found, Requests, check_copy};
use crate::shares::{Gate, HandOver, Peers, id_in_other_slots};
use crate::transformed::Opened;

pub struct Supervisor {
    feed: Feed,
    destination: Box<dyn Destination>,
    ownership: Ownership,
    /// See `--last-status-file`.
    last_status: Option<PathBuf>,
    status: Status,
    stop: CancellationToken,
    carried: Carried,
}

impl Supervisor {
    pub fn new(
        feed: Feed,
        ownership: Ownership,
        last_status: Option<PathBuf>,
        status: Status,
        stop: CancellationToken,
    ) -> Self {
        Self {
            destination: feed.destination().slot(feed.share.index),
            feed,
            ownership,
            last_status,
            status,
            stop,
            carried: Carried::default(),
        }
    }

    /// Returns once stopped or finished: with an error if the last checkpoint could not be stored.
    pub async fn run(mut self) -> Result<Outcome> {
        let mut backoff = Backoff::new();
        loop {
            let began = Instant::now();
            let attempt = AssertUnwindSafe(self.attempt()).catch_unwind().await;
            let Failure { fault, lacks_checkpoint } = match attempt {
                Ok(Ok(Ended::ForGood(outcome))) => return Ok(outcome),
                Ok(Ok(Ended::ToStartAgain)) => continue,
                Ok(Err(failure)) => failure,
                Err(_) => Failure::without_checkpoint(Fault::new(Reason::ErrInternal, "the pipeline panicked")),
            };
            if self.stop.is_cancelled() {
                return if lacks_checkpoint { Err(fault) } else { Ok(Outcome::Stopped) };
            }
            self.status.fail(&fault);
            let rest = backoff.rest_after(Try {
                fault,
                took: began.elapsed(),
                progressed: self.status.take_progress(),
                was_copying: self.status.is_copying(),
                rolled_back_bytes: std::mem::take(&mut self.carried.rolled_back_bytes),
            });
            if self.stop.run_until_cancelled(tokio::time::sleep(rest)).await.is_none() {
                return Ok(Outcome::Stopped);
            }
        }
    }

    async fn attempt(&mut self) -> Result<Ended, Failure> {
        let stop = self.stop.clone();
        let Some(started) = stop.run_until_cancelled(self.start()).await else {
            return Ok(Ended::ForGood(Outcome::Stopped));
        };
        let started = started.map_err(Failure::with_checkpoint)?;
        let Some((stages, checkpoint)) = started else { return Ok(Ended::ForGood(Outcome::Finished)) };
        let goal = Goal { trusts_clock: !stages.source.is_replica(), ..self.feed.goal() };
        let skips = Skips::of(&self.feed.settings);
        Pipeline::new(stages, checkpoint, goal, skips, &self.status, &self.stop, &mut self.carried).run().await
    }

    /// Connects both ends, and stores the checkpoint under this worker's epoch. A feed that has finished gives
    /// `None`, and needs its source no more.
    async fn start(&mut self) -> Result<Option<(Stages, Checkpoint)>> {
        let requests = Requests::new(&self.feed, &self.status, self.last_status.as_deref());
        let opened = open_sink(&self.feed, &mut self.ownership, &*self.destination, &self.status, &requests).await;
        if matches!(&opened, Ok((_, _, Some(stored))) if self.feed.has_finished(stored)) {
            return Ok(None);
        }
        // Also when the sink has failed, so that all problems are told at once.
        let Findings { problems, mut warnings } = self.feed.check_source().await;
        let (mut sink, epoch, stored) = match (opened, problems.into_iter().reduce(Fault::and)) {
            (Ok(opened), None) => opened,
            (Err(fault), None) | (Ok(_), Some(fault)) => return Err(fault),
            // The source's own problems say best why its position could not be checked.
            (Err(_), Some(fault)) if requests.has_failed_at_source() => return Err(fault),
            (Err(of_sink), Some(of_source)) => return Err(of_sink.and(of_source)),
        };
        stored.iter().try_for_each(|stored| self.feed.check_handover(stored))?;
        let resume_from = stored.as_ref().map(|stored| stored.position.clone());
        let opened = self.feed.open_source(resume_from).await;
        let opened = opened.map_err(|fault| match &stored {
            Some(stored) => requests.offer_reset(stored, fault),
            None => fault,
        })?;
        opened.check()?;
        let Opened { source, tables, findings, .. } = opened;
        check_copy(&self.feed, &source.start())?;
        warnings.extend(findings.warnings);
        warnings.extend(self.feed.check_definitions(&source.start()));
        self.status.checked(warnings);
        self.status.share(&self.feed.share, self.feed.describe_share(&tables, &source.start()));
        self.status.watch_rules(UnmatchedRules::new(&self.feed.settings));
        if let Some(lack) = self.feed.lack_of_tables(&source.start()) {
            tracing::warn!("{lack}");
        }

        let is_first = stored.is_none();
        let mut checkpoint = match stored {
            Some(stored) => {
                // The source has brought what is left to copy in line with the filter.
                let finished = self.feed.still_ending(&stored);
                let position = Position { boundary: source.start(), ..stored.position };
                Checkpoint { epoch, position, finished, at_rest: false, ..stored }
            }
            None => Checkpoint { epoch, ..requests.first_checkpoint(&*source) },
        };
        self.feed.identity().hold(&mut checkpoint);
        sink.barrier(checkpoint.clone()).await?.await?;
        self.ownership.expect(&checkpoint.id);
        self.status.stored(&checkpoint);
        sink.prepare(&tables, &checkpoint.position).await?;
        // A resumed feed may be about to meet the error that stopped it, so it must first show progress.
        if is_first {
            self.status.streaming();
        }
        let (registry, claims) = (self.feed.registry(), self.feed.claim_store());
        let peers = Peers::watch(&*self.destination, &checkpoint, self.feed.goal().digest, &self.status);
        Ok(Some((Stages { source, encoder: self.feed.encoder(&tables), sink, registry, claims, peers }, checkpoint)))
    }
}

/// Returns the sink with this worker's epoch, and the checkpoint that it holds once the requests are handled.
async fn open_sink(
    feed: &Feed,
    ownership: &mut Ownership,
    destination: &dyn Destination,
    status: &Status,
    requests: &Requests<'_>,
) -> Result<(Box<dyn Sink>, u64, Option<Checkpoint>)> {
    let (epoch, found) = take_slot(feed, ownership, destination, status, requests).await?;
    let changed = requests.handle(&found).await?.map(|changed| Checkpoint { epoch, ..changed });
    let state = found.checkpoint().map(|stored| stored.sink.clone()).unwrap_or_default();
    let mut sink = destination.open(epoch, &state).await?;
    status.sink_opened(sink.status());
    // On its own, since a refusal is final even if the feed then cannot start.
    if let Some(changed) = &changed {
        sink.barrier(changed.clone()).await?.await?;
        ownership.expect(&changed.id);
        status.stored(changed);
        requests.log_handled(&found, changed);
    }
    Ok((sink, epoch, changed.or_else(|| found.checkpoint().cloned())))
}

/// Returns this worker's epoch and what its slot holds, once no hand-over is due.
async fn take_slot(
    feed: &Feed,
    ownership: &mut Ownership,
    destination: &dyn Destination,
    status: &Status,
    requests: &Requests<'_>,
) -> Result<(u64, Found)> {
    let gate = Gate::new(feed, destination, status);
    if gate.is_none()
        && ownership.expects_none()?
        && let Some(id) = id_in_other_slots(feed, destination).await
    {
        ownership.expect(&id);
    }
    loop {
        let (epoch, found) = ownership.acquire(destination, status, requests, gate.as_ref()).await?;
        if let Found::Checkpoint(stored) = &found {
            ownership.expect(&stored.id);
        }
        let hand_over = HandOver { feed, destination, epoch, requests, status };
        if gate.is_some() || !hand_over.is_due(&found).await? {
            return Ok((epoch, found));
        }
        hand_over.run(found, ownership).await?;
    }
}
