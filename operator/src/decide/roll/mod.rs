//! Replacing workers a few at a time, when the operator's version or settings have changed and their feeds have not.
//!
//! An outdated worker waits for a turn from the [`Ledger`]. Its successor is then *on trial*, and keeps the turn until
//! it has done as well as its predecessor for a while. So workers that cannot start use up the turns, and the roll stops.
//! A trial is marked on the Deployment, in the same write that replaces the worker, which is how the next leader knows.
//!
//! The workers of one feed take their turn together, and stand as the worst of them does.
//!
//! A replacement loses no row, for the same reason that any restart does not: the successor resumes at the checkpoint.

mod ledger;

use std::time::{Duration, Instant};

use kube::ResourceExt;
use kube::api::ObjectMeta;
use serde_json::{Value, json};

use super::feed::Feed;
use super::objects;
use super::observed::{Member, Observed};
use super::status::{self, Findings};
use super::verdict::{Code, Health};
use crate::config::Config;
pub use ledger::Ledger;

const INTENT_ANNOTATION: &str = "changefeed.dev/spec-digest";
const TRIAL_ANNOTATION: &str = "changefeed.dev/on-trial";

/// How well a worker does, from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// Its container is known not to run.
    Down,
    /// Its container has yet to run, which says nothing of how it will do.
    Pending,
    /// There is no report, although data may be moving.
    Silent,
    Reporting,
    Ready,
}

impl Standing {
    pub fn of(findings: &Findings) -> Self {
        use Code::*;
        let down = [ErrImagePull, ErrOutOfMemory, ErrPodStuck, ErrUnschedulable, ErrWorkerCrashed, ErrWorkerRefused];
        let pending = [WorkerPending, ErrApiServer, ErrNameTaken];
        match findings.verdict.health {
            Health::Ready | Health::Finished => Self::Ready,
            _ if findings.report.is_some() => Self::Reporting,
            _ if down.map(Code::as_str).contains(&findings.verdict.reason) => Self::Down,
            _ if pending.map(Code::as_str).contains(&findings.verdict.reason) => Self::Pending,
            _ => Self::Silent,
        }
    }
}

/// What a Deployment says of itself, outside its pod's template.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Marks {
    /// The [`Feed::intent`] that it was made for.
    pub intent: Option<String>,
    /// The standing that its worker has yet to reach.
    pub trial: Option<Standing>,
}

impl Marks {
    pub fn read(deployment: &ObjectMeta) -> Self {
        let annotation = |key| deployment.annotations.as_ref()?.get(key);
        let trial = annotation(TRIAL_ANNOTATION).map(|bar| match bar.as_str() {
            "Silent" => Standing::Silent,
            "Reporting" => Standing::Reporting,
            _ => Standing::Ready,
        });
        Self { intent: annotation(INTENT_ANNOTATION).cloned(), trial }
    }

    pub fn write(&self, deployment: &mut Value) {
        let trial = self.trial.map(|bar| format!("{bar:?}"));
        for (key, value) in [(INTENT_ANNOTATION, &self.intent), (TRIAL_ANNOTATION, &trial)] {
            if let Some(value) = value {
                deployment["metadata"]["annotations"][key] = json!(value);
            }
        }
    }
}

/// How a plan treats the Deployment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pace {
    /// Bring it up to date.
    #[default]
    Free,
    /// The same, and mark its worker as on trial until it has this standing.
    Trial(Standing),
    /// Leave it, and let its worker speak for the feed.
    Wait,
}

/// What this leader has seen of a feed's worker.
#[derive(Clone, Copy, Debug, Default)]
pub struct Record {
    standing: Option<Standing>,
    /// Since when a worker on trial has done well enough.
    passing_since: Option<Instant>,
}

impl Record {
    pub fn note(&mut self, standing: Standing, pace: Pace, now: Instant) {
        let is_passing = matches!(pace, Pace::Trial(bar) if standing >= bar);
        *self = Self { standing: Some(standing), passing_since: is_passing.then(|| self.passing_since.unwrap_or(now)) };
    }
}

