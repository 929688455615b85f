//! One set of credentials, and what the clients that use it have run into.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use changefeed_model::{Fault, Result};
use rdkafka::client::OAuthToken;
use rdkafka::error::RDKafkaErrorCode;

use crate::access::Access;
use crate::diagnosis::{self, Complaint};
use crate::tokens::Tokens;
use crate::{Cluster, denied, lock};

/// A client repeats a complaint every 30 s for as long as it holds.
const CURRENT_FOR: Duration = Duration::from_secs(35);
/// Some brokers may refuse while those that matter answer, so work gets this long whatever has been heard.
const GRACE: Duration = Duration::from_secs(2);
const LOOK_INTERVAL: Duration = Duration::from_millis(100);
const WAIT_FOR_PROBE: Duration = Duration::from_secs(3);

pub struct Session {
    pub(crate) access: Access,
    settings: Arc<Cluster>,
    tokens: Tokens,
    heard: Mutex<Heard>,
}

#[derive(Default)]
struct Heard {
    /// It says more than the time-out that follows it.
    complaint: Option<(Instant, String)>,
    refusal: Option<(Instant, Fault)>,
    /// No refusal by itself once the session has worked, since connections outlast their tokens.
    token_failure: Option<Fault>,
    has_worked: bool,
    is_probing: bool,
    /// The latest that awaits a probe.
    unprobed: Option<Complaint>,
    /// A refusal has been reported. Only new clients can tell at once whether it still holds.
    is_spent: bool,
}

impl Session {
    pub(crate) fn new(settings: Arc<Cluster>, access: Access) -> Arc<Self> {
        Arc::new(Self { access, settings, tokens: Tokens::default(), heard: Mutex::default() })
    }

    pub(crate) fn is_spent(&self) -> bool {
        lock(&self.heard).is_spent
    }

    /// Blocks the thread.
    pub(crate) fn token(&self) -> Result<OAuthToken> {
        let token = self.tokens.current(&self.settings, &self.access);
        let heard = &mut *lock(&self.heard);
        let earlier = std::mem::replace(&mut heard.token_failure, token.as_ref().err().cloned());
        match &token {
            Ok(_) => _ = heard.refusal.take_if(|(_, refusal)| Some(&*refusal) == earlier.as_ref()),
            Err(fault) if !heard.has_worked => heard.refusal = Some((Instant::now(), fault.clone())),
            Err(_) => {}
        }
        token
    }

    /// Of a credential that travels unencrypted.
    pub fn warning(&self) -> Option<String> {
        self.access.warning(&self.settings)
    }

    /// All that the feed needed at `began` has worked, so no refusal from before then stands in its way.
    pub fn note_success(&self, began: Instant) {
        let mut heard = lock(&self.heard);
        heard.refusal.take_if(|(at, _)| *at < began);
        heard.has_worked = true;
    }

    /// Takes a client's error, or without a `code` its note of a lost connection.
    pub(crate) fn hear(self: &Arc<Self>, code: Option<RDKafkaErrorCode>, text: &str) {
        use RDKafkaErrorCode as Code;
        let complaint = Complaint::parse(text);
        match code {
            None | Some(Code::AllBrokersDown) => {}
            Some(_) => lock(&self.heard).complaint = Some((Instant::now(), complaint.to_string())),
        }
        let (token_failure, has_worked) = {
            let heard = lock(&self.heard);
            (heard.token_failure.clone(), heard.has_worked)
        };
        // Brokers close idle connections, and would count each probe as a failed login.
        let is_routine = has_worked && text.contains("in state UP");
        let refusal = match code {
            Some(Code::Authentication) => match diagnosis::of_login(&complaint, &self.access) {
                Some(refusal) => token_failure.or(Some(refusal)),
                None => token_failure.filter(|_| text.contains("no token available")),
            },
            Some(code @ (Code::ClusterAuthorizationFailed | Code::TransactionalIdAuthorizationFailed)) => {
                denied("start a producer", code)
            }
            _ => diagnosis::of_alert(&complaint, &self.access),
        };
        match refusal {
            Some(fault) => self.note_refusal(fault),
            None if complaint.calls_for_probe() && !is_routine => self.probe(complaint),
            None => {}
        }
    }

    /// One at a time, and away from the thread that polls the client.
    fn probe(self: &Arc<Self>, complaint: Complaint) {
        let mut heard = lock(&self.heard);
        heard.unprobed = Some(complaint);
        if heard.is_probing {
            return;
        }
        let session = self.clone();
        let probe = move || {
            while let Some(complaint) = session.next_to_probe() {
                if let Some(fault) = diagnosis::by_probe(&complaint, &session.access) {
                    session.note_refusal(fault);
                }
            }
        };
        heard.is_probing = std::thread::Builder::new().name("kafka-probe".to_owned()).spawn(probe).is_ok();
    }

    fn next_to_probe(&self) -> Option<Complaint> {
        let mut heard = lock(&self.heard);
        heard.is_probing = heard.unprobed.is_some();
        heard.unprobed.take()
    }

    fn note_refusal(&self, fault: Fault) {
        lock(&self.heard).refusal = Some((Instant::now(), fault));
    }

    fn report_refusal(&self) -> Option<Fault> {
        let mut heard = lock(&self.heard);
        let (_, fault) = heard.refusal.clone().filter(|(at, _)| at.elapsed() < CURRENT_FOR)?;
        heard.is_spent = true;
        Some(fault)
    }

    /// Puts the cause in the place of a fault that says only that Kafka did not answer.
    pub fn explain(&self, mut fault: Fault) -> Fault {
        const LAST_SEEN: &str = "; last seen: ";
        if self.settings.side.is_outage(&fault) {
            if let Some(refusal) = self.report_refusal().or_else(|| lock(&self.heard).token_failure.clone()) {
                fault = refusal;
            } else if let Some((at, complaint)) = &lock(&self.heard).complaint
                && at.elapsed() < CURRENT_FOR
                && !fault.message.contains(LAST_SEEN)
            {
                fault.message = format!("{}{LAST_SEEN}{complaint}", fault.message);
            }
        }
        crate::rights::name_transactional_id(fault, &self.settings)
    }

    /// The same, for a request that can fail as its connection closes, before the cause is known.
    pub async fn explained<T>(&self, outcome: Result<T>) -> Result<T> {
        if outcome.as_ref().is_err_and(|fault| self.settings.side.is_outage(fault)) {
            let began = Instant::now();
            tokio::time::sleep(LOOK_INTERVAL).await;
            let is_unsettled = |heard: &Heard| heard.is_probing && heard.refusal.is_none();
            while is_unsettled(&lock(&self.heard)) && began.elapsed() < WAIT_FOR_PROBE {
                tokio::time::sleep(LOOK_INTERVAL).await;
            }
        }
        outcome.map_err(|fault| self.explain(fault))
    }

    /// The one that the clients are meeting, if any. It spends the session, so end the work with it.
    pub fn refusal(&self) -> Option<Fault> {
        self.report_refusal().map(|fault| self.explain(fault))
    }

    /// Returns once the clients are being refused, and no sooner than after a grace.
    pub async fn refused(&self) -> Fault {
        tokio::time::sleep(GRACE).await;
        loop {
            match self.refusal() {
                Some(fault) => return fault,
                None => tokio::time::sleep(LOOK_INTERVAL).await,
            }
        }
    }

    /// Awaits `work` and explains its failure, or cancels it if the clients are being refused.
    pub async fn guard<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            outcome = work => self.explained(outcome).await,
            fault = self.refused() => Err(fault),
        }
    }
}
