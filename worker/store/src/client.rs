//! A connection that follows the Secret, and the time that a request may take.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use changefeed_crds::settings::StoreAddress;
use changefeed_model::Secrets;
use object_store::ObjectStore;
use tokio::time::timeout;

use crate::connect::{Connection, Credentials, connect};
use crate::errors::{Kind, Trouble};

/// A request gets this long, and a second more for each `SLOWEST_BYTES_PER_SECOND` that it carries.
const PATIENCE: Duration = Duration::from_secs(15);
const SLOWEST_BYTES_PER_SECOND: u64 = 1 << 20;

/// It connects at first use, and again whenever the Secret has changed.
pub struct Client {
    address: StoreAddress,
    secret: Option<String>,
    secrets: Arc<dyn Secrets>,
    connected: Mutex<Option<(Credentials, Connection)>>,
}

impl Client {
    pub fn new(address: StoreAddress, secret: Option<String>, secrets: Arc<dyn Secrets>) -> Self {
        Self { address, secret, secrets, connected: Mutex::default() }
    }

    pub fn objects(&self) -> Result<Arc<dyn ObjectStore>, Trouble> {
        Ok(self.connection()?.objects)
    }

    pub(crate) fn connection(&self) -> Result<Connection, Trouble> {
        let credentials = Credentials::read(&self.address, self.secret.as_deref(), &*self.secrets)
            .map_err(|fault| Trouble { cause: fault.message.clone(), kind: Kind::Secret(fault.into()) })?;
        let mut connected = self.connected.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, connection)) = connected.as_ref().filter(|(used, _)| *used == credentials) {
            return Ok(connection.clone());
        }
        let connection = connect(&self.address, &credentials).map_err(|error| Trouble::of_setup(&error))?;
        Ok(connected.insert((credentials, connection)).1.clone())
    }
}

/// A write that runs out of time may still take effect, even later.
pub async fn in_time<T, E: Into<Trouble>>(
    bytes: u64,
    request: impl Future<Output = Result<T, E>>,
) -> Result<T, Trouble> {
    match timeout(PATIENCE + Duration::from_secs(bytes / SLOWEST_BYTES_PER_SECOND), request).await {
        Ok(outcome) => outcome.map_err(Into::into),
        Err(_) => Err(Trouble::new(Kind::Silent, "no answer in time")),
    }
}

/// Runs work on a file system, which may hang as a server does.
pub(crate) async fn blocking<T: Send + 'static, E: Into<Trouble> + Send + 'static>(
    bytes: u64,
    work: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> Result<T, Trouble> {
    let done = async { tokio::task::spawn_blocking(work).await.map_err(std::io::Error::other) };
    in_time(bytes, done).await?.map_err(Into::into)
}
