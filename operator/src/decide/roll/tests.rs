use std::sync::Arc;

use super::Standing::{Down, Pending, Ready, Reporting, Silent};
use super::*;
use crate::decide::fixtures;
use crate::decide::observed::Applied;
use crate::decide::plan::{self, Write};
use crate::decide::verdict::Verdict;

/// Feeds under one leader, which passes over each once a second.
struct Fleet {
    feeds: Vec<(Feed, Observed, Record)>,
    config: Config,
    ledger: Ledger,
    now: Instant,
}

impl Fleet {
    /// Its workers have the image `old`.
    fn of(count: usize) -> Self {
        Self::with_spec(count, &json!({}))
    }

    fn with_spec(count: usize, spec: &Value) -> Self {
        let (config, now) = (fixtures::config(), Instant::now());
        let feed = |index| fixtures::feed(json!({"metadata": {"name": format!("feed-{index}")}, "spec": spec}));
        let feeds = (0..count).map(|index| (feed(index), Observed::default(), Record::default())).collect();
        let mut fleet = Self { feeds, ledger: Ledger::new(&config, now), config, now };
        fleet.elect("old");
        fleet.run(1, |_, _| Ready);
        fleet
    }

    /// A new leader knows only what the Deployments say.
    fn elect(&mut self, image: &str) {
        self.config.worker_image = image.to_owned();
        self.ledger = Ledger::new(&self.config, self.now);
        for (_, observed, record) in &mut self.feeds {
            observed.workers.iter_mut().for_each(|member| member.applied = None);
            *record = Record::default();
        }
        let on_trial = self.feeds.iter().filter(|(_, observed, _)| trial(observed.worker(0)).is_some());
        self.ledger.inherit(on_trial.map(|(feed, ..)| feed.to_string()));
    }

    /// `standing` says how the worker of a feed does with an image. Returns the images afterwards.
    fn run(&mut self, seconds: u32, standing: impl Fn(usize, &str) -> Standing) -> Vec<String> {
        for _ in 0..seconds {
            for (index, (feed, observed, record)) in self.feeds.iter_mut().enumerate() {
                observed.pace = pace(feed, observed, record, &self.ledger, &self.config, self.now);
                for write in plan::plan(feed, observed, &self.config).writes {
                    if let Write::Deployment { index, wanted, version } = write {
                        observed.workers.resize_with(feed.workers() as usize, Member::default);
                        let member = &mut observed.workers[index as usize];
                        member.deployment = Some(Arc::new(fixtures::typed(wanted, json!({}))));
                        member.applied = Some(Applied { version, uid: None, generation: None });
                    }
                }
                record.note(standing(index, &image(observed)), observed.pace, self.now);
            }
            self.now += Duration::from_secs(1);
        }
        self.feeds.iter().map(|(_, observed, _)| image(observed)).collect()
    }
}

/// That of all its workers.
fn image(observed: &Observed) -> String {
    let of = |it: &Member| json!(it.deployment.as_deref())["spec"]["template"]["spec"]["containers"][0]["image"].take();
    assert!(observed.workers.iter().all(|member| of(member) == of(observed.worker(0))));
    of(observed.worker(0)).as_str().unwrap().into()
}

fn new_is_broken(_: usize, image: &str) -> Standing {
    if image == "new" { Down } else { Ready }
}

#[test]
fn one_worker_goes_first_and_then_three_at_a_time() {
    let mut fleet = Fleet::of(6);
    fleet.elect("new");
    let replaced = [0; 5].map(|_| fleet.run(10, |_, _| Ready).iter().filter(|image| *image == "new").count());
    assert_eq!(replaced, [0, 1, 4, 6, 6]);
    assert!(fleet.feeds.iter().all(|(_, observed, _)| trial(observed.worker(0)).is_none()));
    assert_eq!(fleet.ledger.waiting(), 0);
}

#[test]
fn a_broken_image_takes_one_feed_under_any_leader_and_a_rollback_mends_it_at_once() {
    let mut fleet = Fleet::of(3);
    fleet.elect("new");
    assert_eq!(fleet.run(100, new_is_broken), ["new", "old", "old"]);
    assert_eq!(fleet.ledger.waiting(), 2);
    fleet.feeds.reverse();
    fleet.elect("new");
    assert_eq!(fleet.run(100, new_is_broken), ["old", "old", "new"]);
    fleet.elect("old");
    assert_eq!(fleet.run(1, new_is_broken), ["old"; 3]);
}

#[test]
fn a_worker_that_fails_again_and_again_never_passes() {
    let mut fleet = Fleet::of(2);
    fleet.elect("new");
    for _ in 0..10 {
        fleet.run(9, |_, _| Ready);
        assert_eq!(fleet.run(1, new_is_broken)[1], "old");
    }
}

