//! What a feed asks of its source, which is a database or a topic.

use std::sync::Arc;
use std::time::Duration;

use changefeed_crds::settings::{
    ClaimCheckSettings, CodecSettings, LargeMessages, SinkSettings, SourceSettings, StartFrom,
};
use changefeed_model::{
    Boundary, Checkpoint, Cursor, Fault, Findings, Part, Position, Reason, Result, Secrets, SourceSchema, TableDef,
    Transform,
};
use changefeed_source_kafka::{self as kafka, KafkaSource, KeyOnly, Topic, Wiring};
use changefeed_source_mysql::{self as mysql, Located, MysqlSource, Server};

use super::Feed;
use crate::transformed::{self, Opened};

#[derive(Clone)]
#[expect(clippy::large_enum_variant, reason = "a feed has one")]
pub(super) enum Upstream {
    Mysql(Server),
    Kafka(Topic),
}

/// How long the source keeps its log.
pub enum Retention {
    Mysql(mysql::Retention),
    Kafka(kafka::Retention),
}

/// How much of the log lies beyond a position.
#[derive(Clone, Copy)]
pub enum Distance {
    Bytes(u64),
    Offsets(u64),
}

impl Upstream {
    pub(super) fn new(settings: &SourceSettings, secrets: Arc<dyn Secrets>) -> Self {
        match settings.clone() {
            SourceSettings::Mysql(settings) => Self::Mysql(Server::new(*settings, secrets)),
            SourceSettings::Kafka(settings) => Self::Kafka(Topic::new(*settings, secrets)),
        }
    }
}

impl Feed {
    pub async fn check_source(&self) -> Findings {
        match &self.upstream {
            Upstream::Mysql(server) => mysql::check_server(server, &self.settings.filter).await,
            Upstream::Kafka(topic) => topic.check(self.settings.workers.count).await,
        }
    }

    pub async fn check_position(&self, stored: &Checkpoint) -> Result<()> {
        let cursor = &*stored.position.boundary.cursor;
        match &self.upstream {
            Upstream::Mysql(_) if kafka::is_in_topic(cursor) => Err(in_topic()),
            Upstream::Mysql(server) => mysql::check_position(server.clone(), cursor).await,
            Upstream::Kafka(topic) => topic.check_position(&stored.position, &stored.seat.share).await,
        }
    }

    pub async fn locate(&self, to: &StartFrom, saved: Option<&Boundary>) -> Result<Located> {
        match &self.upstream {
            Upstream::Mysql(server) => {
                let saved = saved.filter(|saved| !kafka::is_in_topic(&*saved.cursor));
                mysql::locate(server.clone(), &self.settings.filter, to, saved).await
            }
            Upstream::Kafka(topic) => topic.locate(to).await.map(undated),
        }
    }

