//! Judges a worker that should run: by its report if there is one, and otherwise by its pod.

use std::net::SocketAddr;

use changefeed_crds::reason::Reason;
use changefeed_crds::report::Report;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::{ContainerStateTerminated, ContainerStatus, Pod};
use kube::ResourceExt;

use super::feed::Feed;
use super::objects::{self, PORT_NAME, WORKER};
use super::observed::Member;
use super::verdict::{Code, Verdict, shorten};

/// How long after its start a container may stay silent, and still count as starting.
const START_ALLOWANCE: SignedDuration = SignedDuration::from_secs(15);

/// How long a node may take to start a pod. What holds one up before its container is told only in Events.
const POD_ALLOWANCE_SECONDS: i64 = 60;

/// How long status tells of a kill that the worker has got over.
const KILL_MEMORY: SignedDuration = SignedDuration::from_hours(1);

/// What came of asking a worker for its report.
#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Report(Box<Report>),
    Rejected(String),
    Silence(String),
}

/// The pod that speaks for a worker. One of an earlier spec never does, so `Ready` never describes that spec.
pub fn current_pod<'a>(member: &'a Member, digest: &str) -> Option<&'a Pod> {
    let is_current =
        |pod: &&Pod| objects::digest(&pod.metadata) == Some(digest) && pod.metadata.deletion_timestamp.is_none();
    member.pods.iter().map(AsRef::as_ref).filter(is_current).max_by_key(|pod| (pod.creation_timestamp(), pod.uid()))
}

/// Where to ask for the report, while the container runs.
pub fn report_address(pod: &Pod) -> Option<SocketAddr> {
    container_status(pod)?.state.as_ref()?.running.as_ref()?;
    let container = pod.spec.as_ref()?.containers.iter().find(|container| container.name == WORKER)?;
    let port = container.ports.iter().flatten().find(|port| port.name.as_deref() == Some(PORT_NAME))?;
    Some(SocketAddr::new(pod.status.as_ref()?.pod_ip.as_ref()?.parse().ok()?, port.container_port.try_into().ok()?))
}

/// The verdict, and the report if status may repeat what it says.
pub fn judge(feed: &Feed, pod: &Pod, answer: Option<Answer>, now: Timestamp) -> (Verdict, Option<Report>) {
    let (mut verdict, mut report) = judge_answer(feed, pod, answer, now);
    let last_error = report.as_mut().and_then(|report| report.last_error.as_mut());
    for remedy in verdict.remedy.iter_mut().chain(last_error.map(|error| &mut error.remedy)) {
        super::recovery::name_in(remedy, feed);
    }
    (verdict, report)
}

fn judge_answer(feed: &Feed, pod: &Pod, answer: Option<Answer>, now: Timestamp) -> (Verdict, Option<Report>) {
    match answer {
        Some(Answer::Report(report)) => match (feed.checkpoint_id(), &report.position) {
            // A worker that has yet to be told which id to expect has started anew, and skipped changes.
            (Some(known), Some(position))
                if position.checkpoint_id != known && !position.replaces.iter().any(|id| id == known) =>
            {
                let found = &position.checkpoint_id;
                let message = format!("the sink holds the checkpoint {found}, and this feed's is {known}");
                (Verdict::stalled(Reason::ErrCheckpointLost, message), None)
            }
            _ => (Verdict::of_report(&report), Some(*report)),
        },
        Some(Answer::Rejected(cause)) => (Verdict::new(Code::ErrReportRejected, cause), None),
        Some(Answer::Silence(cause)) => (judge_silent(pod, &cause, now), None),
        None => (pod_trouble(pod).or_else(|| stuck(pod, now)).unwrap_or_else(|| starting(pod)), None),
    }
}

/// The kubelet restarts a killed container at once, so the verdict may never show what happened.
pub fn recent_kill(pod: &Pod, now: Timestamp) -> Option<String> {
    let exit = last_exit(container_status(pod)?).filter(|exit| is_out_of_memory(exit))?;
    let time = exit.finished_at.as_ref().map(|time| time.0).filter(|time| now.duration_since(*time) < KILL_MEMORY)?;
    Some(format!("At {time}: {}", crashed(pod, exit).advice()))
}

/// The verdict while there is no pod of the current spec. `refusal` is why the operator could not ask for one.
pub fn judge_absent(member: &Member, refusal: Option<Verdict>) -> Verdict {
    if let Some(mut refusal) = refusal {
        if !member.pods.is_empty() {
            refusal.message += "; the worker of the previous spec is still running";
        }
        return refusal;
    }
    let status = member.deployment.as_ref().and_then(|deployment| deployment.status.as_ref());
    let mut conditions = status.into_iter().flat_map(|status| status.conditions.iter().flatten());
    match conditions.find(|condition| condition.type_ == "ReplicaFailure" && condition.status == "True") {
        Some(failure) => Verdict::new(Code::ErrWorkerRefused, failure.message.clone().unwrap_or_default()),
        None if member.pods.is_empty() => Verdict::new(Code::WorkerPending, "waiting for the worker's pod"),
        None => Verdict::new(Code::WorkerPending, "waiting for the previous worker to stop"),
    }
}

