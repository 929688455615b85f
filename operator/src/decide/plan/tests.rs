use std::sync::Arc;

use serde_json::json;

use super::*;
use crate::decide::fixtures::{self, config, feed, running};
use crate::decide::observed::Applied;

fn write_kinds(feed: &Feed, observed: &Observed) -> Vec<&'static str> {
    let kind = |write: &Write| match write {
        Write::ConfigMap(_) => "ConfigMap",
        Write::Deployment { .. } => "Deployment",
        Write::StopWorker(_) => "StopWorker",
        Write::RemoveWorker { .. } => "RemoveWorker",
        Write::CleanupJob(_) => "CleanupJob",
    };
    plan(feed, observed, &config()).writes.iter().map(kind).collect()
}

fn reason_to_stop(feed: &Feed, observed: &Observed) -> &'static str {
    match plan(feed, observed, &config()).goal {
        Goal::Stop(verdict) => verdict.reason,
        goal => panic!("{goal:?}"),
    }
}

#[test]
fn a_new_feed_gets_its_objects_and_a_settled_one_no_write() {
    let feed = feed(json!({}));
    assert_eq!(write_kinds(&feed, &Observed::default()), ["ConfigMap", "Deployment"]);
    assert_eq!(write_kinds(&feed, &running()), [""; 0]);
}

#[test]
fn each_change_touches_only_its_own_object() {
    let with_id = feed(json!({"status": {"checkpoint": fixtures::checkpoint("first")}}));
    assert_eq!(write_kinds(&with_id, &running()), ["ConfigMap"]);
    let edited = feed(json!({"spec": {"filter": {"rules": ["shop.*"]}}}));
    assert_eq!(write_kinds(&edited, &running()), ["Deployment"]);
}

#[test]
fn a_deployment_is_written_again_only_when_someone_has_changed_it() {
    for (generation, writes) in [(fixtures::GENERATION - 1, 0), (fixtures::GENERATION + 1, 1)] {
        let mut observed = running();
        Arc::make_mut(observed.workers[0].deployment.as_mut().unwrap()).metadata.generation = Some(generation);
        assert_eq!(write_kinds(&feed(json!({})), &observed).len(), writes);
    }
}

#[test]
fn a_feed_is_suspended_only_once_its_pod_is_gone() {
    let feed = feed(json!({"spec": {"suspend": true}}));
    assert_eq!(write_kinds(&feed, &running()), ["StopWorker"]);

    let draining = fixtures::draining();
    assert_eq!(write_kinds(&feed, &draining), [""; 0]);
    assert_eq!(reason_to_stop(&feed, &draining), "Suspending");
    assert_eq!(reason_to_stop(&feed, &fixtures::stopped()), "Suspended");
}

#[test]
fn suspend_wins_over_an_invalid_spec_and_over_a_write_that_the_watch_has_yet_to_deliver() {
    let feed = feed(json!({"spec": {"suspend": true, "filter": {"rules": ["shop"]}}}));
    assert_eq!(reason_to_stop(&feed, &fixtures::stopped()), "Suspended");
    let just_created = fixtures::alone(Member { applied: fixtures::member().applied, ..Member::default() });
    assert_eq!(write_kinds(&feed, &just_created), ["StopWorker"]);
}

#[test]
fn a_deleted_feed_that_another_finalizer_holds_stops_unless_it_is_to_leave_orphans() {
    let held = |by| feed(json!({"metadata": {"deletionTimestamp": fixtures::at(0), "finalizers": [by]}}));
    assert_eq!(write_kinds(&held("example.com/hold"), &running()), ["StopWorker"]);
    assert_eq!(write_kinds(&held("foregroundDeletion"), &Observed::default()), [""; 0]);
    assert_eq!(write_kinds(&held("orphan"), &running()), [""; 0]);
}

#[test]
fn an_invalid_spec_stops_the_worker_of_the_earlier_one() {
    let feed = feed(json!({"spec": {"filter": {"rules": ["shop"]}}}));
    assert_eq!(write_kinds(&feed, &running()), ["StopWorker"]);
    assert_eq!(reason_to_stop(&feed, &running()), "ErrInvalidSpec");
}

