//! Manifests for tests: a `Changefeed` and its Secret.

use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};

use crate::kafka::Kafka;
use crate::mysql::Mysql;
use crate::storage::Prefix;

/// `prefix` with a number that no other caller in this process gets.
pub fn unique_name(prefix: &str) -> String {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    format!("{prefix}-{}", NEXT.fetch_add(1, Ordering::Relaxed))
}

/// A feed of every table of a server, in the Debezium protocol, to a topic of one partition.
#[derive(Clone, Debug)]
pub struct Feed {
    pub name: String,
    pub namespace: String,
    pub topic: String,
    pub spec: Value,
    /// The `stringData` of the Secret that `sink.secret` names.
    pub sink_credentials: Option<Value>,
}

impl Feed {
    /// The feed and its topic get the same unique name, which starts with `label`.
    pub fn new(label: &str, mysql: &Mysql, kafka: &Kafka) -> Self {
        let name = unique_name(label);
        let spec = json!({
            "source": {"uri": mysql.uri(), "secret": format!("{name}-mysql"), "mode": "follow"},
            "sink": {
                "uri": format!("kafka://{}/{name}?partition-num=1", kafka.address()),
                "protocol": "debezium",
            },
        });
        Self { namespace: "default".to_owned(), topic: name.clone(), name, spec, sink_credentials: None }
    }

    /// A feed to files, whose rows have their commit's time and are flushed soon. It has no topic.
    pub fn to_storage(label: &str, mysql: &Mysql, prefix: &Prefix, protocol: &str) -> Self {
        let name = unique_name(label);
        let spec = json!({"source": {"uri": mysql.uri(), "secret": format!("{name}-mysql"), "mode": "follow"}});
        Self { namespace: "default".to_owned(), topic: String::new(), name, spec, sink_credentials: None }
            .into_storage(prefix, protocol)
    }

    /// A feed that copies and follows into a server that has the user [`Mysql::WRITER`]. It has no topic.
    pub fn to_mysql(label: &str, source: &Mysql, target: &Mysql) -> Self {
        let name = unique_name(label);
        let spec = json!({"source": {"uri": source.uri(), "secret": format!("{name}-mysql")}});
        Self { namespace: "default".to_owned(), topic: String::new(), name, spec, sink_credentials: None }
            .into_mysql(&target.address())
    }

    /// A feed from the start of `topic` to a new topic of one partition, in the Debezium protocol.
    /// [`Feed::into_mysql`] and [`Feed::into_storage`] give it another sink.
    pub fn from_kafka(label: &str, kafka: &Kafka, topic: &str, protocol: &str) -> Self {
        let (name, brokers) = (unique_name(label), kafka.address());
        let spec = json!({
            "source": {"uri": format!("kafka://{brokers}/{topic}"), "protocol": protocol, "start-from": "earliest"},
            "sink": {"uri": format!("kafka://{brokers}/{name}?partition-num=1"), "protocol": "debezium"},
        });
        Self { namespace: "default".to_owned(), topic: name.clone(), name, spec, sink_credentials: None }
    }

    /// Replaces the sink by files, whose rows have their commit's time and are flushed soon.
    pub fn into_storage(self, prefix: &Prefix, protocol: &str) -> Self {
        let (mut sink, sink_credentials) = (json!({"uri": prefix.uri(), "protocol": protocol}), prefix.credentials());
        if sink_credentials.is_some() {
            sink["secret"] = format!("{}-store", self.name).into();
        }
        let feed = Self { topic: String::new(), sink_credentials, ..self }.set("sink", sink);
        let feed = feed.uri_parameter("flush-interval", "200ms");
        match protocol {
            "csv" => feed.set("sink.csv.include-commit-ts", true),
            _ => feed.uri_parameter("enable-tidb-extension", true),
        }
    }

    /// Replaces the sink by the server at `host:port`.
    pub fn into_mysql(self, address: &str) -> Self {
        let sink = json!({"uri": format!("mysql://{address}/"), "secret": format!("{}-target", self.name)});
        let sink_credentials = Some(json!({"username": Mysql::WRITER, "password": Mysql::WRITER_PASSWORD}));
        Self { sink_credentials, ..self }.set("sink", sink)
    }

    /// Sets a field of the spec, named by a path such as `sink.debezium.include-start-ts`.
    pub fn set(mut self, path: &str, value: impl Into<Value>) -> Self {
        let field = path.split('.').fold(&mut self.spec, |parent, key| &mut parent[key]);
        *field = value.into();
        self
    }

    /// Sets a parameter of the sink URI.
    pub fn uri_parameter(self, name: &str, value: impl std::fmt::Display) -> Self {
        let uri = self.spec["sink"]["uri"].as_str().unwrap_or_default();
        let (base, query) = uri.split_once('?').unwrap_or((uri, ""));
        let others: String = query
            .split_terminator('&')
            .filter(|pair| pair.split('=').next() != Some(name))
            .map(|pair| format!("{pair}&"))
            .collect();
        let uri = format!("{base}?{others}{name}={value}");
        self.set("sink.uri", uri)
    }

    /// `spec.workers`, or its default.
    pub fn workers(&self) -> usize {
        self.spec["workers"].as_u64().map_or(1, |count| count as usize)
    }

    /// Where the checkpoint is kept unless the spec names another topic.
    pub fn checkpoint_topic(&self) -> String {
        format!("changefeed.{}.{}.checkpoint", self.namespace, self.name)
    }

    pub fn resource(&self) -> Value {
        json!({
            "apiVersion": "changefeed.dev/v1alpha1",
            "kind": "Changefeed",
            "metadata": {"name": self.name, "namespace": self.namespace},
            "spec": self.spec,
        })
    }

    pub fn secret(&self) -> Value {
        json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": self.spec["source"]["secret"], "namespace": self.namespace},
            "stringData": {"username": Mysql::USER, "password": Mysql::PASSWORD},
        })
    }

    pub fn sink_secret(&self) -> Option<Value> {
        Some(json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": self.spec["sink"]["secret"], "namespace": self.namespace},
            "stringData": self.sink_credentials.as_ref()?,
        }))
    }

    /// The Secrets and the resource, as `kubectl apply` and `changefeed-worker run` take them.
    pub fn manifest(&self) -> String {
        let source_secret = self.spec["source"].get("secret").map(|_| self.secret());
        let objects = [source_secret, self.sink_secret(), Some(self.resource())];
        objects.iter().flatten().map(|object| format!("---\n{object:#}\n")).collect()
    }
}
