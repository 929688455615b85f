//! Makes each of a feed's Kafka clients, with the credentials of the moment.

use std::sync::{Arc, Mutex};

use changefeed_model::{Fault, Result, Secrets};
use rdkafka::client::OAuthToken;
use rdkafka::config::{FromClientConfigAndContext, RDKafkaLogLevel};
use rdkafka::consumer::ConsumerContext;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::producer::{DeliveryResult, ProducerContext};
use rdkafka::{ClientConfig, ClientContext};

use crate::access::Access;
use crate::native::keep_openssl_at_exit;
use crate::{Cluster, Session, lock};

#[derive(Clone)]
pub struct Connector {
    pub cluster: Arc<Cluster>,
    secrets: Arc<dyn Secrets>,
    session: Arc<Mutex<Option<Arc<Session>>>>,
}

impl Connector {
    pub fn new(cluster: Cluster, secrets: Arc<dyn Secrets>) -> Self {
        keep_openssl_at_exit();
        Self { cluster: Arc::new(cluster), secrets, session: Arc::default() }
    }

    /// One with sessions of its own.
    pub(crate) fn apart(&self) -> Self {
        Self { session: Arc::default(), ..self.clone() }
    }

    /// One whose clients all join the present session, whichever this one begins later.
    pub fn pinned(&self) -> Result<Self> {
        Ok(Self { session: Arc::new(Mutex::new(Some(self.session()?))), ..self.clone() })
    }

    /// The one that new clients join.
    pub fn session(&self) -> Result<Arc<Session>> {
        let current = lock(&self.session).clone();
        current.map_or_else(|| self.renew(), Ok)
    }

    /// Reads the Secrets, and begins another session if they have changed or this one has been refused.
    pub fn renew(&self) -> Result<Arc<Session>> {
        let access = Access::read(&self.cluster, &*self.secrets)?;
        let mut current = lock(&self.session);
        if let Some(earlier) = &*current {
            access.may_follow(&earlier.access)?;
        }
        let kept = current.take().filter(|session| session.access == access && !session.is_spent());
        Ok(current.insert(kept.unwrap_or_else(|| Session::new(self.cluster.clone(), access))).clone())
    }

    pub fn config(&self) -> ClientConfig {
        self.cluster.config()
    }

    /// The client must be polled, as the threaded producers are, or it gets no token and its errors go unheard.
    pub fn client<T, C>(&self, config: &ClientConfig, role: T) -> Result<C>
    where
        T: Send + Sync,
        C: FromClientConfigAndContext<Context<T>>,
    {
        let (session, mut config) = (self.session()?, config.clone());
        session.access.configure(&mut config);
        config.create_with_context(Context { role, session: session.clone() }).map_err(|error| {
            let cause = match error {
                // The rest quotes the value.
                KafkaError::ClientConfig(_, _, key, _) => format!("it does not take this {key}"),
                error => error.to_string(),
            };
            let other = || self.cluster.side.unavailable(format!("cannot set up the Kafka client: {cause}"));
            session.access.unusable(&cause).unwrap_or_else(other)
        })
    }

    /// Adds what the clients know of the cause to a fault that says only that Kafka did not answer.
    pub fn explain(&self, fault: Fault) -> Fault {
        match &*lock(&self.session) {
            Some(session) => session.explain(fault),
            None => fault,
        }
    }
}

/// What a client reports to. `role` is for the callbacks of its kind, such as a producer's verdicts.
pub struct Context<T = ()> {
    pub role: T,
    pub session: Arc<Session>,
}

impl<T: Send + Sync> ClientContext for Context<T> {
    const ENABLE_REFRESH_OAUTH_TOKEN: bool = true;

    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        tracing::debug!(facility, "{message}");
        // A connection that the broker closes is only logged.
        if facility == "FAIL" {
            self.session.hear(None, message);
        }
    }

    fn error(&self, error: KafkaError, reason: &str) {
        tracing::debug!(%error, "{reason}");
        // It would take the place of a complaint that explains something.
        if error.rdkafka_error_code() != Some(RDKafkaErrorCode::PartitionEOF) {
            self.session.hear(error.rdkafka_error_code(), reason);
        }
    }

    fn generate_oauth_token(&self, _: Option<&str>) -> Result<OAuthToken, Box<dyn std::error::Error>> {
        Ok(self.session.token()?)
    }
}

impl ConsumerContext for Context {}

/// The role of a producer that tags each message with a number.
pub trait HearsVerdicts: Send + Sync {
    fn hear_verdict(&self, result: &DeliveryResult<'_>, tag: usize);
}

impl<T: HearsVerdicts> ProducerContext for Context<Arc<T>> {
    type DeliveryOpaque = usize;

    fn delivery(&self, result: &DeliveryResult<'_>, tag: usize) {
        self.role.hear_verdict(result, tag);
    }
}

/// For a consumer's error. It reconnects by itself, and needs no rights on the group. Its session hears of a refusal.
pub fn is_harmless(error: &KafkaError) -> bool {
    use RDKafkaErrorCode as Code;
    matches!(
        error.rdkafka_error_code(),
        Some(
            Code::BrokerTransportFailure
                | Code::AllBrokersDown
                | Code::Resolve
                | Code::GroupAuthorizationFailed
                | Code::Authentication
                | Code::SSL
        )
    )
}
