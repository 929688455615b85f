//! Objects for tests. Each function takes changes to a healthy default, as a JSON merge patch.

use std::sync::Arc;

use changefeed_crds::report::Report;
use clap::Parser;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::api::DynamicObject;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::feed::Feed;
use super::objects;
use super::observed::{Applied, Member, Observed, Version};
use super::roll::Marks;
use crate::config::{Arguments, Config};

/// The Deployment's.
pub const GENERATION: i64 = 5;

pub fn at(second: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 + second).unwrap()
}

pub fn config() -> Config {
    Arguments::parse_from(["changefeed-operator"]).config
}

pub fn typed<T: DeserializeOwned>(mut base: Value, changes: Value) -> T {
    merge(&mut base, changes);
    serde_json::from_value(base).unwrap()
}

fn merge(base: &mut Value, changes: Value) {
    match changes {
        Value::Object(members) => members.into_iter().for_each(|(key, value)| merge(&mut base[key], value)),
        value => *base = value,
    }
}

pub fn object(changes: Value) -> DynamicObject {
    let base = json!({
        "metadata": {"namespace": "shop", "name": "orders", "uid": "the-uid", "generation": 1},
        "spec": {
            "source": {"uri": "mysql://db", "secret": "cdc", "mode": "follow"},
            "sink": {"uri": "kafka://kafka/orders", "protocol": "debezium"},
        },
    });
    typed(base, changes)
}

pub fn feed(changes: Value) -> Feed {
    Feed::read(&object(changes), &config())
}

/// As status has it.
pub fn checkpoint(id: &str) -> Value {
    json!({"id": id, "epoch": 2, "position": "binlog.000001:4", "commitTs": "471859200000000001", "time": at(0)})
}

pub fn report(changes: Value) -> Report {
    let base = json!({
        "version": 1, "state": "Running", "reason": "Streaming", "message": "caught up", "ready": true,
        "lagSeconds": 0.2,
        "position": {
            "checkpointId": "first", "epoch": 2, "source": "binlog.000001:4", "commitTs": 471_859_200_000_000_001_u64,
            "time": at(0),
        },
        "limits": {"maxMessageBytes": 100, "topics": [{"topic": "orders", "maxMessageBytes": 200, "source": "Topic"}]},
    });
    typed(base, changes)
}

fn deployment() -> (Value, String) {
    let feed = feed(json!({}));
    objects::deployment(&feed, feed.spec.as_ref().unwrap(), &config())
}

pub fn pod(changes: Value) -> Pod {
    let mut base = deployment().0["spec"]["template"].take();
    base["metadata"]["name"] = json!("the-pod");
    let container = json!({"name": objects::WORKER, "state": {"running": {"startedAt": at(0)}}});
    base["status"] = json!({"podIP": "127.0.0.1", "containerStatuses": [container]});
    typed(base, changes)
}

/// The worker of the default feed, settled.
pub fn member() -> Member {
    let (wanted, digest) = deployment();
    let version = Version { digest, layout: None, marks: Marks { intent: Some(feed(json!({})).intent), trial: None } };
    Member {
        deployment: Some(Arc::new(typed(wanted, json!({"metadata": {"generation": GENERATION}})))),
        pods: vec![Arc::new(pod(json!({})))],
        applied: Some(Applied { version, uid: None, generation: Some(GENERATION) }),
    }
}

/// The objects of the default feed, with this worker.
pub fn alone(worker: Member) -> Observed {
    let config_map = Some(Arc::new(typed(objects::config_map(&feed(json!({}))), json!({}))));
    Observed { config_map, workers: vec![worker], ..Observed::default() }
}

pub fn running() -> Observed {
    alone(member())
}

pub fn draining() -> Observed {
    let deployment = Some(Arc::new(typed(deployment().0, json!({"spec": {"replicas": 0}}))));
    alone(Member { deployment, applied: None, ..member() })
}

pub fn stopped() -> Observed {
    alone(Member { pods: Vec::new(), ..draining().workers.remove(0) })
}
