//! Where the server is, and how to log in.

use std::time::Duration;

use changefeed_crds::settings::MysqlSettings;
use changefeed_model::{Fault, Reason, Result};
use tokio::time::Instant;

/// A server that is silent for this long counts as gone. An idle one sends a heartbeat each second.
pub(crate) const PATIENCE: Duration = Duration::from_secs(15);

/// Deliberately not `Debug`.
#[derive(Clone)]
pub struct Credentials {
    pub username: String,
    pub password: String,
}

#[derive(Clone)]
pub struct Server {
    pub settings: MysqlSettings,
    pub credentials: Credentials,
}

impl Server {
    pub(crate) fn address(&self) -> String {
        let MysqlSettings { host, port, .. } = &self.settings;
        if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
    }
}

pub(crate) async fn patiently<T>(exchange: impl Future<Output = Result<T>>) -> Result<T> {
    patiently_since(Instant::now(), exchange).await
}

/// What has already arrived is taken however late it is, so a reader that was busy blames nobody.
pub(crate) async fn patiently_since<T>(since: Instant, exchange: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout_at(since + PATIENCE, exchange).await.unwrap_or_else(|_| Err(silent()))
}

fn silent() -> Fault {
    Fault::new(Reason::ErrSourceUnavailable, format!("MySQL has not answered for {} s", PATIENCE.as_secs()))
}
