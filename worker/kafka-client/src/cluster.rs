//! The cluster at one end of a feed, and how errors name that end.

use std::fmt;
use std::time::Duration;

use changefeed_crds::settings::{CredentialPlaces, KafkaSecurity};
use changefeed_model::{Fault, Reason};
use rdkafka::ClientConfig;
use rdkafka::config::RDKafkaLogLevel;

pub struct Cluster {
    pub side: Side,
    pub brokers: Vec<String>,
    pub client_id: String,
    pub dial_timeout: Duration,
    pub credentials: CredentialPlaces,
    pub security: KafkaSecurity,
    /// For the error that names the ACL on it.
    pub transactional_id: Option<String>,
}

impl Cluster {
    pub(crate) fn config(&self) -> ClientConfig {
        let mut config = ClientConfig::new();
        config
            .set("bootstrap.servers", self.brokers.join(","))
            .set("client.id", &self.client_id)
            // A topic that the broker made by itself would have the wrong settings, and hide a loss.
            .set("allow.auto.create.topics", "false")
            .set("socket.connection.setup.timeout.ms", self.dial_timeout.as_millis().clamp(1000, 300_000).to_string())
            .set("socket.keepalive.enable", "true")
            // Half of this passes before a new client makes its second connection.
            .set("reconnect.backoff.ms", "20")
            .set("reconnect.backoff.max.ms", "2000")
            .set("enable.metrics.push", "false")
            .set("log.thread.name", "false")
            .set_log_level(RDKafkaLogLevel::Info);
        config
    }
}

/// Prints as its key in the spec.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Source,
    Sink,
}

/// The general remedies of the source's reasons are a database's, so each fault here brings its own.
impl Side {
    pub fn unavailable(self, message: impl Into<String>) -> Fault {
        match self {
            Self::Sink => Fault::new(Reason::ErrSinkUnavailable, message),
            Self::Source => Fault::new(Reason::ErrSourceUnavailable, message).with_remedy(
                "Check that the brokers in source.uri are up, and that the worker can reach their advertised addresses.",
            ),
        }
    }

    pub(crate) fn is_outage(self, fault: &Fault) -> bool {
        fault.reason == self.choose(Reason::ErrSourceUnavailable, Reason::ErrSinkUnavailable)
    }

    pub(crate) fn login_failed(self, message: impl Into<String>, remedy: impl Into<String>) -> Fault {
        Fault::new(self.choose(Reason::ErrSourceLoginFailed, Reason::ErrSinkLoginFailed), message).with_remedy(remedy)
    }

    pub(crate) fn tls(self, message: impl Into<String>, remedy: impl Into<String>) -> Fault {
        Fault::new(self.choose(Reason::ErrSourceTls, Reason::ErrSinkTls), message).with_remedy(remedy)
    }

    pub(crate) fn untrusted(self, message: String) -> Fault {
        match self {
            Self::Sink => Fault::new(Reason::ErrSinkUntrusted, message),
            Self::Source => Fault::new(Reason::ErrSourceUntrusted, message).with_remedy(
                "Put the CA that signed the brokers' certificates under ca.crt in source.secret, or name its Secret in \
                 source.credentials.ca.",
            ),
        }
    }

    pub(crate) fn host_mismatch(self, message: String) -> Fault {
        match self {
            Self::Sink => Fault::new(Reason::ErrSinkHostMismatch, message),
            Self::Source => Fault::new(Reason::ErrSourceHostMismatch, message).with_remedy(
                "Use a name from the certificate in source.uri and in the brokers' advertised.listeners, or issue a \
                 certificate for this name.",
            ),
        }
    }

    fn choose<T>(self, of_source: T, of_sink: T) -> T {
        if self == Self::Source { of_source } else { of_sink }
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.choose("source", "sink"))
    }
}
