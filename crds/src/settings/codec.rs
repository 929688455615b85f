//! Resolves what the protocols share.

use jiff::tz::{Offset, TimeZone, TimeZoneDatabase};

use super::connect::ONLY_IN_TICDC;
use super::protocol::Kind;
use super::{CodecSettings, LargeMessages, LineSettings, PayloadCompression, SinkSettings, SpecError, syntax};
use crate::resource::Sink;

pub(crate) const NOT_A_TERMINATOR: &str = "must be \"\\r\\n\" or \"\\n\"; in YAML, write it in double quotes";

pub(super) fn resolve(
    kind: Kind,
    sink: &Sink,
    resolved: &SinkSettings,
    large_messages: LargeMessages,
) -> Result<CodecSettings, SpecError> {
    let config = sink.kafka_config.clone().unwrap_or_default();
    let files = sink.storage.cloud_storage_config.clone().unwrap_or_default();
    let is_raw = config.output_raw_change_event.or(files.output_raw_change_event).unwrap_or(false);
    let compression = config.large_message_handle.and_then(|handle| handle.large_message_handle_compression);
    let compression = compression.unwrap_or_default();

    let only_in_ticdc = [
        ("time-zone", sink.time_zone.is_some()),
        ("kafka-config.output-raw-change-event", is_raw),
        ("kafka-config.large-message-handle.large-message-handle-compression", compression != PayloadCompression::None),
    ];
    if let Some((key, _)) = only_in_ticdc.into_iter().find(|(_, is_set)| *is_set && kind.is_connect()) {
        return Err(SpecError::new(format!("spec.sink.{key}"), ONLY_IN_TICDC));
    }
    Ok(CodecSettings {
        time_zone: time_zone(sink)?,
        splits_key_changes: !is_raw,
        large_messages,
        compression: if kind.uses_registry() { PayloadCompression::None } else { compression },
        lines: resolved.storage().map(|_| lines(sink, files.output_column_id.unwrap_or(false))).transpose()?,
    })
}

fn lines(sink: &Sink, output_column_id: bool) -> Result<LineSettings, SpecError> {
    let terminator = sink.storage.terminator.clone().unwrap_or(LineSettings::default().terminator);
    if !matches!(terminator.as_str(), "\r\n" | "\n") {
        return Err(SpecError::new("spec.sink.terminator", NOT_A_TERMINATOR));
    }
    Ok(LineSettings { terminator, output_column_id })
}

/// The bundled database gives the operator and each worker the same answer.
pub(super) fn time_zone(sink: &Sink) -> Result<TimeZone, SpecError> {
    let Some(text) = sink.time_zone.as_deref() else { return Ok(TimeZone::UTC) };
    let zone = match syntax::offset(text) {
        Some(seconds) => Offset::from_seconds(seconds).map(TimeZone::fixed),
        None => TimeZoneDatabase::bundled().get(text),
    };
    let problem = "must be an IANA name such as Asia/Shanghai or UTC, or an offset such as +08:00";
    zone.ok().filter(|zone| !zone.is_unknown()).ok_or_else(|| SpecError::new("spec.sink.time-zone", problem))
}
