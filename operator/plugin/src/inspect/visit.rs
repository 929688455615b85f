//! The life of the pod: start it, run one command in it, and delete it.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use changefeed_crds::Changefeed;
use changefeed_crds::settings::Settings;
use serde_json::Value;

use super::model::Model;
use super::pod;
use super::removal::Removal;
use crate::cluster::{Ended, Kubectl, Patience, Running, items, text, worker_pod};
use crate::failure::{Exit, Failure, Result};
use crate::output::{note, quote, safe};
use crate::units::parse_duration;

/// What a shell reports for a process that SIGKILL has ended.
const KILLED: i32 = 137;

/// How kubectl tells that the failure is the command's.
const TERMINATED: &str = "command terminated with exit code";

#[derive(clap::Args)]
pub struct PodFlags {
    /// The image to run, instead of the workers'
    #[arg(long)]
    image: Option<String>,
    /// Let the pod have this service account of the feed's, although no operator is seen to allow it
    #[arg(long, value_name = "NAME")]
    allow_service_account: Option<String>,
    /// How long to wait for the pod to start
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = parse_duration)]
    pod_running_timeout: Duration,
}

pub struct Visit {
    kubectl: Kubectl,
    pod: String,
    _removal: Removal,
}

impl Visit {
    /// Returns once the pod runs. It is the pod of `feed`, and also has what the `others` of its namespace need.
    pub fn begin(
        kubectl: &Kubectl,
        feed: &Changefeed,
        others: &[Changefeed],
        purpose: &str,
        flags: &PodFlags,
    ) -> Result<Self> {
        let settings = resolve(feed)?;
        let others = others.iter().map(|other| Ok((other, resolve(other)?))).collect::<Result<Vec<_>>>()?;
        let kubectl = kubectl.in_namespace(&settings.namespace);
        let model = Model::find(&kubectl, &settings.namespace, &settings.name, flags.image.as_deref())?;
        let account = feed.spec.pod.as_ref().and_then(|pod| pod.service_account_name.as_ref());
        if let Some(account) =
            account.filter(|it| !model.allows(it) && flags.allow_service_account.as_ref() != Some(it))
        {
            let message =
                format!("the feed names the service account {account}, and no operator is seen to allow that");
            let advice = format!("If its author may use it, add --allow-service-account {}.", quote(account));
            return Err(Failure::new(Exit::Unfit, message).advise(advice));
        }
        let has_volume = settings.volume.is_some() || settings.source.volume().is_some();
        let worker = if has_volume { worker_pod(&kubectl, &settings.name, 0)? } else { None };
        let node = worker.as_ref().and_then(|worker| worker["spec"]["nodeName"].as_str());
        let name = format!("changefeed-{purpose}-{:08x}", RandomState::new().hash_one(purpose) as u32);
        let manifest = pod::manifest(&name, (feed, &settings), &others, &model.pod, node);

        sweep(&kubectl);
        let removal = Removal::arrange(&kubectl, &name)?;
        match kubectl.run(&["create", "--validate=false", "--filename=-"], &manifest.to_string()) {
            Err(failure) if failure.exit == Exit::Forbidden => {
                removal.cancel();
                return Err(failure);
            }
            created => created?,
        };
        let image = text(&model.pod["containers"][0]["image"]);
        note(&safe(&format!("Starting temporary pod {name}, with the image {image} of {}.", model.origin)));
        if !model.has_defaults {
            note("The chart's defaults for workers cannot be seen, so it may run on another kind of node.");
        }
        let visit = Self { kubectl, pod: name, _removal: removal };
        visit.wait_until_running(flags.pod_running_timeout)?;
        Ok(visit)
    }

    /// Starts a command of `changefeed-worker`.
    pub fn run(&self, arguments: &[&str]) -> Result<Running> {
        self.kubectl.start(&self.exec(arguments))
    }

    /// The same, showing each line of its standard error as it comes.
    pub fn run_aloud(&self, arguments: &[&str]) -> Result<Running> {
        self.kubectl.start_telling(&self.exec(arguments), |line| {
            if !line.starts_with(TERMINATED) {
                note(&safe(line));
            }
        })
    }

    fn exec<'a>(&'a self, arguments: &[&'a str]) -> Vec<&'a str> {
        let exec = ["exec", "--stdin", &self.pod, "--container", pod::CONTAINER, "--", pod::PROGRAM];
        [&exec[..], arguments, &["--secrets-dir", pod::SECRETS_DIR]].concat()
    }

    fn wait_until_running(&self, limit: Duration) -> Result<()> {
        let (patience, mut told) = (Patience::new(limit), None);
        loop {
            let status = self.kubectl.json(&["get", "pod", &self.pod], "")?["status"].take();
            let own = items(&status["containerStatuses"]).iter().find(|it| it["name"] == pod::CONTAINER);
            let state = own.map_or(&Value::Null, |container| &container["state"]);
            if state["running"].is_object() {
                return Ok(());
            }
            if state["terminated"].is_object() || status["phase"] == "Failed" {
                let cause = format!("{}{}", text(&status["message"]), text(&state["terminated"]["message"]));
                return Err(Failure::new(Exit::Failed, format!("the pod ended at once: {}", cause.trim()))
                    .advise("The image must be of this plugin's version, or newer."));
            }
            // A node or an image may still arrive.
            let unscheduled = items(&status["conditions"]).iter().find(|it| it["reason"] == "Unschedulable");
            let delay = unscheduled.unwrap_or(&state["waiting"])["message"].as_str().map(safe);
            if let Some(delay) = delay.filter(|delay| told.as_ref() != Some(delay)) {
                note(&format!("  {}", told.insert(delay)));
            }
            if !patience.pause() {
                let cause = told.unwrap_or_else(|| format!("it is {}", text(&status["phase"])));
                return Err(Failure::new(Exit::TimedOut, format!("the pod did not start in time: {cause}")));
            }
        }
    }
}

fn resolve(feed: &Changefeed) -> Result<Settings> {
    let settings = Settings::resolve(feed).and_then(|settings| settings.check_for_pod().map(|()| settings));
    settings.map_err(|error| Failure::new(Exit::Unfit, format!("ErrInvalidSpec: {error}")))
}

/// Deletes the finished pods of earlier runs that were cut off.
fn sweep(kubectl: &Kubectl) {
    let ours = format!("--selector=app.kubernetes.io/managed-by={}", pod::MANAGER);
    let finished = "--field-selector=status.phase!=Running,status.phase!=Pending";
    // What is wrong with the rights shows at the next step.
    let _ = kubectl.run(&["delete", "pods", &ours, finished, "--wait=false"], "");
}

/// That of the worker's command. `None` if kubectl itself failed.
pub fn exit_code(ended: &Ended) -> Option<i32> {
    ended.code.filter(|code| *code == 0 || ended.stderr.trim_end().ends_with(&format!("{TERMINATED} {code}")))
}

/// Tells a failure of the worker's command from one of kubectl. Returns the notes of a command that succeeded.
pub fn outcome(ended: &Ended) -> Result<&str> {
    match (ended.stderr.rsplit_once(TERMINATED), ended.code) {
        (Some(_), Some(KILLED)) => {
            Err(Failure::new(Exit::Failed, "the command was killed; the worker is not affected")
                .advise("Its pod was deleted, or needs more memory than spec.pod.resources allows."))
        }
        (Some((said, _)), _) => Err(Failure::new(Exit::Failed, said.trim().trim_start_matches("error: "))),
        (None, _) => ended.success().map(|()| ended.stderr.trim()),
    }
}
