//! The end of a feed with `deletion-policy: delete`: stop the worker, delete the checkpoint, let go.
//! Every path lets go in the end, since a feed that cannot be deleted also holds up its namespace.

use changefeed_crds::settings::DEFAULT_CHECKPOINT_DATABASE;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::batch::v1::Job;

use super::feed::Feed;
use super::objects;
use super::observed::Observed;
use super::plan::{Goal, Plan, Write, stop_workers};
use super::verdict::{Code, Verdict};
use crate::config::Config;

/// While a feed has this finalizer, the garbage collector deletes whatever the feed owns, a new Job too.
const FOREGROUND_DELETION: &str = "foregroundDeletion";

/// `kubectl delete --cascade=orphan`, which asks for the worker to go on.
const ORPHAN: &str = "orphan";

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Make these writes, and look again.
    Continue(Vec<Write>, Verdict),
    /// Remove the finalizer, and say this.
    Release(Verdict),
}

/// `since` is when this operator could first have acted on the deletion.
pub fn step(feed: &Feed, observed: &Observed, config: &Config, since: Timestamp, now: Timestamp) -> Step {
    let spec = match &feed.spec {
        Ok(spec) => spec,
        Err(problem) => return Step::Release(incomplete(feed, problem)),
    };
    let checkpoint = spec.sink.checkpoint_place();
    let job = observed.cleanup_job.as_deref();
    if job.is_some_and(|job| has_condition(job, "Complete")) {
        return Step::Release(Verdict::new(Code::CleaningUp, format!("deleted {checkpoint}")));
    }
    if job.is_some_and(|job| has_condition(job, "Failed")) {
        return Step::Release(incomplete(feed, "the clean-up Job failed"));
    }
    if now.duration_since(since) >= SignedDuration::from_secs(config.cleanup_timeout.into()) {
        let missed = match job {
            _ if observed.has_worker() => "the worker did not stop",
            Some(_) => "the clean-up Job did not succeed",
            None => "the clean-up Job could not be created",
        };
        return Step::Release(incomplete(feed, &format!("{missed} within {} s", config.cleanup_timeout)));
    }

    // A worker that is still draining would write the checkpoint again.
    if observed.has_worker() || feed.has_finalizer(FOREGROUND_DELETION) {
        return Step::Continue(
            stop_workers(observed),
            Verdict::new(Code::CleaningUp, "waiting for the worker to stop"),
        );
    }
    let create = job.is_none().then(|| Write::CleanupJob(objects::cleanup_job(feed, spec, config)));
    Step::Continue(Vec::from_iter(create), Verdict::new(Code::CleaningUp, format!("deleting {checkpoint}")))
}

/// For a deleted feed that needs no clean-up. The garbage collector would stop its worker only once it is gone.
pub fn held_by_others(feed: &Feed, observed: &Observed) -> Plan {
    let writes = if feed.is_suspended || !feed.has_finalizer(ORPHAN) { stop_workers(observed) } else { Vec::new() };
    let verdict = Verdict::new(Code::CleaningUp, format!("waiting for the finalizers {}", feed.finalizers.join(", ")));
    Plan { writes, goal: Goal::Stop(verdict) }
}

/// Names what remains, and why.
pub fn incomplete(feed: &Feed, cause: &str) -> Verdict {
    let remains = match &feed.spec {
        Ok(spec) => {
            let brokers = spec.sink.kafka().map(|kafka| format!(" on {}", kafka.brokers.join(",")));
            spec.sink.checkpoint_place() + &brokers.unwrap_or_default()
        }
        Err(_) if feed.is_to_storage => "the checkpoint under sink.uri".to_owned(),
        Err(_) if feed.is_to_database => {
            format!("the checkpoint in the target's database (by default {DEFAULT_CHECKPOINT_DATABASE})")
        }
        Err(_) => format!("the checkpoint topic (by default changefeed.{}.{}.checkpoint)", feed.namespace, feed.name),
    };
    Verdict::new(Code::ErrCleanupIncomplete, format!("{remains} remains, because {cause}"))
}

