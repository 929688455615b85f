//! Tells refusals from outages, and from each other.
//!
//! A closed connection alone proves nothing, since a broker that restarts closes them too. A refusal is reported only
//! where the broker has said so, to the client or to a probe.

use std::fmt;

use changefeed_crds::settings::SaslMechanism;
use changefeed_model::Fault;
use rustls::CertificateError;

use crate::access::Access;
use crate::probe::{self, Answer};

const NOT_VERIFIED: &str = "certificate verify failed";

/// What librdkafka says of a connection, without the timing and the client's name for it, which would make one error
/// look like many.
#[derive(Debug, PartialEq)]
pub(crate) struct Complaint {
    /// `host:port`
    address: Option<String>,
    text: String,
}

impl Complaint {
    /// It starts with `[protocol://]host:port/id: ` or `Name: host:port: `, if it is about one broker.
    pub(crate) fn parse(line: &str) -> Self {
        let line = line.split(" (after ").next().unwrap_or(line);
        let parts: Vec<&str> = line.split(": ").collect();
        let address = |(index, part): (usize, &&str)| {
            let address = part.rsplit("://").next()?.split('/').next()?;
            let (host, port) = address.rsplit_once(':')?;
            (!host.contains(' ') && port.parse::<u16>().is_ok()).then(|| (index, address.to_owned()))
        };
        match parts.iter().enumerate().take(2).find_map(address) {
            Some((index, address)) => Self { address: Some(address), text: parts[index + 1..].join(": ") },
            None => Self { address: None, text: line.to_owned() },
        }
    }

    /// Whether something listens there, and did not go along.
    pub(crate) fn calls_for_probe(&self) -> bool {
        self.mentions(&["Disconnected", "SSL", "Receive failed", "Send failed", "Invalid response size"])
    }

    fn mentions(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.text.contains(phrase))
    }

    fn broker(&self) -> String {
        self.address.as_ref().map_or_else(|| "Kafka".to_owned(), |address| format!("broker {address}"))
    }
}

impl fmt::Display for Complaint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.address.iter().try_for_each(|address| write!(f, "{address}: "))?;
        f.write_str(&self.text)
    }
}

/// For an error that the client files under authentication.
pub(crate) fn of_login(complaint: &Complaint, access: &Access) -> Option<Fault> {
    // The connection broke, or the token endpoint has failed, which is told where it happens.
    if complaint.mentions(&["Local: ", "Failed to acquire", "no token available"]) {
        return None;
    }
    let (login, broker, side) = (access.login.as_ref()?, complaint.broker(), access.side);
    let (mechanism, name) = (login.mechanism.as_str(), &login.shown_name);
    let cause = complaint.text.trim_start_matches("SASL authentication error: ");
    let (message, remedy) = match complaint.text.split_once("broker's supported mechanisms: ") {
        Some((verdict, offered)) if verdict.contains("Unsupported SASL mechanism") => (
            format!("{broker} does not offer {mechanism}, but {offered}"),
            format!("Set sasl-mechanism to one that it offers, or name another listener in {side}.uri."),
        ),
        Some(_) => (
            format!("{broker} takes no SASL login on this port"),
            format!("Name the brokers' SASL listener in {side}.uri, or remove sasl-mechanism and the password."),
        ),
        None if login.mechanism == SaslMechanism::OauthBearer => (
            format!("{broker} refused the token of client {name}: {cause}"),
            "Make sasl-oauth-token-url, sasl-oauth-audience and sasl-oauth-scopes give a token that the listener \
             accepts. The broker's log says what it lacks."
                .to_owned(),
        ),
        None => (format!("{broker} refused the {mechanism} login of user {name}: {cause}"), login.remedy()),
    };
    Some(side.login_failed(message, remedy))
}

/// For a TLS alert from the broker.
pub(crate) fn of_alert(complaint: &Complaint, access: &Access) -> Option<Fault> {
    if complaint.mentions(&["alert certificate", "alert bad certificate", "alert unknown ca"]) {
        return Some(client_certificate(complaint, access));
    }
    complaint.mentions(&["alert handshake failure", "alert protocol version", "unsupported protocol"]).then(|| {
        access.side.tls(
            format!("cannot agree on TLS with {}: {}", complaint.broker(), complaint.text),
            "Let the listener offer TLS 1.2 or 1.3. If it requires a client certificate, give the feed one.",
        )
    })
}