    /// Where a reset leads that gives up only the offsets that a topic has lost. `None` for any other `cause`.
    pub async fn past_gap(&self, position: &Position, cause: &Fault) -> Result<Option<Located>> {
        match &self.upstream {
            Upstream::Kafka(topic) if cause.reason == Reason::ErrOffsetsLost => {
                topic.past_gap(position).await.map(undated).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// The one position from which the successors of these workers start.
    pub fn join(&self, parts: &[Part]) -> Result<Position> {
        // By the checkpoints, since a request may be about to move the feed to another kind of source.
        match parts.iter().any(|part| kafka::is_in_topic(&*part.position.boundary.cursor)) {
            true => kafka::join(parts),
            false => mysql::join(parts),
        }
    }

    /// What this worker has, for status. `tables` are its own.
    pub fn describe_share(&self, tables: &[Arc<TableDef>], at: &Boundary) -> String {
        match (&self.upstream, tables.len()) {
            (Upstream::Mysql(_), 1) => "1 table".to_owned(),
            (Upstream::Mysql(_), count) => format!("{count} tables"),
            (Upstream::Kafka(_), _) => kafka::describe_share(&*at.cursor, &self.share),
        }
    }

    /// `cursor` is the checkpoint's, if there is one.
    pub async fn retention(&self, cursor: Option<&dyn Cursor>) -> Result<Retention> {
        match &self.upstream {
            Upstream::Mysql(server) => mysql::Retention::read(server.clone()).await.map(Retention::Mysql),
            Upstream::Kafka(topic) => topic.retention(cursor, &self.share).await.map(Retention::Kafka),
        }
    }

    /// Set while a running source cannot take up its changed Secret.
    pub fn rotation_warning(&self) -> Option<String> {
        if let Upstream::Kafka(topic) = &self.upstream { topic.rotation_warning() } else { None }
    }

    pub async fn distance(&self, position: &dyn Cursor) -> Result<Option<Distance>> {
        match &self.upstream {
            Upstream::Mysql(server) => Ok(mysql::bytes_after(server.clone(), position).await?.map(Distance::Bytes)),
            Upstream::Kafka(topic) => Ok(Some(Distance::Offsets(topic.offsets_after(position, &self.share).await?))),
        }
    }

    pub(super) fn source_schema(&self) -> Arc<dyn SourceSchema> {
        let filter = self.settings.filter.clone();
        match &self.upstream {
            Upstream::Mysql(server) => mysql::source_schema(server.clone(), filter),
            Upstream::Kafka(topic) => {
                let format = changefeed_codecs::message_format(&topic.settings.protocol, &topic.settings.codec);
                kafka::source_schema(filter, format, topic.settings.has_watermarks)
            }
        }
    }

    pub async fn open_source(&self, resume_from: Option<Position>) -> Result<Opened> {
        let (filter, transforms) = (&self.settings.filter, self.transforms()?);
        match &self.upstream {
            Upstream::Mysql(server) => {
                let (announces, from) = (self.connect_settings().is_some(), resume_from.map(|from| from.boundary));
                let mut source =
                    MysqlSource::open(server.clone(), filter.clone(), &self.share, announces, from).await?;
                // A database keeps its own account of which tables share a target.
                let has_targets = self.settings.routing.dispatchers.iter().any(|rule| rule.has_target());
                if has_targets && self.settings.sink.mysql().is_none() {
                    source.meet_at_new_names();
                }
                let mut tables = transformed::captured(&source, filter);
                tables.retain(|table| source.owns(&table.name));
                let is_mariadb = source.is_mariadb();
                Ok(Opened { is_mariadb, ..transformed::open(Box::new(source), tables, transforms) })
            }
            Upstream::Kafka(topic) => {
                let source = KafkaSource::open(topic, self.wiring(topic), &self.share, resume_from).await?;
                let tables = transformed::captured(&source, filter);
                Ok(transformed::open(Box::new(source), tables, transforms))
            }
        }
    }

    /// Filters judge the source's own names and values. Masks must see even the DDL that a filter drops.
    fn transforms(&self) -> Result<Vec<Box<dyn Transform>>> {
        let transforms = [
            changefeed_route::guard(&self.settings),
            changefeed_filter::transform(&self.settings)?,
            changefeed_route::transform(&self.settings, &self.secrets)?,
        ];
        Ok(transforms.into_iter().flatten().collect())
    }

    fn wiring(&self, topic: &Topic) -> Wiring {
        let (source, secrets) = (&topic.settings, Arc::new(self.secrets.clone()));
        let key_only = match (&self.settings.sink, &self.settings.codec.large_messages) {
            (SinkSettings::Mysql(_), _) => KeyOnly::Deletes,
            (SinkSettings::Kafka(_), LargeMessages::HandleKeyOnly) if self.connect_settings().is_none() => KeyOnly::All,
            _ => KeyOnly::None,
        };
        Wiring {
            format: changefeed_codecs::message_format(&source.protocol, &source.codec),
            registry: source.registry.clone().map(|registry| changefeed_registry::client(registry, secrets.clone())),
            claims: claims_of(&source.codec).map(|store| changefeed_claims::store(store.clone(), secrets)),
            filter: self.settings.filter.clone(),
            key_only,
            applies_ddl: self.settings.sink.kafka().is_none(),
        }
    }

    /// Looks at the registry that the source's messages need, if they do.
    pub async fn check_source_registry(&self) -> Findings {
        let Some(settings) = self.settings.source.kafka().and_then(|kafka| kafka.registry.clone()) else {
            return Findings::default();
        };
        let findings = changefeed_registry::client(settings, Arc::new(self.secrets.clone())).check(&[]).await;
        Findings { problems: findings.problems.into_iter().map(kafka::of_source_registry).collect(), ..findings }
    }
}

impl Retention {
    pub fn period(&self) -> Option<Duration> {
        match self {
            Self::Mysql(retention) => retention.period(),
            Self::Kafka(retention) => retention.period,
        }
    }

    /// `behind` is the age of the checkpoint, if there is one.
    pub fn warnings(&self, behind: Option<Duration>) -> Vec<String> {
        match self {
            Self::Mysql(retention) => retention.warnings(behind),
            Self::Kafka(retention) => retention.warnings.clone(),
        }
    }

    /// How much of the period a checkpoint of that age has used. A topic's ages while its writer is away, at no risk.
    pub fn used(&self, age: Duration) -> Duration {
        if matches!(self, Self::Kafka(retention) if !retention.is_behind) { Duration::ZERO } else { age }
    }
}

pub(super) fn claims_of(codec: &CodecSettings) -> Option<&ClaimCheckSettings> {
    if let LargeMessages::ClaimCheck(store) = &codec.large_messages { Some(store) } else { None }
}

/// A topic's changes keep their writer's timestamps, so the present has no bearing on them.
fn undated(position: Position) -> Located {
    Located { position, now_millis: 0 }
}

fn in_topic() -> Fault {
    Fault::new(Reason::ErrSourceChanged, "the checkpoint is in a Kafka topic, and source.uri names a database")
}