fn judge_silent(pod: &Pod, cause: &str, now: Timestamp) -> Verdict {
    let status = container_status(pod);
    let started_at = status.and_then(|status| status.state.as_ref()?.running.as_ref()?.started_at.as_ref());
    if started_at.is_some_and(|time| now.duration_since(time.0) < START_ALLOWANCE) {
        // In a crash loop the verdict stays the same through each brief run.
        return status.and_then(last_exit).map_or_else(|| starting(pod), |exit| crashed(pod, exit));
    }
    Verdict::new(Code::ErrWorkerUnreachable, format!("pod {} gives no report: {cause}", pod.name_any()))
}

fn starting(pod: &Pod) -> Verdict {
    Verdict::new(Code::WorkerPending, format!("waiting for pod {} to start", pod.name_any()))
}

fn stuck(pod: &Pod, now: Timestamp) -> Option<Verdict> {
    let since = pod.status.as_ref().and_then(|status| status.start_time.clone()).or(pod.creation_timestamp())?;
    (now.duration_since(since.0).as_secs() >= POD_ALLOWANCE_SECONDS).then(|| {
        Verdict::new(Code::ErrPodStuck, format!("pod {} has not started in {POD_ALLOWANCE_SECONDS} s", pod.name_any()))
    })
}

fn pod_trouble(pod: &Pod) -> Option<Verdict> {
    let about = |code, what: &str, detail: &Option<String>| {
        Some(Verdict::new(code, format!("pod {} {what}: {}", pod.name_any(), detail.as_deref().unwrap_or("no detail"))))
    };
    let mut conditions = pod.status.as_ref()?.conditions.iter().flatten();
    if let Some(refusal) = conditions.find(|condition| condition.reason.as_deref() == Some("Unschedulable")) {
        return about(Code::ErrUnschedulable, "fits no node", &refusal.message);
    }
    let status = container_status(pod)?;
    if let Some(waiting) = status.state.as_ref()?.waiting.as_ref() {
        match waiting.reason.as_deref().unwrap_or_default() {
            "ErrImagePull" | "ImagePullBackOff" | "ErrImageNeverPull" | "InvalidImageName" => {
                return about(Code::ErrImagePull, "cannot get its image", &waiting.message);
            }
            _ if blames_memory(waiting.message.as_deref()) => {
                return about(Code::ErrOutOfMemory, "has too little memory to start", &waiting.message);
            }
            "CreateContainerConfigError" | "CreateContainerError" | "RunContainerError" => {
                return about(Code::ErrWorkerCrashed, "cannot start its container", &waiting.message);
            }
            _ => {}
        }
    }
    last_exit(status).map(|exit| crashed(pod, exit))
}

fn crashed(pod: &Pod, exit: &ContainerStateTerminated) -> Verdict {
    let name = pod.name_any();
    if is_out_of_memory(exit) {
        return Verdict::new(Code::ErrOutOfMemory, format!("pod {name} was killed for using too much memory"));
    }
    let last_words = exit.message.as_deref().and_then(|log| log.trim_end().lines().last());
    let last_words = last_words.map(|line| format!(": {}", shorten(line, 400))).unwrap_or_default();
    let code = exit.exit_code;
    Verdict::new(Code::ErrWorkerCrashed, format!("the worker in pod {name} exited with code {code}{last_words}"))
}

fn is_out_of_memory(exit: &ContainerStateTerminated) -> bool {
    let reason = exit.reason.as_deref();
    reason == Some("OOMKilled") || (reason == Some("StartError") && blames_memory(exit.message.as_deref()))
}

/// How runc says that a container was killed before it began.
fn blames_memory(message: Option<&str>) -> bool {
    message.is_some_and(|message| message.contains("OOM-killed"))
}

fn container_status(pod: &Pod) -> Option<&ContainerStatus> {
    pod.status.as_ref()?.container_statuses.iter().flatten().find(|status| status.name == WORKER)
}

