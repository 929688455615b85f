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
        let mut command = tools::azurite_blob()?;
        command
            .args(["--blobHost", "127.0.0.1", "--blobPort", &port.to_string()])
            .args(["--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck", "--silent"])
            .env("AZURITE_ACCOUNTS", format!("{}:{}", Self::ACCOUNT, Self::KEY));
        let azurite = Self { process: Process::spawn("azurite", &mut command, dir.path())?, port, _dir: dir };

        let path = format!("/{}/{}?restype=container&{}", Self::ACCOUNT, Self::CONTAINER, Self::sas_token()?);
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

    /// A shared access signature that allows everything in the account.
    pub fn sas_token() -> Result<String> {
        let (permissions, services, resources, expiry, version) =
            ("rwdlac", "b", "sco", "2999-01-01T00:00:00Z", "2019-12-12");
        let signed = format!("{}\n{permissions}\n{services}\n{resources}\n\n{expiry}\n\n\n{version}\n", Self::ACCOUNT);
        let key = hmac::Key::new(hmac::HMAC_SHA256, &BASE64_STANDARD.decode(Self::KEY)?);
        Ok(form_urlencoded::Serializer::new(String::new())
            .extend_pairs([("sp", permissions), ("ss", services), ("srt", resources), ("se", expiry), ("sv", version)])
            .append_pair("sig", &BASE64_STANDARD.encode(hmac::sign(&key, signed.as_bytes())))
            .finish())
    }
}
