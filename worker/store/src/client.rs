//! A connection that follows the Secret.

use std::sync::{Arc, Mutex, PoisonError};

use changefeed_crds::settings::StoreAddress;
use changefeed_model::Secrets;
use object_store::ObjectStore;

use crate::connect::{Connection, Credentials, connect};
use crate::errors::{Kind, Trouble};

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