fn last_exit(status: &ContainerStatus) -> Option<&ContainerStateTerminated> {
    [&status.state, &status.last_state].into_iter().find_map(|state| state.as_ref()?.terminated.as_ref())
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::{Value, json};

    use super::*;
    use crate::decide::fixtures::{self, at, feed, pod, report};

    fn container(state: Value, last_state: Value) -> Pod {
        pod(json!({"status": {"containerStatuses": [{"name": WORKER, "state": state, "lastState": last_state}]}}))
    }

    #[test]
    fn only_a_living_pod_of_the_current_spec_speaks() {
        let digest = fixtures::member().applied.unwrap().version.digest;
        let speaks = |changes| {
            current_pod(&Member { pods: vec![Arc::new(pod(changes))], ..Member::default() }, &digest).is_some()
        };
        assert!(speaks(json!({})));
        assert!(!speaks(json!({"metadata": {"annotations": {objects::DIGEST_ANNOTATION: "earlier"}}})));
        assert!(!speaks(json!({"metadata": {"deletionTimestamp": at(0)}})));
    }

    #[test]
    fn a_pod_is_asked_only_while_its_container_runs() {
        assert_eq!(report_address(&pod(json!({"status": {"podIP": "::1"}}))).unwrap().to_string(), "[::1]:8080");
        assert_eq!(report_address(&container(json!({"waiting": {}}), json!({}))), None);
    }

    #[test]
    fn pod_trouble_is_named() {
        let waiting = |reason| json!({"waiting": {"reason": reason, "message": "the detail"}});
        let exit = |reason| json!({"terminated": {"exitCode": 3, "reason": reason, "message": "first\nlast\n"}});
        let unschedulable =
            json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "no cpu"});
        for (pod, reason, detail) in [
            (container(waiting("ContainerCreating"), json!({})), "WorkerPending", "to start"),
            (container(waiting("ImagePullBackOff"), json!({})), "ErrImagePull", "the detail"),
            (container(waiting("CreateContainerConfigError"), json!({})), "ErrWorkerCrashed", "the detail"),
            (container(waiting("CrashLoopBackOff"), exit("Error")), "ErrWorkerCrashed", "code 3: last"),
            (container(exit("OOMKilled"), json!({})), "ErrOutOfMemory", "memory"),
            (pod(json!({"status": {"conditions": [unschedulable]}})), "ErrUnschedulable", "no cpu"),
        ] {
            let (verdict, _) = judge(&feed(json!({})), &pod, None, at(0));
            assert_eq!(verdict.reason, reason);
            assert!(verdict.message.contains(detail) && verdict.message.contains("the-pod"), "{verdict:?}");
        }
    }

    #[test]
    fn a_pod_has_a_minute_to_start_from_when_a_node_takes_it() {
        let reason = |start_time: Value, seconds| {
            let status = json!({"startTime": start_time, "containerStatuses": []});
            let pod = pod(json!({"metadata": {"creationTimestamp": at(0)}, "status": status}));
            judge(&feed(json!({})), &pod, None, at(seconds)).0.reason
        };
        assert_eq!([reason(json!(at(100)), 159), reason(json!(at(100)), 160)], ["WorkerPending", "ErrPodStuck"]);
        assert_eq!([reason(json!(null), 59), reason(json!(null), 60)], ["WorkerPending", "ErrPodStuck"]);
    }

    #[test]
    fn a_kill_for_memory_is_told_for_an_hour_after_the_restart() {
        let restarted = |exit| container(json!({"running": {}}), json!({"terminated": exit}));
        let exit =
            |reason, message| json!({"exitCode": 137, "reason": reason, "message": message, "finishedAt": at(0)});
        for (exit, seconds, is_told) in [
            (exit("OOMKilled", ""), 3599, true),
            (exit("OOMKilled", ""), 3600, false),
            (exit("StartError", "container init was OOM-killed (memory limit too low?)"), 1, true),
            (exit("Error", "the log mentions OOM-killed"), 1, false),
        ] {
            let warning = recent_kill(&restarted(exit), at(seconds));
            assert_eq!(warning.is_some_and(|text| text.contains("limits.memory")), is_told);
        }
    }

    #[test]
    fn a_pod_that_cannot_be_created_stalls_the_feed() {
        let failure = json!({"type": "ReplicaFailure", "status": "True", "message": "exceeded quota"});
        let deployment = fixtures::typed(json!({}), json!({"status": {"conditions": [failure]}}));
        let verdict = judge_absent(&Member { deployment: Some(Arc::new(deployment)), ..Member::default() }, None);
        assert_eq!(verdict.summary(), "ErrWorkerRefused: exceeded quota");
    }

    #[test]
    fn a_refused_deployment_says_that_the_old_worker_goes_on() {
        let verdict = judge_absent(&fixtures::member(), Some(Verdict::new(Code::ErrWorkerRefused, "bad label")));
        assert_eq!(verdict.message, "bad label; the worker of the previous spec is still running");
    }

    #[test]
    fn silence_is_an_error_once_the_worker_has_had_time_to_start() {
        let reason = |pod: &Pod, seconds| {
            judge(&feed(json!({})), pod, Some(Answer::Silence("refused".to_owned())), at(seconds)).0.reason
        };
        assert_eq!(reason(&pod(json!({})), 14), "WorkerPending");
        assert_eq!(reason(&pod(json!({})), 15), "ErrWorkerUnreachable");
        let restarted = container(json!({"running": {"startedAt": at(0)}}), json!({"terminated": {"exitCode": 1}}));
        assert_eq!(reason(&restarted, 1), "ErrWorkerCrashed");
    }

    #[test]
    fn a_report_of_another_checkpoint_stalls_the_feed_and_is_not_used() {
        let feed = feed(json!({"status": {"checkpoint": fixtures::checkpoint("earlier")}}));
        let answer = Answer::Report(Box::new(report(json!({}))));
        let (verdict, used) = judge(&feed, &pod(json!({})), Some(answer), at(0));
        assert_eq!((verdict.reason, used), ("ErrCheckpointLost", None));
    }
}
