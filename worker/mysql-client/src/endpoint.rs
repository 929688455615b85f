//! Where a server is, and how to log in.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use changefeed_crds::resource::SourceTls;
use changefeed_crds::settings::{CredentialPlaces, MysqlSettings, TargetSettings};
use changefeed_model::{Fault, Secrets};

use crate::Side;

/// A server that is silent for this long counts as gone, unless the caller allows it more.
pub const PATIENCE: Duration = Duration::from_secs(15);

/// Its clones share what they have learnt of the server's TLS. It prints as a message names the server.
#[derive(Clone)]
pub struct Endpoint {
    pub(crate) side: Side,
    pub(crate) host: String,
    pub(crate) port: u16,
    pub(crate) credentials: CredentialPlaces,
    pub(crate) tls: SourceTls,
    pub(crate) connect_timeout: Duration,
    /// Read for each connection, so a changed Secret needs no restart.
    pub(crate) secrets: Arc<dyn Secrets>,
    /// It has refused a login in plain text and taken it over TLS. This spares later ones the refusal.
    pub(crate) demands_tls: Arc<AtomicBool>,
    /// A login has succeeded for which the spec or the Secret ruled plain text out.
    pub(crate) had_to_encrypt: Arc<AtomicBool>,
}

impl Endpoint {
    pub fn source(settings: &MysqlSettings, secrets: Arc<dyn Secrets>) -> Self {
        let MysqlSettings { host, port, credentials, tls, .. } = settings.clone();
        let (side, connect_timeout) = (Side::Source, PATIENCE);
        let (demands_tls, had_to_encrypt) = Default::default();
        Self { side, host, port, credentials, tls, connect_timeout, secrets, demands_tls, had_to_encrypt }
    }

    pub fn target(settings: &TargetSettings, secrets: Arc<dyn Secrets>) -> Self {
        let TargetSettings { host, port, credentials, tls, connect_timeout, .. } = settings.clone();
        let (demands_tls, had_to_encrypt) = Default::default();
        Self { side: Side::Sink, host, port, credentials, tls, connect_timeout, secrets, demands_tls, had_to_encrypt }
    }

    pub fn side(&self) -> Side {
        self.side
    }

    pub fn address(&self) -> String {
        let Self { host, port, .. } = self;
        if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
    }

    pub(crate) fn silent_at_login(&self) -> Fault {
        let seconds = self.connect_timeout.as_secs_f32();
        self.side.unavailable(format!("{} has not answered for {seconds} s", self.side.server()))
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}", self.side.server(), self.address())
    }
}
