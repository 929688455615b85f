//! Which protocol a feed names, and in which dialect.

use crate::resource::{Dialect, Sink};
use crate::settings::SpecError;
use crate::settings::sink_uri::{Address, SinkUri};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Debezium,
    DebeziumAvro,
    CanalJson,
    Open,
    Simple,
    Avro,
    Csv,
    /// `debezium` in the dialect `connect`.
    Connect,
    /// `debezium-avro` in the dialect `connect`.
    ConnectAvro,
}

/// The protocols for Kafka. Each one's own name comes before its alias. Case is ignored.
pub(crate) const NAMES: [(&str, Kind); 8] = [
    ("debezium", Kind::Debezium),
    ("debezium-avro", Kind::DebeziumAvro),
    ("canal-json", Kind::CanalJson),
    ("open-protocol", Kind::Open),
    ("default", Kind::Open),
    ("simple", Kind::Simple),
    ("avro", Kind::Avro),
    ("flat-avro", Kind::Avro),
];

pub(crate) const FOR_STORAGE: [(&str, Kind); 2] = [("csv", Kind::Csv), ("canal-json", Kind::CanalJson)];

/// TiCDC knows these names, but writes none of them to Kafka.
pub(crate) const NOT_FOR_KAFKA: [&str; 4] = ["canal", "craft", "csv", "maxwell"];

pub(crate) const ONE_OF: &str = "one of: debezium, debezium-avro, canal-json, open-protocol, simple, avro";
pub(crate) const ONE_FOR_STORAGE: &str = "must be csv or canal-json with a storage sink, here or in the URI";
pub(crate) const NO_ENCODER: &str = "names a format that neither changefeed nor TiCDC writes to Kafka";
pub(crate) const ONLY_IN_DEBEZIUM: &str = "works only with the protocols debezium and debezium-avro";

impl Kind {
    pub(in crate::settings) fn resolve(sink: &Sink, uri: &SinkUri) -> Result<Self, SpecError> {
        let invalid = |problem| Err(SpecError::new(uri.deciding_field("protocol"), problem));
        let name = uri.parameter("protocol").or(sink.protocol.as_deref()).map(str::to_ascii_lowercase);
        let is_storage = matches!(uri.address, Address::Storage { .. });
        let names: &[(&str, Self)] = if is_storage { &FOR_STORAGE } else { &NAMES };
        let is_connect = sink.debezium.as_ref().is_some_and(|debezium| debezium.dialect == Some(Dialect::Connect));
        match names.iter().find(|(known, _)| Some(*known) == name.as_deref()) {
            None if is_storage => invalid(ONE_FOR_STORAGE.to_owned()),
            None => invalid(match name {
                None => format!("is required, here or in the URI; set it to {ONE_OF}"),
                Some(name) if NOT_FOR_KAFKA.contains(&name.as_str()) => format!("{NO_ENCODER}; set it to {ONE_OF}"),
                Some(_) => format!("must be {ONE_OF}"),
            }),
            Some((_, kind)) if !is_connect => Ok(*kind),
            Some((_, Self::Debezium)) => Ok(Self::Connect),
            Some((_, Self::DebeziumAvro)) => Ok(Self::ConnectAvro),
            Some(_) => Err(SpecError::new("spec.sink.debezium.dialect", ONLY_IN_DEBEZIUM)),
        }
    }

    pub(crate) fn is_connect(self) -> bool {
        matches!(self, Self::Connect | Self::ConnectAvro)
    }

    pub(crate) fn uses_registry(self) -> bool {
        matches!(self, Self::Avro | Self::DebeziumAvro | Self::ConnectAvro)
    }

    /// As it follows "the protocol".
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Connect => "debezium in the dialect connect",
            Self::ConnectAvro => "debezium-avro in the dialect connect",
            _ => NAMES.iter().chain(&FOR_STORAGE).find(|(_, kind)| *kind == self).map_or("", |(name, _)| name),
        }
    }
}