#[test]
fn a_feed_that_was_unhealthy_before_holds_nothing_up() {
    for before in [Down, Silent, Reporting] {
        let mut fleet = Fleet::of(3);
        fleet.elect("new");
        assert_eq!(fleet.run(35, |index, _| if index == 0 { before } else { Ready }), ["new"; 3], "{before:?}");
    }
}

#[test]
fn an_outage_of_the_sink_does_not_let_a_broken_image_through() {
    let mut fleet = Fleet::of(3);
    fleet.elect("new");
    assert_eq!(fleet.run(100, |_, image| if image == "new" { Down } else { Reporting }), ["new", "old", "old"]);
}

#[test]
fn an_edit_never_waits_and_suspending_gives_a_turn_up() {
    let mut fleet = Fleet::of(4);
    fleet.elect("new");
    fleet.run(20, new_is_broken);
    let edit = |name, spec| fixtures::feed(json!({"metadata": {"name": name}, "spec": spec}));
    fleet.feeds[2].0 = edit("feed-2", json!({"deletion-policy": "retain", "suspend": false}));
    fleet.feeds[3].0 = edit("feed-3", json!({"pod": {"labels": {"team": "a"}}}));
    assert_eq!(fleet.run(1, new_is_broken), ["new", "old", "old", "new"]);
    fleet.feeds[0].0 = edit("feed-0", json!({"suspend": true}));
    assert_eq!(fleet.run(1, new_is_broken), ["new", "new", "old", "new"]);
}

#[test]
fn a_pod_that_never_starts_is_worse_than_a_worker_that_gives_no_report() {
    let standing = |code| Standing::of(&Verdict::new(code, "").into());
    for code in [Code::WorkerPending, Code::ErrPodStuck] {
        let mut fleet = Fleet::of(3);
        fleet.elect("new");
        let of_image = |image: &str| standing(if image == "new" { code } else { Code::ErrWorkerUnreachable });
        assert_eq!(fleet.run(100, |_, image| of_image(image)), ["new", "old", "old"], "{code:?}");
    }
}

#[test]
fn a_worker_that_has_yet_to_start_sets_no_bar() {
    let mut fleet = Fleet::of(2);
    fleet.elect("new");
    assert_eq!(fleet.run(100, |index, _| if index == 0 { Pending } else { Ready }), ["old", "new"]);
}

#[test]
fn an_edit_ends_a_trial_without_passing_it() {
    let mut fleet = Fleet::of(4);
    fleet.elect("new");
    fleet.run(20, new_is_broken);
    let edit = json!({"metadata": {"name": "feed-0"}, "spec": {"pod": {"labels": {"team": "a"}}}});
    fleet.feeds[0].0 = fixtures::feed(edit);
    assert_eq!(fleet.run(100, new_is_broken), ["new", "new", "old", "old"]);
    assert_eq!(trial(fleet.feeds[0].1.worker(0)), None);
}

#[test]
fn a_new_leader_looks_on_however_short_a_trial_is() {
    let mut fleet = Fleet::of(1);
    fleet.config.worker_min_ready = 0;
    fleet.elect("new");
    assert_eq!([10, 1].map(|seconds| fleet.run(seconds, |_, _| Ready)), [["old"], ["new"]]);
}

#[test]
fn a_limit_of_none_replaces_no_running_worker() {
    let mut fleet = Fleet::of(2);
    fleet.config.worker_max_unavailable = 0;
    fleet.elect("new");
    assert_eq!(fleet.run(100, |_, _| Ready), ["old"; 2]);
}

#[test]
fn a_deployment_without_marks_waits_only_if_status_vouches_for_its_spec() {
    let mut observed = fixtures::alone(Member { applied: None, ..fixtures::member() });
    Arc::make_mut(observed.workers[0].deployment.as_mut().unwrap()).metadata.annotations = None;
    let config = Config { worker_image: "new".to_owned(), ..fixtures::config() };
    for (generation, reason, waits) in [(1, "Streaming", true), (0, "Streaming", false), (1, "ErrApiServer", false)] {
        let conditions = json!([{"type": "Ready", "reason": reason, "lastTransitionTime": fixtures::at(0)}]);
        let feed = fixtures::feed(json!({"status": {"observedGeneration": generation, "conditions": conditions}}));
        assert_eq!(is_outdated(&feed, &observed, &config), waits, "{generation} {reason}");
    }
}

#[test]
fn the_workers_of_a_feed_take_one_turn_together() {
    let mut fleet = Fleet::with_spec(2, &json!({"workers": 3}));
    fleet.elect("new");
    assert_eq!(fleet.run(100, new_is_broken), ["new", "old"]);
    fleet.elect("new");
    assert_eq!(fleet.run(35, |_, _| Ready), ["new"; 2]);
}
