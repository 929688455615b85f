//! In which form changes reach the sink, and what else that takes.

use super::protocol::{self, Kind};
use super::sink_uri::SinkUri;
use super::{
    CodecSettings, Protocol, RegistrySettings, SinkSettings, SpecError, Stubs, Volume, codec, large_messages, registry,
    storage,
};
use crate::resource::Sink;

pub(super) struct Encoding {
    pub protocol: Protocol,
    pub codec: CodecSettings,
    pub registry: Option<RegistrySettings>,
    pub volume: Option<Volume>,
}

impl Encoding {
    pub fn of_target() -> Self {
        let codec = CodecSettings { splits_key_changes: false, ..CodecSettings::default() };
        Self { protocol: Protocol::Sql, codec, registry: None, volume: None }
    }

    pub fn resolve(
        kind: Kind,
        spec: &Sink,
        uri: &SinkUri,
        sink: &mut SinkSettings,
        warnings: &mut Vec<String>,
    ) -> Result<Self, SpecError> {
        let protocol = protocol::resolve(kind, spec, uri, sink.kafka(), warnings)?;
        let registry = registry::resolve(kind, spec, uri)?;
        let (large_messages, mut volume) = large_messages::resolve(&protocol, spec, warnings)?;
        match sink {
            SinkSettings::Kafka(kafka) => kafka.stubs = Stubs::of(&large_messages, registry.is_some()),
            SinkSettings::Storage(files) => volume = storage::volume(spec, files)?,
            SinkSettings::Mysql(_) => {}
        }
        Ok(Self { protocol, codec: codec::resolve(kind, spec, sink, large_messages)?, registry, volume })
    }
}
