//! The source's topic, and the questions about it that need no consumer.

mod link;
mod places;
mod retention;

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use changefeed_crds::settings::KafkaSourceSettings;
use changefeed_kafka_client::{Cluster, Connector, Rotation, Side, lock};
use changefeed_model::{Findings, Result, Secrets, Share};

pub(crate) use self::link::{Link, Shape, failure};
pub use self::places::{describe_share, is_in_topic};
pub use self::retention::Retention;

/// How long a partition's leader may fail to answer. That is enough for the brokers to elect another.
pub(crate) const MAX_SILENCE: Duration = Duration::from_secs(20);

/// It reads the Secrets and connects at first use. Its clones share one connection.
#[derive(Clone)]
pub struct Topic {
    pub settings: Arc<KafkaSourceSettings>,
    connector: Connector,
    link: Arc<Mutex<Option<Link>>>,
    /// That of the source which is open, if one is.
    rotation: Arc<Mutex<Weak<Rotation>>>,
}

impl Topic {
    pub fn new(settings: KafkaSourceSettings, secrets: Arc<dyn Secrets>) -> Self {
        let cluster = Cluster {
            side: Side::Source,
            brokers: settings.brokers.clone(),
            client_id: settings.client_id.clone(),
            dial_timeout: settings.dial_timeout,
            credentials: settings.credentials.clone(),
            security: settings.security.clone(),
            transactional_id: None,
        };
        let (link, rotation) = Default::default();
        Self { settings: Arc::new(settings), connector: Connector::new(cluster, secrets), link, rotation }
    }

    /// Checks the options, the login, the topic, its partitions and the right to read them.
    pub async fn check(&self, workers: u32) -> Findings {
        let examine = async {
            let link = self.link()?;
            link.check_options().await?;
            let (shape, mut warnings) = (link.shape().await?, Vec::from_iter(link.session.warning()));
            let read = link.partitions(&shape, &Share::default()).len();
            if read < workers as usize {
                warnings.push(format!(
                    "The feed has {workers} workers for {read} partitions, so some have nothing to read, and \
                     hold back the feed's watermarks. Lower spec.workers."
                ));
            }
            Ok(Findings { problems: Vec::new(), warnings })
        };
        examine.await.unwrap_or_else(|fault| Findings { problems: vec![fault], warnings: Vec::new() })
    }

    /// Set for as long as an open source keeps its earlier credentials, since the Secret's new ones do not work.
    pub fn rotation_warning(&self) -> Option<String> {
        lock(&self.rotation).upgrade()?.warning()
    }

    /// Tries each change of the Secrets, until the result is dropped.
    pub(crate) fn watch_secrets(&self, link: &Link) -> Arc<Rotation> {
        let settings = self.settings.clone();
        let rotation = Arc::new(Rotation::watch(&link.connector, &link.session, move |trial| {
            let settings = settings.clone();
            async move { Link::new(settings, &trial)?.shape().await.map(drop) }
        }));
        *lock(&self.rotation) = Arc::downgrade(&rotation);
        rotation
    }

    /// With the Secrets as they are now.
    pub(crate) fn link(&self) -> Result<Link> {
        let (session, mut kept) = (self.connector.renew()?, lock(&self.link));
        match kept.as_ref().filter(|link| Arc::ptr_eq(&link.session, &session)) {
            Some(link) => Ok(link.clone()),
            None => Ok(kept.insert(Link::new(self.settings.clone(), &self.connector)?).clone()),
        }
    }
}