/// Decides the pace of one pass, and keeps the ledger in step with it.
pub fn pace(feed: &Feed, observed: &Observed, record: &Record, ledger: &Ledger, config: &Config, now: Instant) -> Pace {
    let key = feed.to_string();
    let (is_outdated, first) = (is_outdated(feed, observed, config), observed.worker(0));
    let pace = match (trial(first), record.standing) {
        _ if feed.is_suspended || feed.spec.is_err() || feed.deleted_at.is_some() => Pace::Free,
        // After an edit, how the worker does says nothing of the upgrade.
        (Some(_), _) if marks(first).intent.is_some_and(|intent| intent != feed.intent) => Pace::Free,
        // A worker on trial gets the next settings at once, so that a rollback starts with the feeds that need it.
        (Some(bar), _) if is_outdated => Pace::Trial(bar),
        (Some(bar), _) => {
            let time_needed = Duration::from_secs(config.worker_min_ready.into());
            let has_passed = record.passing_since.is_some_and(|since| now.duration_since(since) >= time_needed);
            if has_passed && record.standing == Some(Standing::Ready) {
                ledger.note_success();
            }
            if has_passed { Pace::Free } else { Pace::Trial(bar) }
        }
        (None, _) if !is_outdated => Pace::Free,
        // There is nothing to lose, and the new settings may be the cure.
        (None, Some(Standing::Down)) => Pace::Free,
        (None, Some(standing)) if standing != Standing::Pending && ledger.take_turn(&key, now) => Pace::Trial(standing),
        (None, _) => Pace::Wait,
    };
    ledger.enter(&key, pace);
    pace
}

/// What the status of a feed on trial adds while something is wrong with it.
pub fn warning(pace: Pace, record: &Record, findings: &Findings) -> Option<String> {
    (matches!(pace, Pace::Trial(_)) && record.passing_since.is_none() && findings.verdict.remedy.is_some()).then(|| {
        "This worker has done worse since the operator's upgrade replaced it, and the upgrade of other workers waits \
         for it. Mend the error, roll the chart back, or suspend this feed to let the upgrade go on."
            .to_owned()
    })
}

/// The digest of the worker that still speaks for the feed when its replacement is refused. The feed keeps its turn.
pub fn worker_left_running<'a>(feed: &Feed, member: &'a Member, pace: Pace) -> Option<&'a str> {
    let has_present_spec = Marks::read(&member.deployment.as_ref()?.metadata).intent.is_none_or(|it| it == feed.intent);
    member.deployed_digest().filter(|_| has_present_spec && matches!(pace, Pace::Trial(_)))
}

/// The standing that a feed must reach, if its first worker says that it is on trial.
pub fn trial(first: &Member) -> Option<Standing> {
    marks(first).trial.filter(|_| first.wants_pod())
}

fn marks(member: &Member) -> Marks {
    match (&member.applied, &member.deployment) {
        // The watch may have yet to deliver our own write.
        (Some(applied), _) => applied.version.marks.clone(),
        (None, Some(deployment)) => Marks::read(&deployment.metadata),
        (None, None) => Marks::default(),
    }
}

/// Whether all workers run the feed's present spec, but as an operator with other settings made them.
fn is_outdated(feed: &Feed, observed: &Observed, config: &Config) -> bool {
    let first = observed.worker(0);
    let (Ok(spec), Some(deployment), None) = (&feed.spec, &first.deployment, &first.applied) else {
        return false;
    };
    let has_present_spec = match Marks::read(&deployment.metadata).intent {
        Some(intent) => intent == feed.intent,
        // Earlier versions left no mark, but their status tells whether they had written this spec's Deployment.
        None => {
            let refusals = [Code::ErrWorkerRefused, Code::ErrApiServer, Code::ErrNameTaken].map(Code::as_str);
            feed.status.observed_generation == Some(feed.generation)
                && status::ready_reason(&feed.status).is_some_and(|reason| !refusals.contains(&reason))
                && deployment.owner_references().iter().any(|owner| owner.uid == feed.uid)
        }
    };
    let is_like_first = |member: &Member| member.wants_pod() && member.deployed_digest() == first.deployed_digest();
    has_present_spec
        && (0..spec.workers).all(|index| is_like_first(observed.worker(index)))
        && first.deployed_digest().is_some_and(|digest| digest != objects::deployment(feed, spec, config).1)
}

#[cfg(test)]
mod tests;
