//! The source's server, and how long it may be silent.

use std::sync::Arc;

use changefeed_crds::settings::MysqlSettings;
use changefeed_model::{Fault, Reason, Result, Secrets};
use changefeed_mysql_client::Endpoint;
/// An idle server sends a heartbeat each second.
pub(crate) use changefeed_mysql_client::PATIENCE;
use tokio::time::Instant;

#[derive(Clone)]
pub struct Server {
    pub(crate) settings: MysqlSettings,
    endpoint: Endpoint,
}

impl Server {
    pub fn new(settings: MysqlSettings, secrets: Arc<dyn Secrets>) -> Self {
        Self { endpoint: Endpoint::source(&settings, secrets), settings }
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    pub(crate) fn address(&self) -> String {
        self.endpoint.address()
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
