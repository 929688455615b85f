//! Asks a broker what its listener expects. It sends no password and no token, and its answer only words an error.

use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::ServerName;
use rustls::{AlertDescription, CertificateError, ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use crate::access::Access;

const TIMEOUT: Duration = Duration::from_secs(5);
/// Its length; SaslHandshake, version 1; a correlation id; no client id; the mechanism `?`.
const REQUEST: &[u8] = b"\0\0\0\x0d\0\x11\0\x01ping\0\0\0\x01?";
const CORRELATION_ID: &[u8] = b"ping";
const MAX_RESPONSE_BYTES: u32 = 1024;

pub(crate) enum Answer {
    /// It has none if it takes no login.
    Kafka {
        mechanisms: Vec<String>,
    },
    BadCertificate(CertificateError),
    /// For its certificate, or for the lack of one.
    RefusesClient,
    None,
}

/// Blocks the thread.
pub(crate) fn ask(address: &str, access: &Access, over_tls: bool) -> Answer {
    let Some(socket) = connect(address) else { return Answer::None };
    let outcome = match over_tls.then(|| tls_session(address, access)) {
        None => exchange(socket),
        Some(Some(session)) => exchange(StreamOwned::new(session, socket)),
        Some(None) => return Answer::None,
    };
    let error = match outcome {
        Ok(response) => return mechanisms(&response).map_or(Answer::None, |mechanisms| Answer::Kafka { mechanisms }),
        Err(error) => error,
    };
    use AlertDescription as Alert;
    match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(problem)) => Answer::BadCertificate(problem.clone()),
        Some(rustls::Error::AlertReceived(
            Alert::CertificateRequired
            | Alert::BadCertificate
            | Alert::CertificateUnknown
            | Alert::CertificateExpired
            | Alert::CertificateRevoked
            | Alert::UnknownCA,
        )) => Answer::RefusesClient,
        _ => Answer::None,
    }
}

fn connect(address: &str) -> Option<TcpStream> {
    let socket = address.to_socket_addrs().ok()?.find_map(|at| TcpStream::connect_timeout(&at, TIMEOUT).ok())?;
    socket.set_read_timeout(Some(TIMEOUT)).and(socket.set_write_timeout(Some(TIMEOUT))).ok()?;
    Some(socket)
}

fn tls_session(address: &str, access: &Access) -> Option<ClientConnection> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(match &access.ca {
        Some(ca) => ca.certificates(),
        None => rustls_native_certs::load_native_certs().certs,
    });
    let builder = ClientConfig::builder_with_provider(Arc::new(provider())).with_safe_default_protocol_versions();
    let builder = builder.ok()?.with_root_certificates(roots);
    let config = match &access.identity {
        Some(own) => {
            // Unlike `with_client_auth_cert`, this takes a certificate of X.509 version 1, as OpenSSL does.
            let key = provider().key_provider.load_private_key(own.key.private_key()?).ok()?;
            let own = rustls::sign::CertifiedKey::new(own.cert.certificates(), key);
            builder.with_client_cert_resolver(Arc::new(rustls::sign::SingleCertAndKey::from(own)))
        }
        None => builder.with_no_client_auth(),
    };
    let host = address.rsplit_once(':')?.0.trim_matches(['[', ']']);
    ClientConnection::new(Arc::new(config), ServerName::try_from(host.to_owned()).ok()?).ok()
}

#[expect(deprecated, reason = "ring is the provider that the rest of the worker has")]
pub(crate) fn provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

fn exchange(mut stream: impl Read + Write) -> io::Result<Vec<u8>> {
    stream.write_all(REQUEST)?;
    let mut length = [0; 4];
    stream.read_exact(&mut length)?;
    let mut response = vec![0; u32::from_be_bytes(length).min(MAX_RESPONSE_BYTES) as usize];
    stream.read_exact(&mut response).map(|()| response)
}

/// `None` unless it is Kafka's response. The names follow an error code and their count.
fn mechanisms(response: &[u8]) -> Option<Vec<String>> {
    let (mut rest, mut names) = (response.strip_prefix(CORRELATION_ID)?.get(6..)?, Vec::new());
    while let Some((length, after)) = rest.split_first_chunk() {
        let (name, after) = after.split_at_checked(u16::from_be_bytes(*length).into())?;
        names.push(name.escape_ascii().to_string());
        rest = after;
    }
    names.sort();
    Some(names)
}