fn has_condition(job: &Job, name: &str) -> bool {
    let mut conditions = job.status.iter().flat_map(|status| status.conditions.iter().flatten());
    conditions.any(|condition| condition.type_ == name && condition.status == "True")
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::{Value, json};

    use super::*;
    use crate::decide::fixtures::{self, at, running, stopped};

    fn step_at(seconds: i64, changes: Value, observed: &Observed) -> Step {
        step(&fixtures::feed(changes), observed, &fixtures::config(), at(0), at(seconds))
    }

    fn writes(changes: Value, observed: &Observed) -> Vec<Write> {
        match step_at(119, changes, observed) {
            Step::Continue(writes, _) => writes,
            step => panic!("{step:?}"),
        }
    }

    fn farewell(seconds: i64, changes: Value, observed: &Observed) -> String {
        match step_at(seconds, changes, observed) {
            Step::Release(verdict) => verdict.summary(),
            step => panic!("{step:?}"),
        }
    }

    fn with_job(condition: &str) -> Observed {
        let job =
            fixtures::typed(json!({}), json!({"status": {"conditions": [{"type": condition, "status": "True"}]}}));
        Observed { cleanup_job: Some(Arc::new(job)), ..stopped() }
    }

    #[test]
    fn the_job_starts_once_and_only_after_the_worker_is_gone() {
        assert_eq!(writes(json!({}), &running()), [Write::StopWorker(0)]);
        let second_runs = Observed { workers: [stopped().workers, running().workers].concat(), ..stopped() };
        assert_eq!(writes(json!({}), &second_runs), [Write::StopWorker(1)]);
        assert_eq!(writes(json!({}), &fixtures::draining()), []);
        assert_eq!(writes(json!({"metadata": {"finalizers": [FOREGROUND_DELETION]}}), &stopped()), []);
        assert!(matches!(writes(json!({}), &stopped())[..], [Write::CleanupJob(_)]));
        assert_eq!(writes(json!({}), &with_job("Started")), []);
    }

    #[test]
    fn a_job_that_succeeded_counts_even_when_seen_late() {
        let summary = farewell(500, json!({}), &with_job("Complete"));
        assert_eq!(summary, "deleted the checkpoint topic changefeed.shop.orders.checkpoint");
    }

    #[test]
    fn a_storage_feed_names_its_prefix() {
        let sink = |protocol| json!({"spec": {"sink": {"uri": "s3://lake/orders?region=r", "protocol": protocol}}});
        assert_eq!(farewell(1, sink("csv"), &with_job("Complete")), "deleted the checkpoint under s3://lake/orders");
        for (protocol, place) in [("csv", "s3://lake/orders"), ("avro", "sink.uri")] {
            let summary = farewell(1, sink(protocol), &with_job("Failed"));
            assert!(summary.contains(&format!("the checkpoint under {place} remains")), "{summary}");
        }
    }

    #[test]
    fn a_feed_to_mysql_names_its_database() {
        let sink = |uri| json!({"spec": {"sink": {"uri": uri, "secret": "target", "protocol": null}}});
        let summary = farewell(1, sink("tidb://db"), &with_job("Complete"));
        assert_eq!(summary, "deleted the checkpoint in the database changefeed_meta on db:4000");
        let summary = farewell(1, sink("tidb://db/shop"), &stopped());
        assert!(summary.contains("the target's database (by default changefeed_meta) remains"), "{summary}");
    }

    #[test]
    fn every_failure_lets_go_and_names_what_remains() {
        for (summary, cause) in [
            (farewell(120, json!({}), &running()), "the worker did not stop within 120 s"),
            (farewell(120, json!({}), &stopped()), "could not be created"),
            (farewell(120, json!({}), &with_job("Started")), "did not succeed"),
            (farewell(1, json!({}), &with_job("Failed")), "failed"),
            (farewell(1, json!({"spec": {"sink": {"uri": "kafka://"}}}), &stopped()), "spec.sink.uri"),
        ] {
            assert!(summary.starts_with("ErrCleanupIncomplete: ") && summary.contains(cause), "{summary}");
            assert!(summary.contains("changefeed.shop.orders.checkpoint"), "{summary}");
        }
    }
}
