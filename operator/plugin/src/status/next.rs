//! What to type next.

use jiff::Timestamp;

use crate::cluster::{FEED_LABEL, Feed, Kubectl};

const PLUGIN: &str = "kubectl changefeed ";

/// Each command with its purpose. One that loses data says so, and comes last.
pub fn steps(feed: &Feed, kubectl: &Kubectl, now: Timestamp) -> Vec<(String, &'static str)> {
    let plugin = |verb: &str, flags: &str, purpose| (format!("{}{flags}", kubectl.suggest(verb, feed)), purpose);
    let plain = |command: String, purpose| (kubectl.suggest_in(&command, feed), purpose);
    let logs = plugin("logs", "", "what the worker says");
    let reset = plugin("reset", "", "last resort: go on from now, with a gap");
    let places =
        if feed.reads_topic() { "or --to-earliest, or --to-offsets" } else { "or --to-gtid-set, or --to-file" };
    let rewind = plugin("rewind", " --to-time TIME", places);

    if feed.doubt(now).is_some() {
        return vec![(kubectl.suggest_operator(), "does the operator run, and watch this namespace?")];
    }
    if feed.is_suspended() {
        return vec![plugin("resume", "", "go on at the checkpoint")];
    }
    if feed.is("Ready") {
        return Vec::new();
    }
    if feed.status.blocked_by.is_some() {
        return vec![plugin("skip", "", "last resort: never deliver this change")];
    }
    match feed.reason() {
        "ErrSourceChanged" if feed.status.resettable.is_some() => vec![rewind, reset],
        "ErrOffsetsLost" if feed.status.resettable.is_some() => {
            vec![plugin("reset", "", "go on without the messages that are gone")]
        }
        _ if feed.status.resettable.is_some() => vec![reset],
        "ErrInvalidSpec" | "ErrWorkerRefused" | "ErrStartPosition" | "ErrCheckpointTaken" | "ErrSpillFull" => {
            vec![plain(format!("edit cf/{}", feed.name), "or change it where it is kept")]
        }
        "ErrWorkerCrashed" | "ErrOutOfMemory" => vec![plugin("logs", " --previous", "the worker's last words")],
        "ErrUnschedulable"
        | "ErrImagePull"
        | "ErrPodStuck"
        | "ErrWorkerUnreachable"
        | "WorkerPending"
        | "Rescaling" => {
            vec![plain(format!("describe pods -l {FEED_LABEL}={}", feed.name), "what Kubernetes says")]
        }
        "ErrNameTaken" | "ErrApiServer" => vec![plain(format!("describe cf/{}", feed.name), "the feed's events")],
        reason if is_prerequisite(reason) => vec![plugin("check", "", "test every prerequisite"), logs],
        _ if feed.error().is_some() => vec![logs],
        _ => vec![plugin("status", " --watch", "follow it")],
    }
}

/// A remedy without the sentences and the brackets that offer one of `steps`. Those lack the user's `--context`.
pub fn without_steps(remedy: &str, steps: &[(String, &str)]) -> String {
    let verbs = steps.iter().filter_map(|(command, _)| command.strip_prefix(PLUGIN)?.split(' ').next());
    let mut remedy = remedy.to_owned();
    for verb in verbs {
        let Some((before, after)) = remedy.split_once(&format!("{PLUGIN}{verb} ")) else { continue };
        let bracket = before.rfind(" (").filter(|open| !before[*open..].contains(')')).zip(after.find(')'));
        let (start, end) = match (bracket, before.rfind(". ")) {
            (Some((open, close)), _) => (open, close + 1),
            (None, Some(stop)) => (stop + 1, after.find(". ").map_or(after.len(), |stop| stop + 1)),
            (None, None) => continue,
        };
        // The same for a manifest, which --dry-run prints.
        let rest = Some(&after[end..]).filter(|rest| !rest.starts_with(" The request ") || rest.contains(". "));
        remedy = format!("{}{}", &before[..start], rest.unwrap_or_default());
    }
    remedy
}

fn is_prerequisite(reason: &str) -> bool {
    let families = ["ErrSecret", "ErrSource", "ErrSink", "ErrTopic", "ErrRegistry", "ErrClaimStore"];
    let of_tables = ["ErrTargetTable", "ErrKeylessTable", "ErrForeignKeyCascade"];
    families.iter().chain(&of_tables).any(|family| reason.starts_with(family))
}

#[cfg(test)]
mod tests {
    use changefeed_crds::reason::{Reason, Retry};
    use serde_json::json;

    use super::*;
    use crate::cli::tests::parse;
    use crate::fixtures::{feed, now, stalled};

    #[test]
    fn every_error_leads_to_a_command_that_exists_and_keeps_the_cluster() {
        let kubectl = Kubectl::new(parse("status --context prod --token hush").unwrap().flags);
        for reason in Reason::ALL.iter().filter(|reason| reason.retry() != Retry::NotNeeded) {
            let steps = steps(&stalled(reason.as_str(), json!({})), &kubectl, now());
            assert!(!steps.is_empty(), "{reason}");
            for (command, _) in steps {
                assert!(command.contains(" -n shop --context prod") && !command.contains("hush"), "{command}");
                if let Some(ours) = command.strip_prefix("kubectl changefeed ") {
                    assert_eq!(parse(&ours.replace("TIME", "5m")).err(), None);
                }
            }
        }
    }

    #[test]
    fn the_log_is_not_suggested_where_no_worker_has_run() {
        for (reasons, start) in [
            ("ErrUnschedulable ErrImagePull ErrPodStuck ErrWorkerUnreachable", "kubectl describe pods"),
            ("ErrNameTaken ErrApiServer", "kubectl describe cf/"),
            ("ErrInvalidSpec ErrWorkerRefused", "kubectl edit cf/"),
            ("ErrWorkerCrashed ErrOutOfMemory", "kubectl changefeed logs orders -n shop --previous"),
        ] {
            for reason in reasons.split(' ') {
                let steps = steps(&stalled(reason, json!({})), &Kubectl::default(), now());
                assert!(steps[0].0.starts_with(start), "{reason}: {steps:?}");
            }
        }
    }

    #[test]
    fn a_remedy_loses_only_what_the_steps_repeat() {
        let remedy = format!("{} The request for that is reset: {{checkpoint: c}}.", Reason::ErrSourceChanged.remedy());
        let shown =
            |change| without_steps(&remedy, &steps(&stalled("ErrSourceChanged", change), &Kubectl::default(), now()));
        assert_eq!(shown(json!({})), remedy);
        assert_eq!(shown(json!({"status": {"resettable": "c"}})), remedy.split_inclusive(". ").next().unwrap().trim());
    }

    #[test]
    fn nothing_drastic_is_suggested_on_an_outdated_status() {
        let first = |feed: &Feed| steps(feed, &Kubectl::default(), now()).first().map(|step| step.0.clone());
        let lost = |generation| {
            stalled("ErrCheckpointLost", json!({"metadata": {"generation": generation}, "status": {"resettable": "c"}}))
        };
        assert_eq!(first(&lost(2)).unwrap(), "kubectl changefeed reset orders -n shop");
        assert!(first(&lost(3)).unwrap().ends_with("component=operator"));
        assert_eq!(first(&feed(json!({}))), None);
    }
}
