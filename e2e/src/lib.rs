//! Real services for the end-to-end tests and the demo.
//!
//! A fixture installs what it needs on first use, returns once its server answers, and stops the
//! server when dropped. It then prints the end of the server's log, which the test runner shows
//! only for a test that failed. Fixtures hold nothing of the runtime that started them, so tests
//! can share them.

mod api_server;
mod certificates;
mod cluster;
mod command;
mod debezium;
mod feed;
mod flavor;
mod http;
mod janitor;
mod json_converter;
mod kafka;
mod kubectl;
mod minio;
mod mysql;
mod mysql_pair;
mod mysql_target;
mod operator_metrics;
mod orders;
mod port;
mod process;
pub mod product;
mod prometheus;
mod proxy;
mod registry;
mod skip;
mod small_disk;
pub mod storage;
mod token_endpoint;
pub mod tools;
mod wait;
mod worker;
mod workers;

pub use api_server::{ApiServer, Operator};
pub use certificates::{Authority, Identity, KeyForm};
pub use cluster::{Cluster, DeployedFeed, Dist, condition};
pub use command::{Finished, Run};
pub use debezium::{Connector, Debezium, DebeziumOptions};
pub use feed::{Feed, unique_name};
pub use flavor::Flavor;
pub use http::{Response, http_get};
pub use janitor::scratch_dir;
pub use json_converter::{Converted, JsonConverter};
pub use kafka::{
    AclOperation, AclResource, EndOffsets, Grant, Granted, Kafka, KafkaCluster, KafkaOptions, Listener, Record,
    Replicas, SecureKafka,
};
pub use kubectl::Kubectl;
pub use minio::Minio;
pub use mysql::{Mysql, MysqlOptions};
pub use mysql_pair::MysqlPair;
pub use orders::{Orders, Tally};
pub use port::Port;
pub use process::{Process, Signal, keep_logs_quiet};
pub use prometheus::Prometheus;
pub use proxy::{LostAnswer, Proxy, Traffic};
pub use registry::{AvroReader, RegistryGate, SchemaRegistry};
pub use skip::skip;
pub use small_disk::SmallDisk;
pub use token_endpoint::{OauthClient, TokenEndpoint};
pub use wait::{PATIENCE, eventually};
pub use worker::Worker;
pub use workers::Workers;
