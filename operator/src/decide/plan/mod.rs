//! Which writes bring a living feed's objects to what its spec asks for.

use changefeed_crds::reason::Reason;
use kube::ResourceExt;
use serde_json::Value;

use super::deletion;
use super::feed::{FINALIZER, Feed, ValidSpec};
use super::objects;
use super::observed::{Member, Observed, Version};
use super::roll::{Marks, Pace};
use super::verdict::{Code, Verdict};
use crate::config::Config;

/// A number is that of a worker.
#[derive(Clone, Debug, PartialEq)]
pub enum Write {
    ConfigMap(Value),
    Deployment { index: u32, wanted: Value, version: Version },
    StopWorker(u32),
    RemoveWorker { index: u32, uid: Option<String> },
    CleanupJob(Value),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    /// In order. None is tried after one has failed.
    pub writes: Vec<Write>,
    pub goal: Goal,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Goal {
    /// Each worker should run in a pod with this digest, and only such a pod speaks for it.
    Run { digest: String },
    /// No worker should run, for this reason.
    Stop(Verdict),
}

/// The feed's finalizers, if they must change to follow its deletion policy.
pub fn finalizers(feed: &Feed) -> Option<Vec<String>> {
    match (feed.wants_cleanup, feed.has_finalizer(FINALIZER)) {
        (true, false) if feed.deleted_at.is_none() => Some([&feed.finalizers[..], &[FINALIZER.to_owned()]].concat()),
        (false, true) => Some(released_finalizers(feed)),
        _ => None,
    }
}

pub fn released_finalizers(feed: &Feed) -> Vec<String> {
    feed.finalizers.iter().filter(|finalizer| *finalizer != FINALIZER).cloned().collect()
}

pub fn plan(feed: &Feed, observed: &Observed, config: &Config) -> Plan {
    if feed.deleted_at.is_some() {
        return deletion::held_by_others(feed, observed);
    }
    if feed.is_suspended {
        let verdict = if observed.has_worker() {
            Verdict::new(Code::Suspending, "waiting for the worker to stop")
        } else {
            Verdict::new(Code::Suspended, "the worker is stopped, and the checkpoint is kept")
        };
        return stop(observed, verdict);
    }
    let spec = match &feed.spec {
        Ok(spec) => spec,
        // The earlier spec might send what the edit was meant to hold back, whereas a pause loses nothing.
        Err(problem) => return stop(observed, Verdict::stalled(Reason::ErrInvalidSpec, problem)),
    };

    if let Some(plan) = stop_earlier_layout(spec, observed) {
        return plan;
    }

    let mut writes = Vec::new();
    if !has_current_config_map(feed, observed) {
        writes.push(Write::ConfigMap(objects::config_map(feed)));
    }
    let trial = match (observed.pace, observed.worker(0).deployed_digest()) {
        (Pace::Wait, Some(digest)) => return Plan { writes, goal: Goal::Run { digest: digest.to_owned() } },
        (Pace::Trial(bar), _) => Some(bar),
        _ => None,
    };
    let (first, digest) = objects::deployment(feed, spec, config);
    for index in 0..spec.workers {
        // A trial is the whole feed's, and is marked in the first write.
        let marks = Marks { intent: Some(feed.intent.clone()), trial: trial.filter(|_| index == 0) };
        let version = Version { digest: digest.clone(), layout: spec.layout.clone(), marks };
        if !observed.worker(index).has_deployment(&version) {
            let mut wanted = objects::deployment_of_worker(&first, feed, index);
            version.marks.write(&mut wanted);
            writes.push(Write::Deployment { index, wanted, version });
        }
    }
    // The highest goes first, since the cache looks no further than to a gap in the numbers.
    let surplus = observed.members().rev().filter(|(index, _)| *index >= spec.workers);
    writes.extend(surplus.filter_map(|(index, member)| {
        let deployment = member.deployment.as_ref().filter(|it| it.metadata.deletion_timestamp.is_none())?;
        Some(Write::RemoveWorker { index, uid: deployment.uid() })
    }));
    Plan { writes, goal: Goal::Run { digest } }
}

/// No worker starts while one of another layout may run. Worker 0 would fence that one off, so no row depends on this.
/// But one that stops by itself stores all that it has delivered, and nothing is repeated.
fn stop_earlier_layout(spec: &ValidSpec, observed: &Observed) -> Option<Plan> {
    let layout = spec.layout.as_deref();
    let must_stop = |member: &Member| member.wants_pod() && member.layout() != layout;
    let has_old_pod = |member: &Member| member.pods.iter().any(|pod| objects::layout(&pod.metadata) != layout);
    let old: Vec<_> = observed.members().filter(|(_, member)| must_stop(member) || has_old_pod(member)).collect();
    if old.is_empty() {
        return None;
    }
    let numbers: Vec<_> = old.iter().map(|(index, _)| index.to_string()).collect();
    let (subject, count) = (if old.len() == 1 { "worker" } else { "workers" }, spec.workers);
    let message = format!("waiting for {subject} {} to stop, before the work is dealt to {count}", numbers.join(", "));
    let writes = old.into_iter().filter(|(_, member)| must_stop(member)).map(|(index, _)| Write::StopWorker(index));
    Some(Plan { writes: writes.collect(), goal: Goal::Stop(Verdict::new(Code::Rescaling, message)) })
}

fn stop(observed: &Observed, verdict: Verdict) -> Plan {
    Plan { writes: stop_workers(observed), goal: Goal::Stop(verdict) }
}

/// The writes that stop every worker, but for those that have been made.
pub fn stop_workers(observed: &Observed) -> Vec<Write> {
    observed.members().filter(|(_, member)| member.wants_pod()).map(|(index, _)| Write::StopWorker(index)).collect()
}

fn has_current_config_map(feed: &Feed, observed: &Observed) -> bool {
    observed.config_map.as_ref().is_some_and(|map| {
        let holds = |(key, value)| map.data.as_ref().and_then(|data| data.get(key)) == Some(value);
        objects::config_data(feed).iter().all(holds) && map.owner_references().iter().any(|owner| owner.uid == feed.uid)
    })
}

#[cfg(test)]
mod tests;
