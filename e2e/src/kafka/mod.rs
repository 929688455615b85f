//! A one-broker Kafka cluster.

mod acls;
mod classes;
mod cluster;
mod offsets;
mod records;
mod secure;
mod topics;
mod wire;

use std::fs;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

pub use acls::{AclOperation, AclResource};
use anyhow::{Result, ensure};
pub use cluster::{KafkaCluster, Replicas};
pub use offsets::EndOffsets;
use rdkafka::ClientConfig;
pub use records::Record;
pub use secure::{Grant, Granted, Listener, SecureKafka};
use tempfile::TempDir;
use tokio::sync::OnceCell;

use crate::command::Run;
use crate::janitor::scratch_dir;
use crate::port::Port;
use crate::process::{Process, Signal};
use crate::tools::{self, Entry};

/// What one small broker needs. Limits on size and the creation of topics keep Kafka's defaults.
const PROPERTIES: &str = "\
node.id=1
process.roles=broker,controller
controller.listener.names=CONTROLLER
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
group.initial.rebalance.delay.ms=0
log.cleaner.dedupe.buffer.size=8388608
";

/// How a broker differs from Kafka's defaults.
#[derive(Clone, Debug)]
pub struct KafkaOptions {
    /// More lines for `server.properties`, such as `message.max.bytes=2000`.
    pub properties: Vec<String>,
    /// The address to listen on.
    pub host: Ipv4Addr,
    /// What follows the broker's own in `listeners`, each after a comma.
    pub more_listeners: String,
    /// By default those for a quick start, which make a slow broker.
    pub jvm_flags: &'static [&'static str],
}

impl Default for KafkaOptions {
    fn default() -> Self {
        Self {
            properties: Vec::new(),
            host: Ipv4Addr::LOCALHOST,
            more_listeners: String::new(),
            jvm_flags: tools::QUICK_JVM,
        }
    }
}

impl KafkaOptions {
    pub fn property(mut self, name: &str, value: impl std::fmt::Display) -> Self {
        self.properties.push(format!("{name}={value}"));
        self
    }

    pub fn jvm_flags(self, jvm_flags: &'static [&'static str]) -> Self {
        Self { jvm_flags, ..self }
    }

    /// Checks ACLs, allowing everything until [`Kafka::deny`] is called.
    pub fn authorizer(self) -> Self {
        let class = "org.apache.kafka.metadata.authorizer.StandardAuthorizer";
        self.property("authorizer.class.name", class).property("allow.everyone.if.no.acl.found", true)
    }
}

/// A running broker.
pub struct Kafka {
    process: Process,
    options: KafkaOptions,
    port: Port,
    _controller_port: Port,
    dir: TempDir,
}

impl Kafka {
    /// The broker that the tests of this process share. Name topics with [`crate::unique_name`],
    /// and start a broker of your own to stop it or to change its settings.
    pub async fn shared() -> Result<&'static Self> {
        static SHARED: OnceCell<Kafka> = OnceCell::const_new();
        SHARED.get_or_try_init(Self::start).await
    }

    pub async fn start() -> Result<Self> {
        Self::start_with(KafkaOptions::default()).await
    }

    pub async fn start_with(options: KafkaOptions) -> Result<Self> {
        let dir = scratch_dir("kafka")?;
        tools::copy_tree(&template()?, &dir.path().join("data"))?;
        let (port, controller_port) = (Port::reserve()?, Port::reserve()?);
        configure(dir.path(), &options, port.number(), controller_port.number())?;
        let process = spawn(&options, dir.path())?;
        let kafka = Self { process, options, port, _controller_port: controller_port, dir };
        kafka.wait_until_up().await?;
        Ok(kafka)
    }

    /// Shuts the broker down cleanly.
    pub async fn stop(&self) -> Result<()> {
        self.process.stop(Signal::TERM).await.map(drop)
    }

    /// Stops the broker if it runs, and starts it again with the same data and address.
    pub async fn restart(&mut self) -> Result<()> {
        if self.process.exit_status()?.is_none() {
            self.stop().await?;
        }
        self.process = spawn(&self.options, self.dir.path())?;
        self.wait_until_up().await
    }

    /// For signals and logs.
    pub fn process(&self) -> &Process {
        &self.process
    }

    /// `host:port`
    pub fn address(&self) -> String {
        format!("{}:{}", self.options.host, self.port)
    }

    /// The settings for an rdkafka client of this broker.
    pub fn client_config(&self) -> ClientConfig {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", self.address());
        config
    }

    /// Runs Kafka's own `kafka-configs.sh`. The arguments must name the bootstrap server.
    pub async fn configs_tool(arguments: &[&str]) -> Result<String> {
        tools::java_with_kafka()?.arg("org.apache.kafka.tools.ConfigCommand").args(arguments).run().await
    }

    async fn wait_until_up(&self) -> Result<()> {
        self.process
            .wait_until("Kafka to answer", async || {
                // librdkafka would back off after a refused connection, and notice the start late.
                tokio::net::TcpStream::connect(self.address()).await?;
                let metadata = self.metadata().await?;
                ensure!(metadata.has_broker, "the broker has not registered");
                Ok(())
            })
            .await
    }
}

fn configure(dir: &Path, options: &KafkaOptions, port: u16, controller_port: u16) -> Result<()> {
    let properties = format!(
        "{PROPERTIES}\
         log.dirs={data}\n\
         listeners=PLAINTEXT://{host}:{port},CONTROLLER://127.0.0.1:{controller_port}{more_listeners}\n\
         controller.quorum.voters=1@127.0.0.1:{controller_port}\n\
         {more}\n",
        data = dir.join("data").display(),
        host = options.host,
        more_listeners = options.more_listeners,
        more = options.properties.join("\n"),
    );
    Ok(fs::write(dir.join("server.properties"), properties)?)
}

fn spawn(options: &KafkaOptions, dir: &Path) -> Result<Process> {
    let mut java = tools::java_with_kafka_and(options.jvm_flags)?;
    java.args(classes::flag(options)?)
        .arg("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn")
        .arg(format!("-Djava.io.tmpdir={}", dir.display()))
        .args(["kafka.Kafka", "server.properties"]);
    Process::spawn("kafka", &mut java, dir)
}

/// A formatted data folder, which saves each broker the start of one JVM. It records no address.
fn template() -> Result<PathBuf> {
    let mut java = tools::java_with_kafka()?;
    let entry = Entry {
        name: "kafka-data",
        description: "an empty Kafka data folder",
        recipe: &format!("{}{PROPERTIES}", tools::KAFKA_POM),
    };
    entry.get_or_install(|data| {
        let work = scratch_dir("kafka-format")?;
        configure(work.path(), &KafkaOptions::default(), 9092, 9093)?;
        java.current_dir(&work)
            .args(["kafka.tools.StorageTool", "format"])
            .args(["--cluster-id", "Y2hhbmdlZmVlZC10ZXN0cw"])
            .args(["--config", "server.properties"])
            .run_blocking()?;
        tools::copy_tree(&work.path().join("data"), data)
    })
}
