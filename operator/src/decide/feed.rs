//! A `Changefeed` as the API server holds it, which need not be one that this version can read.

use std::collections::BTreeSet;

use changefeed_crds::Changefeed;
use changefeed_crds::manifest::parse_feed;
use changefeed_crds::resource::{ChangefeedSpec, ChangefeedStatus, SourceMode};
use changefeed_crds::settings::{Action, Settings, SinkSettings, Volume, names_storage, names_target};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::ObjectReference;
use kube::api::DynamicObject;
use kube::{Resource, ResourceExt};
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::config::Config;

/// Holds a feed with `deletion-policy: delete` until its checkpoint is gone.
pub const FINALIZER: &str = "changefeed.dev/cleanup";

#[derive(Clone, Debug)]
pub struct Feed {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub generation: i64,
    pub resource_version: String,
    pub finalizers: Vec<String>,
    pub created_at: Option<Timestamp>,
    pub deleted_at: Option<Timestamp>,
    /// This and the next two are read on their own, so that they work when the rest of the spec is invalid.
    pub is_suspended: bool,
    pub wants_cleanup: bool,
    pub is_to_storage: bool,
    pub is_to_database: bool,
    /// A digest of what the feed's author asks of its worker. It is the same in every version of the operator.
    pub intent: String,
    /// The error names the field.
    pub spec: Result<ValidSpec, String>,
    pub status: ChangefeedStatus,
}

/// Keeps only what the operator needs of the [`Settings`], whose compiled patterns may take megabytes.
#[derive(Clone, Debug)]
pub struct ValidSpec {
    pub written: ChangefeedSpec,
    pub mode: SourceMode,
    pub workers: u32,
    /// A digest of what all workers must agree on, or stop for. `None` for a single worker.
    pub layout: Option<String>,
    /// The source's come first.
    pub secrets: Vec<String>,
    pub sink_secrets: BTreeSet<String>,
    /// The most that the worker keeps on its own disk: the source's spill, and the sink's spool.
    pub disk_quota_bytes: u64,
    pub volume: Option<Volume>,
    /// Holds the claims that a Kafka source fetches.
    pub source_volume: Option<Volume>,
    pub sink: SinkSettings,
    pub reset_tokens: Vec<String>,
    pub warnings: Vec<String>,
}

impl ValidSpec {
    fn new(written: ChangefeedSpec, settings: Settings) -> Self {
        let resets = settings.requests.iter().filter(|request| matches!(request.action, Action::Reset { .. }));
        let spool_bytes = settings.sink.storage().map_or(0, |storage| storage.spool_quota_bytes);
        Self {
            written,
            mode: settings.source.mode(),
            workers: settings.workers.count,
            layout: layout(&settings),
            secrets: settings.secrets().into_iter().map(str::to_owned).collect(),
            sink_secrets: settings.sink.secrets().into_iter().map(str::to_owned).collect(),
            disk_quota_bytes: settings.source.spill_quota_bytes() + spool_bytes,
            source_volume: settings.source.volume().cloned(),
            volume: settings.volume,
            sink: settings.sink,
            reset_tokens: resets.map(|reset| reset.token.clone()).collect(),
            warnings: settings.warnings,
        }
    }
}

impl Feed {
    pub fn read(object: &DynamicObject, config: &Config) -> Self {
        let (spec, status) = (&object.data["spec"], &object.data["status"]);
        // Whatever else of the status is unreadable, the checkpoint's id must survive.
        let status = ChangefeedStatus::deserialize(status).unwrap_or_else(|_| ChangefeedStatus {
            checkpoint: Deserialize::deserialize(&status["checkpoint"]).unwrap_or_default(),
            ..ChangefeedStatus::default()
        });
        Self {
            namespace: object.namespace().unwrap_or_default(),
            name: object.name_any(),
            uid: object.uid().unwrap_or_default(),
            generation: object.metadata.generation.unwrap_or_default(),
            resource_version: object.resource_version().unwrap_or_default(),
            finalizers: object.finalizers().to_vec(),
            created_at: object.metadata.creation_timestamp.as_ref().map(|time| time.0),
            deleted_at: object.metadata.deletion_timestamp.as_ref().map(|time| time.0),
            is_suspended: spec["suspend"] == true,
            wants_cleanup: spec["deletion-policy"] == "delete",
            is_to_storage: spec["sink"]["uri"].as_str().is_some_and(names_storage),
            is_to_database: spec["sink"]["uri"].as_str().is_some_and(names_target),
            intent: intent(&object.uid().unwrap_or_default(), spec),
            spec: validate(object, config),
            status,
        }
    }

