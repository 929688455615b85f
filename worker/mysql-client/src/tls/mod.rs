//! Decides whether a connection uses TLS, and makes the session.
//!
//! A mode, an authority, a client certificate or a server name each rule plain text out; only `preferred` with none
//! of the others, and no setting at all, leave the choice to the server.

mod refusals;
mod verifier;

use std::sync::Arc;

use changefeed_crds::settings::TlsMode;
use changefeed_model::{Fault, Reason, Result};
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use rustls::sign::SingleCertAndKey;
use tokio::io::BufReader;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

pub(crate) use self::refusals::{not_offered, of_login};
use self::verifier::Verifier;
use crate::credentials::Credentials;
use crate::endpoint::Endpoint;
use crate::side::Problem;

/// The library would otherwise ask the socket for 4 KiB at a time.
const READ_BYTES: usize = 64 << 10;

pub(crate) type Session = tokio_rustls::client::TlsStream<BufReader<TcpStream>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encrypt {
    Never,
    /// If the server refuses a login in plain text.
    OnDemand,
    IfOffered,
    Always,
}

/// What is checked of the server's certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verify {
    Nothing,
    Chain,
    ChainAndName,
}

pub(crate) fn policy(server: &Endpoint, credentials: &Credentials) -> (Encrypt, Verify) {
    let tls = &server.tls;
    let is_asked_for = credentials.authorities.is_some() || credentials.identity.is_some() || tls.server_name.is_some();
    match tls.mode {
        Some(TlsMode::Disabled) => (Encrypt::Never, Verify::Nothing),
        None if !is_asked_for => (Encrypt::OnDemand, Verify::Nothing),
        Some(TlsMode::Preferred) if !is_asked_for => (Encrypt::IfOffered, Verify::Nothing),
        Some(TlsMode::Preferred | TlsMode::Required) => (Encrypt::Always, Verify::Nothing),
        Some(TlsMode::VerifyCa) => (Encrypt::Always, Verify::Chain),
        None | Some(TlsMode::VerifyIdentity) => (Encrypt::Always, Verify::ChainAndName),
    }
}

pub(crate) async fn handshake(socket: TcpStream, server: &Endpoint, credentials: &Credentials) -> Result<Session> {
    let (_, verify) = policy(server, credentials);
    let name = server.tls.server_name.as_ref().unwrap_or(&server.host);
    let name = match ServerName::try_from(name.clone()) {
        Ok(name) => name,
        Err(_) if verify == Verify::ChainAndName => {
            return Err(server.side.fault(Problem::HostMismatch, format!("no certificate can list the name {name}")));
        }
        // An address is not sent to the server.
        Err(_) => std::net::Ipv4Addr::UNSPECIFIED.into(),
    };
    #[expect(deprecated, reason = "ring is the provider that the rest of the worker has")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let verifier = Verifier::new(verify, credentials.authorities.clone(), provider.signature_verification_algorithms);
    let config = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|error| Fault::new(Reason::ErrInternal, format!("TLS cannot be set up: {error}")))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let config = match credentials.identity.clone() {
        Some(identity) => config.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity))),
        None => config.with_no_client_auth(),
    };
    let session = TlsConnector::from(Arc::new(config)).connect(name, BufReader::with_capacity(READ_BYTES, socket));
    session.await.map_err(|error| refusals::of_handshake(&error, server, credentials))
}
