//! The cluster, as the user's kubectl sees it.

mod complaint;
mod feed;
mod flags;
mod process;
mod waiting;

pub use changefeed_crds::worker_pod::FEED_LABEL;
use changefeed_crds::worker_pod::WORKER_LABEL;
use serde_json::Value;

pub use feed::{Feed, FeedName};
pub use flags::Flags;
pub use process::{Ended, Running};
pub use waiting::{Patience, Wait};

use crate::failure::{Exit, Failure, Result};

/// In full, since another group may have a `changefeeds` or a `cf` too.
const FEEDS: &str = "changefeeds.changefeed.dev";

/// Flux undoes the edits of every manager whose name starts with `kubectl`, which would withdraw a request.
const FIELD_MANAGER: &str = "--field-manager=changefeed-cli";

#[derive(Clone, Debug, Default)]
pub struct Kubectl {
    pub flags: Flags,
}

impl Kubectl {
    pub fn new(flags: Flags) -> Self {
        Self { flags }
    }

    pub fn in_namespace(&self, namespace: &str) -> Self {
        let mut flags = self.flags.clone();
        flags.namespace = Some(namespace.to_owned());
        Self { flags }
    }

    pub fn start(&self, arguments: &[&str]) -> Result<Running> {
        self.start_telling(arguments, |_| {})
    }

    /// `tell` gets each line of kubectl's standard error as it comes.
    pub fn start_telling(&self, arguments: &[&str], tell: fn(&str)) -> Result<Running> {
        Running::start(&self.flags.arguments(), arguments, tell)
    }

    /// Returns what kubectl printed.
    pub fn run(&self, arguments: &[&str], input: &str) -> Result<String> {
        let mut running = self.start(arguments)?;
        running.send(input);
        let output = running.read_all();
        running.end().success().map(|()| output)
    }

    /// Runs a command with `-o json`.
    pub fn json(&self, arguments: &[&str], input: &str) -> Result<Value> {
        let output = self.run(&[arguments, &["--output=json"]].concat(), input)?;
        serde_json::from_str(&output)
            .map_err(|error| Failure::new(Exit::Failed, format!("kubectl printed something other than JSON: {error}")))
    }

    /// The items of `kubectl get`.
    pub fn list(&self, arguments: &[&str]) -> Result<Vec<Value>> {
        let mut list = self.json(&[&["get"], arguments].concat(), "")?;
        Ok(list.get_mut("items").and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default())
    }

    pub fn feed(&self, name: &str) -> Result<Feed> {
        Feed::read(self.json(&["get", FEEDS, name], "")?)
    }

    pub fn feeds(&self, in_all_namespaces: bool) -> Result<Vec<Feed>> {
        let items = self.list(&[FEEDS, &format!("--all-namespaces={in_all_namespaces}")])?;
        items.into_iter().map(Feed::read).collect()
    }

    /// Merges `patch` into the resource. `None` if it names a `resourceVersion` that is no longer the latest.
    pub fn patch(&self, feed: &Feed, patch: &Value, is_trial: bool) -> Result<Option<Feed>> {
        let trial = if is_trial { "--dry-run=server" } else { "--dry-run=none" };
        let arguments = ["patch", FEEDS, &feed.name, "--type=merge", "--patch-file=/dev/stdin", FIELD_MANAGER, trial];
        match self.in_namespace(&feed.namespace).json(&arguments, &patch.to_string()) {
            Err(failure) if complaint::is_conflict(&failure) => Ok(None),
            outcome => Feed::read(outcome?).map(Some),
        }
    }

    /// The same resource as it is now. One that was made anew under its name is not the one that the user meant.
    pub fn refresh(&self, feed: &Feed) -> Result<Feed> {
        let latest = self.in_namespace(&feed.namespace).feed(&feed.name)?;
        if latest.uid() != feed.uid() {
            return Err(Failure::new(Exit::NotFound, format!("{feed} was deleted and created again meanwhile")));
        }
        Ok(latest)
    }

    /// A command of this plugin for the user to paste, such as `kubectl changefeed skip orders -n shop`.
    pub fn suggest(&self, verb: &str, feed: &Feed) -> String {
        self.suggest_in(&format!("changefeed {verb} {}", feed.name), feed)
    }

    pub fn suggest_remedy(&self, feed: &Feed) -> String {
        format!("For the remedy: {}", self.suggest("status", feed))
    }

    /// Any command of kubectl's, in the feed's namespace.
    pub fn suggest_in(&self, command: &str, feed: &Feed) -> String {
        format!("kubectl {command} -n {}{}", feed.namespace, self.flags.choice_of_cluster())
    }

    /// The command that shows whether the operator runs.
    pub fn suggest_operator(&self) -> String {
        format!("kubectl get pods -A -l {OPERATOR}{}", self.flags.choice_of_cluster())
    }
}

/// The labels of the operator's Deployment and pods.
pub const OPERATOR: &str = "app.kubernetes.io/name=changefeed,app.kubernetes.io/component=operator";

/// The labels of what the operator has made for workers.
pub const WORKERS: &str = "app.kubernetes.io/managed-by=changefeed-operator,app.kubernetes.io/component=worker";

/// The pod of one of the feed's workers: the newest, and one that is being deleted only if there is no other.
pub fn worker_pod(kubectl: &Kubectl, feed: &str, worker: u32) -> Result<Option<Value>> {
    let selector = format!("--selector={WORKERS},{FEED_LABEL}={feed}");
    let pods = kubectl.list(&["pods", &selector])?;
    let is_meant = |pod: &Value| text(&pod["metadata"]["labels"][WORKER_LABEL]).parse().unwrap_or(0) == worker;
    Ok(pods.into_iter().filter(is_meant).max_by_key(|pod| {
        (pod["metadata"]["deletionTimestamp"].is_null(), text(&pod["metadata"]["creationTimestamp"]).to_owned())
    }))
}

/// A string member, or nothing.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The items of a list member, or none.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