    /// How many the spec asks for. One, if it is invalid.
    pub fn workers(&self) -> u32 {
        self.spec.as_ref().map_or(1, |spec| spec.workers)
    }

    pub fn has_finalizer(&self, name: &str) -> bool {
        self.finalizers.iter().any(|finalizer| finalizer == name)
    }

    /// The id that the feed's first worker reported.
    pub fn checkpoint_id(&self) -> Option<&str> {
        self.status.checkpoint.as_ref().map(|checkpoint| checkpoint.id.as_str())
    }

    pub fn reference(&self) -> ObjectReference {
        ObjectReference {
            api_version: Some(Changefeed::api_version(&()).into()),
            kind: Some(Changefeed::kind(&()).into()),
            namespace: Some(self.namespace.clone()),
            name: Some(self.name.clone()),
            uid: Some(self.uid.clone()),
            ..ObjectReference::default()
        }
    }
}

impl std::fmt::Display for Feed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

fn intent(uid: &str, spec: &Value) -> String {
    let mut spec = spec.clone();
    if let Some(members) = spec.as_object_mut() {
        members.retain(|key, value| key != "suspend" && key != "deletion-policy" && (key != "workers" || *value != 1));
    }
    spec.sort_all_objects();
    hex::encode(&Sha256::digest(format!("{uid}{spec}"))[..8])
}

/// A request that moves the position counts too, since worker 0 then deals the shares anew.
fn layout(settings: &Settings) -> Option<String> {
    let pins = settings.workers.pins.iter().map(|pin| json!([pin.rules, pin.matcher.is_case_sensitive, pin.worker]));
    let moves = settings.requests.iter().filter(|request| !matches!(request.action, Action::Skip { .. }));
    let layout = json!([
        settings.workers.count,
        Value::from_iter(pins),
        settings.source.kafka().map(|kafka| &kafka.partitions),
        Value::from_iter(moves.map(|request| request.token.as_str())),
    ]);
    (settings.workers.count > 1).then(|| hex::encode(&Sha256::digest(layout.to_string())[..8]))
}

fn validate(object: &DynamicObject, config: &Config) -> Result<ValidSpec, String> {
    let feed = parse_feed(&json!({
        "apiVersion": Changefeed::api_version(&()),
        "kind": Changefeed::kind(&()),
        "metadata": {"name": object.metadata.name, "namespace": object.metadata.namespace},
        "spec": object.data["spec"],
    }))
    .map_err(|error| error.to_string())?;
    let settings = Settings::resolve(&feed).map_err(|error| error.to_string())?;
    settings.check_for_pod().map_err(|error| error.to_string())?;

    if let Some(account) = feed.spec.pod.as_ref().and_then(|pod| pod.service_account_name.as_ref())
        && !config.allows_service_account(&settings.namespace, account)
    {
        return Err(format!(
            "spec.pod.serviceAccountName `{account}` is not in the chart's value worker.allowedServiceAccounts"
        ));
    }
    Ok(ValidSpec::new(feed.spec, settings))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decide::fixtures;

    #[test]
    fn an_unreadable_feed_keeps_its_intent_and_its_checkpoint() {
        let feed = fixtures::feed(json!({
            "spec": {"suspend": true, "deletion-policy": "delete", "sink": {"max-message-bytes": "many"}},
            "status": {"conditions": 7, "checkpoint": fixtures::checkpoint("first")},
        }));
        assert_eq!(feed.spec.as_ref().unwrap_err(), "spec.sink.max-message-bytes must be a whole number");
        assert!(feed.is_suspended && feed.wants_cleanup);
        assert_eq!(feed.checkpoint_id(), Some("first"));
    }

    #[test]
    fn a_service_account_must_be_allowed_in_the_feeds_namespace() {
        let object = fixtures::object(json!({"spec": {"pod": {"serviceAccountName": "cdc"}}}));
        for (allowed, is_accepted) in [("cdc", true), ("shop/cdc", true), ("other/cdc", false), ("admin", false)] {
            let config = Config { allowed_service_accounts: vec![allowed.to_owned()], ..fixtures::config() };
            assert_eq!(Feed::read(&object, &config).spec.is_ok(), is_accepted, "{allowed}");
        }
    }
}
