//! A claim store that goes away while rows need it. The judge fetches each stub's claim, and judges that.

use std::process::Command;

use anyhow::{Context, Result};
use changefeed_e2e::{Feed, Kafka, Minio, Mysql, Proxy, Run};
use serde_json::{Value, json};

use super::silence;
use crate::faults::fault::{Fault, fault};
use crate::faults::rig::{Rig, Servers};
use crate::faults::sinks::{Topic, Translator};

const UNAVAILABLE: &str = "ErrClaimStoreUnavailable";
const K: u64 = 40_000;
const SECRET: &str = "claims";

pub struct Claimed {
    proxy: Proxy,
    mysql: Mysql,
    kafka: &'static Kafka,
    minio: Minio,
}

impl Servers for Claimed {
    type Sink = Topic;

    async fn start() -> Result<Self> {
        let (mysql, kafka, minio) = tokio::try_join!(Mysql::start(), Kafka::shared(), Minio::start())?;
        Ok(Self { proxy: Proxy::to(&minio.address())?, mysql, kafka, minio })
    }

    fn source(&self) -> &Mysql {
        &self.mysql
    }

    fn sink(&self) -> Result<Topic> {
        Ok(Topic::at(self.kafka.address()).translated(self.translator()))
    }

    async fn adapt(&mut self, feed: Feed) -> Result<Feed> {
        let handle = json!({
            "large-message-handle-option": "claim-check",
            "claim-check-storage-uri": self.minio.uri(&feed.name).replace(&self.minio.address(), &self.proxy.address()),
            "claim-check-secret": SECRET,
            "claim-check-raw-value": true,
        });
        let feed = feed.set("sink.kafka-config.topic-config", json!({"max.message.bytes": K}));
        Ok(feed.set("sink.kafka-config.large-message-handle", handle))
    }

    fn secrets(&self) -> String {
        let data = Minio::credentials();
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": SECRET}, "stringData": data});
        format!("---\n{secret}\n")
    }
}

impl Claimed {
    /// A claim that is not there when its stub is read fails the feed. Only a store that is down is asked again.
    fn translator(&self) -> Translator {
        let address = self.minio.address();
        Box::new(move |value| {
            let message: Value = serde_json::from_slice(value)?;
            let Some(location) = message["payload"]["claim_check_location"].as_str() else { return Ok(None) };
            let path = location.strip_prefix("s3://").with_context(|| format!("a claim is at {location}"))?;
            let claim = Command::new("curl")
                .args(["--disable", "--silent", "--show-error", "--fail", "--noproxy", "*"])
                .args(["--retry", "60", "--retry-delay", "1", "--retry-connrefused"])
                .args(["--aws-sigv4", "aws:amz:us-east-1:s3", "--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD"])
                .args(["--user", &format!("{}:{}", Minio::USER, Minio::PASSWORD), &format!("http://{address}/{path}")])
                .run_blocking()?;
            Ok(Some(claim.into_bytes()))
        })
    }
}

pub fn faults() -> Vec<Fault<Claimed>> {
    vec![fault!("claim-store-down", down), fault!("claim-store-silent", silent)]
}

async fn write_large_rows(rig: &Rig<Claimed>) -> Result<()> {
    rig.bank.bulk(3, 2 * K).await
}

async fn down(rig: &mut Rig<Claimed>) -> Result<()> {
    write_large_rows(rig).await?;
    rig.flowing().await?;
    rig.servers.minio.stop().await?;
    rig.begin();
    write_large_rows(rig).await?;
    rig.named(&[UNAVAILABLE]).await?;
    let is_down = tokio::net::TcpStream::connect(rig.servers.minio.address()).await.is_err();
    rig.fired(is_down, "the store is down")?;
    rig.linger(10).await;
    rig.servers.minio.resume().await
}

async fn silent(rig: &mut Rig<Claimed>) -> Result<()> {
    silence(rig, |servers| &servers.proxy, UNAVAILABLE, write_large_rows).await
}
