//! Microsoft's emulator of Azure Blob Storage.

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use ring::hmac;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::Prefix;
use crate::http::http;
use crate::janitor::scratch_dir;
use crate::port::Port;
use crate::process::Process;
use crate::tools;

/// Of shared access signatures.
const VERSION: &str = "2019-12-12";
const EXPIRY: &str = "2999-01-01T00:00:00Z";

/// A running Azurite with one container, kept in memory.
pub struct Azurite {
    process: Process,
    port: Port,
    _dir: TempDir,
}

impl Azurite {
    pub const ACCOUNT: &str = "changefeed";
    pub const CONTAINER: &str = "changes";
    /// In base64, as Azure shows keys.
    pub const KEY: &str = "bmV2ZXItcHJpbnQtdGhpcy1hY2NvdW50LWtleQ==";

    pub async fn start() -> Result<Self> {
        let (dir, port) = (scratch_dir("azurite")?, Port::reserve()?);
        // An installation would hold up the test's other tasks, until their servers give up on them.
        let mut command = tokio::task::spawn_blocking(tools::azurite_blob).await??;
        command
            .args(["--blobHost", "127.0.0.1", "--blobPort", &port.to_string()])
            .args(["--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck", "--silent"])
            .env("AZURITE_ACCOUNTS", format!("{}:{}", Self::ACCOUNT, Self::KEY));
        let azurite = Self { process: Process::spawn("azurite", &mut command, dir.path())?, port, _dir: dir };

        let path = format!("/{}/{}?restype=container&{}", Self::ACCOUNT, Self::CONTAINER, account_token()?);
        let create_container = async || {
            let response = http(&azurite.address(), "PUT", &path, "").await?;
            ensure!(matches!(response.status, 201 | 409), "{response:?}");
            Ok(())
        };
        azurite.process.wait_until("Azurite to answer", create_container).await?;
        Ok(azurite)
    }

    /// `host:port`
    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    /// A new empty prefix, whose name starts with `label`.
    pub fn prefix(&self, label: &str) -> Result<Prefix> {
        Prefix::in_azurite(self.address(), label)
    }

    /// The `stringData` of a Secret.
    pub fn credentials() -> Value {
        json!({"account-key": Self::KEY})
    }

    /// A shared access signature for the container. With one for the account, Azurite fails every deletion.
    pub fn sas_token() -> Result<String> {
        let container = format!("/blob/{}/{}", Self::ACCOUNT, Self::CONTAINER);
        let signed = format!("racwdl\n\n{EXPIRY}\n{container}\n\n\n\n{VERSION}\nc\n\n\n\n\n\n");
        token("sp=racwdl&sr=c", &signed)
    }
}

/// Allows creating containers.
fn account_token() -> Result<String> {
    token("sp=wc&ss=b&srt=c", &format!("{}\nwc\nb\nc\n\n{EXPIRY}\n\n\n{VERSION}\n", Azurite::ACCOUNT))
}

fn token(grant: &str, signed: &str) -> Result<String> {
    let key = hmac::Key::new(hmac::HMAC_SHA256, &BASE64_STANDARD.decode(Azurite::KEY)?);
    let signature = BASE64_STANDARD.encode(hmac::sign(&key, signed.as_bytes()));
    let mut query = form_urlencoded::Serializer::new(grant.to_owned());
    Ok(query.extend_pairs([("se", EXPIRY), ("sv", VERSION), ("sig", &signature)]).finish())
}
