//! A feed's file, and the source, encoder and destination that it describes.

mod upstream;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use changefeed_crds::manifest::Manifest;
use changefeed_crds::settings::{ConnectSettings, Settings, SinkSettings, SourceMode, StartFrom};
use changefeed_model::{
    Boundary, Checkpoint, ClaimStore, Destination, Encoder, Fault, Identity, Reason, Registry, Result, Share, TableDef,
    Tso,
};
use changefeed_source_mysql::{captures_a_table, check_readable, check_tables};
use serde_json::json;
use sha2::{Digest, Sha256};

pub use self::upstream::{Distance, Retention};
use self::upstream::{Upstream, claims_of};
use crate::pipeline::Goal;
use crate::secrets::FeedSecrets;

/// The kind of request that a Debezium offset is.
const HANDOVER: &str = "debezium-offset";

#[derive(Clone)]
pub struct Feed {
    pub settings: Settings,
    pub secrets: FeedSecrets,
    /// The whole feed, but for `for_worker`.
    pub share: Share,
    upstream: Upstream,
}

impl Feed {
    /// `secrets_dir` holds the Secrets that the file lacks.
    pub fn load(path: &Path, secrets_dir: Option<PathBuf>) -> Result<Self> {
        let manifest = read_manifest(path)?;
        let settings = manifest.settings().map_err(|error| invalid(path, error))?;
        let secrets = FeedSecrets::new(settings.namespace.clone(), path.to_owned(), manifest, secrets_dir);
        let upstream = Upstream::new(&settings.source, Arc::new(secrets.clone()));
        Ok(Self { settings, secrets, share: Share::default(), upstream })
    }

    pub fn identity(&self) -> Identity {
        let uid = self.secrets.manifest.feed.metadata.uid.clone();
        Identity { feed: format!("{}/{}", self.settings.namespace, self.settings.name), uid }
    }

    pub fn goal(&self) -> Goal {
        let rules = self.secrets.manifest.feed.spec.filter.as_ref().map(|filter| &filter.rules);
        let Settings { source, target_ts, filter, .. } = &self.settings;
        // Checkpoints hold the digest, so it must stay the same for a feed that ignores case.
        let tables = if filter.is_case_sensitive { json!([rules, "case-sensitive"]) } else { json!([rules]) };
        // Only a snapshot has more to do when tables are added.
        let end = json!([target_ts, (source.mode() == SourceMode::Snapshot).then_some(tables)]);
        let digest = hex::encode(&Sha256::digest(end.to_string())[..16]);
        Goal { target_ts: target_ts.map(Tso), trusts_clock: true, digest }
    }

    /// The requests that a first start handles.
    pub fn first_requests(&self) -> BTreeMap<String, String> {
        match self.settings.source.start_from() {
            StartFrom::Debezium(offset) => [(HANDOVER.to_owned(), offset.to_string())].into(),
            _ => BTreeMap::new(),
        }
    }

    /// Fails if the feed is to take over from Debezium, and its checkpoint is another run's. One left by a trial beside
    /// the connector lies beyond the offset, and the connector's topics would never get the rows in between.
    pub fn check_handover(&self, stored: &Checkpoint) -> Result<()> {
        match self.first_requests().get(HANDOVER) {
            Some(offset) if stored.requests.get(HANDOVER) != Some(offset) => {
                let message = format!(
                    "source.start-from: the feed has a checkpoint, at {}, from a run that did not begin at the \
                     Debezium offset ({offset})",
                    stored.position
                );
                Err(Fault::new(Reason::ErrStartPosition, message).with_remedy(
                    "To start at the offset, add a request with rewind: {to: {debezium-offset: OFFSET}}. To go on \
                     from the checkpoint, remove start-from.",
                ))
            }
            _ => Ok(()),
        }
    }

    /// Fails if the feed cannot go on from this checkpoint. It writes nothing.
    pub async fn check_resumable(&self, stored: &Checkpoint) -> Result<()> {
        if self.has_finished(stored) {
            return Ok(());
        }
        self.check_handover(stored)?;
        self.check_position(stored).await
    }

    pub fn has_finished(&self, stored: &Checkpoint) -> bool {
        stored.finished == Some(self.goal().digest)
    }

    pub fn destination(&self) -> Box<dyn Destination> {
        let (Settings { sink, protocol, codec, .. }, secrets) = (&self.settings, Arc::new(self.secrets.clone()));
        match sink.clone() {
            SinkSettings::Kafka(kafka) => changefeed_sink_kafka::destination(kafka, secrets),
            SinkSettings::Storage(storage) => {
                changefeed_sink_storage::destination(storage, changefeed_codecs::file_format(protocol, codec), secrets)
            }
            SinkSettings::Mysql(target) => {
                let source = self.source_schema();
                changefeed_sink_mysql::destination(target, self.identity().feed, secrets, source)
            }
        }
    }

    pub fn encoder(&self, tables: &[Arc<TableDef>]) -> Box<dyn Encoder> {
        match self.settings.sink {
            SinkSettings::Mysql(_) => changefeed_sink_mysql::encoder(),
            _ => changefeed_codecs::encoder(&self.settings.protocol, &self.settings.codec, tables),
        }
    }

    pub fn registry(&self) -> Option<Arc<dyn Registry>> {
        Some(changefeed_registry::client(self.settings.registry.clone()?, Arc::new(self.secrets.clone())))
    }

    pub fn claim_store(&self) -> Option<Arc<dyn ClaimStore>> {
        let store = claims_of(&self.settings.codec)?;
        Some(changefeed_claims::store(store.clone(), Arc::new(self.secrets.clone())))
    }

    /// Returns warnings about the tables as they are at that place, and about the rules that match none.
    pub fn check_tables(&self, at: &Boundary) -> Vec<String> {
        let unmatched = changefeed_filter::UnmatchedRules::new(&self.settings).follow(&at.catalog);
        [self.check_definitions(at), unmatched.unwrap_or_default()].concat()
    }

    pub fn check_definitions(&self, at: &Boundary) -> Vec<String> {
        match self.settings.sink {
            SinkSettings::Mysql(_) => Vec::from_iter(check_readable(&at.catalog, &self.settings.filter)),
            SinkSettings::Kafka(_) | SinkSettings::Storage(_) => check_tables(&at.catalog, &self.settings.filter),
        }
    }

    /// A hint for the log and for `check`. Status names each rule instead, for as long as it matches nothing.
    pub fn lack_of_tables(&self, at: &Boundary) -> Option<&'static str> {
        (self.settings.source.mysql().is_some() && !captures_a_table(&at.catalog, &self.settings.filter)).then_some(
            "filter.rules match no table that the user can see yet. Rules are wildcards such as shop.*, and not \
             regular expressions.",
        )
    }

    /// `None` unless the feed writes Debezium's own dialect.
    pub fn connect_settings(&self) -> Option<&ConnectSettings> {
        self.settings.protocol.connect()
    }
}

pub fn read_manifest(path: &Path) -> Result<Manifest> {
    let file = std::fs::File::open(path)
        .map_err(|error| invalid(path, error).with_remedy("Give a YAML or JSON file that holds a Changefeed."))?;
    Manifest::read(file).map_err(|error| invalid(path, error))
}

fn invalid(path: &Path, cause: impl std::fmt::Display) -> Fault {
    Fault::new(Reason::ErrInvalidSpec, format!("{}: {cause}", path.display()))
}
