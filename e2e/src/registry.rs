//! Apicurio Registry, through its Confluent-compatible API.

mod avro_reader;
mod gate;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
pub use avro_reader::AvroReader;
pub use gate::RegistryGate;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::OnceCell;

use crate::command::Run;
use crate::http::http;
use crate::janitor::scratch_dir;
use crate::port::Port;
use crate::process::Process;
use crate::tools::{self, Entry};

const POM: &str = include_str!("../java/avro/registry.xml");
const RELEASE: &str = "apicurio-registry-app-2.3.1.Final";
const API: &str = "/apis/ccompat/v6";

/// A running registry. It accepts any schema under a subject until [`SchemaRegistry::set_compatibility`] is called.
pub struct SchemaRegistry {
    process: Process,
    port: Port,
    _dir: TempDir,
}

impl SchemaRegistry {
    /// The registry that the tests of this process share. A feed's subjects are named after its topics.
    pub async fn shared() -> Result<&'static Self> {
        static SHARED: OnceCell<SchemaRegistry> = OnceCell::const_new();
        SHARED.get_or_try_init(Self::start).await
    }

    pub async fn start() -> Result<Self> {
        let (dir, port) = (scratch_dir("registry")?, Port::reserve()?);
        let mut java = tools::java(tools::QUICK_JVM)?;
        java.args(["-Dquarkus.http.host=127.0.0.1", &format!("-Dquarkus.http.port={port}")])
            .arg(format!("-Djava.io.tmpdir={}", dir.path().display()))
            .arg("-jar")
            .arg(unpacked()?.join(format!("{RELEASE}-runner.jar")));
        let registry = Self { process: Process::spawn("registry", &mut java, dir.path())?, port, _dir: dir };
        registry.process.wait_until("the registry to answer", async || registry.subjects().await).await?;
        Ok(registry)
    }

    /// `host:port`
    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    /// The value for `sink.schema-registry`.
    pub fn url(&self) -> String {
        format!("http://{}{API}", self.address())
    }

    pub async fn subjects(&self) -> Result<Vec<String>> {
        self.call("GET", "/subjects", Value::Null).await
    }

    pub async fn versions(&self, subject: &str) -> Result<Vec<u32>> {
        self.call("GET", &format!("/subjects/{subject}/versions"), Value::Null).await
    }

    /// `level` is such as `BACKWARD` or `NONE`. The subject must exist.
    pub async fn set_compatibility(&self, subject: &str, level: &str) -> Result<()> {
        self.call::<Value>("PUT", &format!("/config/{subject}"), json!({"compatibility": level})).await.map(drop)
    }

    /// Returns the schema's id.
    pub async fn register(&self, subject: &str, schema: &str) -> Result<u32> {
        let answer: Value =
            self.call("POST", &format!("/subjects/{subject}/versions"), json!({"schema": schema})).await?;
        Ok(answer["id"].as_u64().context("no id")?.try_into()?)
    }

    pub async fn schema(&self, id: u32) -> Result<String> {
        self.schema_at(&format!("/schemas/ids/{id}")).await
    }

    pub async fn latest_schema(&self, subject: &str) -> Result<String> {
        self.schema_at(&format!("/subjects/{subject}/versions/latest")).await
    }

    /// Whether that answer says to try again. Apicurio can give one id to two schemas that are registered at once.
    pub fn has_collided(answer: &str) -> bool {
        answer.contains("primary key violation") && answer.contains("CONTENT(TENANTID, CONTENTID)")
    }

    async fn schema_at(&self, path: &str) -> Result<String> {
        let answer: Value = self.call("GET", path, Value::Null).await?;
        Ok(answer["schema"].as_str().context("no schema")?.to_owned())
    }

    async fn call<T: DeserializeOwned>(&self, method: &str, path: &str, body: Value) -> Result<T> {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let response = loop {
            let response = http(&self.address(), method, &format!("{API}{path}"), &body).await?;
            if !Self::has_collided(&response.body) {
                break response;
            }
        };
        ensure!(response.status == 200, "{method} {path}: {} {:.600}", response.status, response.body);
        Ok(serde_json::from_str(&response.body)?)
    }
}

/// The folder with the registry's jars.
fn unpacked() -> Result<PathBuf> {
    let packed = tools::jars(&Entry { name: "registry-archive", description: "Apicurio from Maven", recipe: POM })?;
    Entry { name: "registry", description: "Apicurio Registry", recipe: POM }.get_or_install(|dir| {
        fs::create_dir_all(dir)?;
        let archive = packed.join(format!("{RELEASE}-all.tar.gz"));
        Command::new("tar").current_dir(dir).arg("-xzf").arg(archive).run_blocking().map(drop)
    })
}