#[test]
fn the_finalizer_follows_the_policy_and_leaves_others_alone() {
    let change = |policy: &str, present: &[&str]| {
        finalizers(&feed(json!({"metadata": {"finalizers": present}, "spec": {"deletion-policy": policy}})))
    };
    assert_eq!(change("retain", &["other"]), None);
    assert_eq!(change("delete", &["other"]).unwrap(), ["other", FINALIZER]);
    assert_eq!(change("delete", &[FINALIZER]), None);
    assert_eq!(change("retain", &[FINALIZER, "other"]).unwrap(), ["other"]);
}

/// Carries out the plan, and names its writes. A Deployment gets its pod at once, and a stopped one keeps it.
fn carry_out(spec: &Value, observed: &mut Observed) -> Vec<String> {
    let mut named = Vec::new();
    for write in plan(&feed(json!({"spec": spec})), observed, &config()).writes {
        named.push(match write {
            Write::Deployment { index, wanted, version } => {
                observed.workers.resize_with(observed.workers.len().max(index as usize + 1), Member::default);
                observed.workers[index as usize] = Member {
                    pods: vec![Arc::new(fixtures::typed(wanted["spec"]["template"].clone(), json!({})))],
                    deployment: Some(Arc::new(fixtures::typed(wanted, json!({})))),
                    applied: Some(Applied { version, uid: None, generation: None }),
                };
                format!("start {index}")
            }
            Write::StopWorker(index) => {
                let member = &mut observed.workers[index as usize];
                Arc::make_mut(member.deployment.as_mut().unwrap()).spec.as_mut().unwrap().replicas = Some(0);
                member.applied = None;
                format!("stop {index}")
            }
            Write::RemoveWorker { index, .. } => {
                observed.workers[index as usize].deployment = None;
                format!("remove {index}")
            }
            write => panic!("{write:?}"),
        });
    }
    named
}

#[test]
fn no_worker_starts_until_every_pod_of_the_earlier_layout_is_gone_under_any_leader() {
    let pin = json!([{"matcher": ["shop.big"], "worker": 1}]);
    let rewind = json!([{"token": "a", "rewind": {"to": "earliest"}}]);
    let mut observed = running();
    for (spec, before, afterwards) in [
        (json!({"workers": 4}), 1, &["start 0", "start 1", "start 2", "start 3"][..]),
        (json!({"workers": 2}), 4, &["start 0", "start 1", "remove 3", "remove 2"]),
        (json!({"workers": 2, "worker-pins": pin}), 2, &["start 0", "start 1"]),
        (json!({"workers": 2, "worker-pins": pin, "requests": rewind}), 2, &["start 0", "start 1"]),
        (json!({"workers": 1, "worker-pins": pin}), 2, &["start 0", "remove 1"]),
    ] {
        let stops: Vec<_> = (0..before).map(|index| format!("stop {index}")).collect();
        assert_eq!(carry_out(&spec, &mut observed), stops, "{spec}");
        for index in 0..before {
            assert_eq!(carry_out(&spec, &mut observed), [""; 0], "{spec}");
            assert_eq!(reason_to_stop(&feed(json!({"spec": spec})), &observed), "Rescaling");
            observed.workers[index].pods.clear();
        }
        assert_eq!(carry_out(&spec, &mut observed), afterwards, "{spec}");
        assert_eq!(carry_out(&spec, &mut observed), [""; 0], "{spec}");

        observed.workers.iter_mut().for_each(|member| member.applied = None);
        assert!(carry_out(&spec, &mut observed.clone()).iter().all(|write| write.starts_with("start")), "{spec}");
    }
}

#[test]
fn other_edits_replace_each_worker_on_its_own_and_suspend_stops_all() {
    let mut observed = fixtures::stopped();
    assert_eq!(carry_out(&json!({"workers": 2}), &mut observed), ["start 0", "start 1"]);
    let skip = json!({"workers": 2, "requests": [{"token": "a", "skip": {"change": "b"}}]});
    assert_eq!(carry_out(&skip, &mut observed), ["start 0", "start 1"]);
    assert_eq!(carry_out(&json!({"workers": 1, "suspend": true}), &mut observed), ["stop 0", "stop 1"]);
}

#[test]
fn naming_the_one_worker_changes_nothing() {
    assert_eq!(carry_out(&json!({"workers": 1}), &mut running()), [""; 0]);
}