/// Asks the broker what it expects. Blocks the thread.
pub(crate) fn by_probe(complaint: &Complaint, access: &Access) -> Option<Fault> {
    let (address, broker, side) = (complaint.address.as_deref()?, complaint.broker(), access.side);
    let tls_fault = |problem, remedy: String| side.tls(format!("{broker} {problem}"), remedy);
    let answer = probe::ask(address, access, access.uses_tls);
    if complaint.mentions(&[NOT_VERIFIED]) {
        return Some(server_certificate(&broker, answer, access));
    }
    match answer {
        Answer::Kafka { mechanisms } if access.login.is_none() && !mechanisms.is_empty() => {
            let message = format!("{broker} asks for a login by {}", mechanisms.join(" or "));
            let remedy = format!(
                "Set {side}.kafka-config.sasl-mechanism, and put a username and a password in the Secret that \
                 {side}.secret names."
            );
            Some(side.login_failed(message, remedy))
        }
        Answer::RefusesClient => Some(client_certificate(complaint, access)),
        Answer::None => match (access.uses_tls, probe::ask(address, access, !access.uses_tls)) {
            (true, Answer::Kafka { .. }) => Some(tls_fault(
                "does not speak TLS on this port",
                format!(
                    "Name the brokers' TLS listener in {side}.uri. To connect unencrypted instead, set enable-tls: false."
                ),
            )),
            (false, Answer::Kafka { .. } | Answer::BadCertificate(_) | Answer::RefusesClient) => Some(tls_fault(
                "speaks only TLS on this port",
                format!("Set enable-tls: true. Unless its CA is a public one, put that under ca.crt in {side}.secret."),
            )),
            _ => None,
        },
        _ => None,
    }
}

/// OpenSSL has refused it, and librdkafka does not pass on why.
fn server_certificate(broker: &str, answer: Answer, access: &Access) -> Fault {
    use CertificateError as Error;
    let trusted = access.ca.as_ref().map_or_else(|| "a public CA".to_owned(), |ca| format!("the CA in {}", ca.place));
    let mismatch = |problem: &str| access.side.host_mismatch(format!("the certificate of {broker} {problem}"));
    let untrusted = |problem: &str| access.side.untrusted(format!("the certificate of {broker} {problem}"));
    match answer {
        Answer::BadCertificate(Error::NotValidForNameContext { presented, .. }) if !presented.is_empty() => {
            mismatch(&format!("is for other hosts: {}", host_names(&presented)))
        }
        Answer::BadCertificate(Error::NotValidForName | Error::NotValidForNameContext { .. }) => {
            mismatch("does not list that host")
        }
        Answer::BadCertificate(Error::ExpiredContext { .. } | Error::NotValidYetContext { .. }) => {
            untrusted("has expired, or is not valid yet")
                .with_remedy("Renew the certificate, or correct the worker's clock.")
        }
        Answer::BadCertificate(Error::UnknownIssuer | Error::BadSignature) => {
            let fault = untrusted(&format!("is not signed by {trusted}"));
            let remedy =
                format!("{} With Strimzi, that is CLUSTER-cluster-ca-cert, not the user's Secret.", fault.remedy());
            fault.with_remedy(remedy)
        }
        _ => untrusted(&format!("is not signed by {trusted}, has expired, or is for another host")),
    }
}

/// Each comes as `DnsName("kafka")` or `IpAddress(10.0.0.1)`.
fn host_names(presented: &[String]) -> String {
    const SHOWN: usize = 8;
    let bare = presented.iter().map(|name| name.split_once('(').map_or(name.as_str(), |(_, inner)| inner));
    Vec::from_iter(bare.take(SHOWN).map(|name| name.trim_matches([')', '"']))).join(", ")
}

fn client_certificate(complaint: &Complaint, access: &Access) -> Fault {
    let (broker, side) = (complaint.broker(), access.side);
    match &access.identity {
        Some(identity) => side.tls(
            format!("{broker} refused the client certificate in {}", identity.cert.place),
            "Put one there that is valid now, from a CA that the listener trusts.",
        ),
        None => side.tls(
            format!("{broker} requires a client certificate"),
            format!("Put tls.crt and tls.key, or user.crt and user.key, in the Secret that {side}.secret names."),
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_complaint_is_the_same_whichever_connection_makes_it() {
        for line in [
            "sasl_ssl://[::1]:9093/bootstrap: Disconnected: closed (after 3ms in state UP)",
            "[::1]:9093/2: Disconnected: closed (after 9ms in state UP, 4 identical error(s) suppressed)",
            "TxnCoordinator: [::1]:9093: Disconnected: closed",
        ] {
            let expected = Complaint { address: Some("[::1]:9093".into()), text: "Disconnected: closed".into() };
            assert_eq!(Complaint::parse(line), expected);
        }
        assert_eq!(Complaint::parse("1/1 brokers are down").address, None);
    }
}
