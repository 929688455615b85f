//! Why there is no TLS session, and what to do about it.

use std::io;

use changefeed_model::Fault;
use rustls::{AlertDescription, CertificateError, Error};

use super::verifier::is_other;
use crate::credentials::Credentials;
use crate::endpoint::Endpoint;
use crate::side::{Problem, Side};

/// How many of a certificate's names a message lists.
const NAMED: usize = 5;

pub(crate) fn not_offered(server: &Endpoint) -> Fault {
    let side = server.side;
    side.fault(Problem::Tls, format!("{server} does not offer TLS")).with_remedy(format!(
        "Give the server a certificate, with ssl_cert and ssl_key. To connect in plain text instead, set \
         {side}.tls.mode: disabled.",
    ))
}

pub(super) fn of_handshake(error: &io::Error, server: &Endpoint, credentials: &Credentials) -> Fault {
    let side = server.side;
    let failed = |cause: &dyn std::fmt::Display| {
        let message = format!("the TLS handshake with {server} failed: {cause}");
        side.fault(Problem::Tls, message).with_remedy(format!(
            "Let the server speak TLS 1.2 or 1.3, with ECDHE and AES-GCM or ChaCha20; MySQL 5.7 can from 5.7.28 on. \
             To connect in plain text instead, set {side}.tls.mode: disabled.",
        ))
    };
    match cause(error) {
        Some(Error::InvalidCertificate(why)) => of_certificate(why, server, credentials),
        Some(Error::AlertReceived(alert)) if is_about_certificate(*alert) => client_refused(*alert, side),
        Some(other) => failed(other),
        // A server that stops looks the same as one that hangs up on what it does not know.
        None => {
            let fault = side.broken(format!("{error}, during the TLS handshake"));
            let remedy = format!("{} If it persists, check that the server speaks TLS 1.2 or 1.3.", fault.remedy());
            fault.with_remedy(remedy)
        }
    }
}

/// In TLS 1.3 the verdict on a client's certificate comes after the handshake, in place of the first answer.
pub(crate) fn of_login(error: &io::Error, side: Side) -> Option<Fault> {
    match cause(error)? {
        Error::AlertReceived(alert) if is_about_certificate(*alert) => Some(client_refused(*alert, side)),
        _ => None,
    }
}

fn cause(error: &io::Error) -> Option<&Error> {
    error.get_ref()?.downcast_ref()
}

fn is_about_certificate(alert: AlertDescription) -> bool {
    use AlertDescription::*;
    matches!(
        alert,
        BadCertificate
            | UnsupportedCertificate
            | CertificateRevoked
            | CertificateExpired
            | CertificateUnknown
            | CertificateRequired
            | UnknownCA
            | DecryptError
    )
}

fn client_refused(alert: AlertDescription, side: Side) -> Fault {
    side.fault(Problem::Tls, format!("{} refuses the client certificate ({alert:?})", side.server())).with_remedy(format!(
        "Put a valid certificate from an authority in the server's ssl_ca in the {side}'s Secret, as tls.crt and tls.key.",
    ))
}

fn of_certificate(why: &CertificateError, server: &Endpoint, credentials: &Credentials) -> Fault {
    let side = server.side;
    let fault = |problem, what: &str| side.fault(problem, format!("the certificate of {server} {what}"));
    let untrusted = |what: &str| fault(Problem::Untrusted, what);
    match why {
        CertificateError::NotValidForNameContext { expected, presented } => {
            let what = format!("is not for {}: it lists {}", expected.to_str(), names(presented));
            fault(Problem::HostMismatch, &what)
        }
        CertificateError::NotValidForName => fault(Problem::HostMismatch, "is for another host"),
        // Two servers that made their own authorities gave them the same name, so the signature is what differs.
        CertificateError::UnknownIssuer | CertificateError::BadSignature => match credentials.authorities {
            Some(_) => untrusted("is not from the authority in the Secret"),
            None => untrusted("is not from a public authority"),
        },
        // The library's words for these have the present time, and would change at each try.
        CertificateError::Expired | CertificateError::ExpiredContext { .. } => {
            untrusted("has expired").with_remedy("Renew the server's certificate.")
        }
        CertificateError::NotValidYet | CertificateError::NotValidYetContext { .. } => {
            untrusted("is not valid yet").with_remedy("Check the worker's clock, and the certificate's dates.")
        }
        other => {
            let what = match is_other(other, "UnsupportedCertVersion") {
                true => "is X.509 v1, which cannot be verified".to_owned(),
                false => format!("cannot be verified: {other}"),
            };
            untrusted(&what).with_remedy(format!(
                "Give the server an X.509 v3 certificate for server use, signed with SHA-256 or better. To encrypt \
                 without verifying instead, set {side}.tls.mode: required.",
            ))
        }
    }
}

/// The library gives each as `DnsName("db")` or `IpAddress(10.0.0.1)`.
fn names(presented: &[String]) -> String {
    let bare =
        |name: &String| name.split_once('(').map_or(&**name, |(_, rest)| rest.trim_matches(['"', ')'])).to_owned();
    let named = Vec::from_iter(presented.iter().take(NAMED).map(bare)).join(", ");
    match presented.len() {
        0 => "no name in subjectAltName".to_owned(),
        1..=NAMED => named,
        all => format!("{named} and {} more", all - NAMED),
    }
}
