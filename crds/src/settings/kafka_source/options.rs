//! `source.kafka-config.options`: which of librdkafka's properties a spec may set.
//!
//! The list has each that tunes a consumer and is not deprecated. Others break a guarantee, hold a secret, or would
//! let a resource read the worker's files or run code there, and a later librdkafka may add more of those.

use std::collections::BTreeMap;

use crate::keys;
use crate::resource::{MAX_CLIENT_OPTIONS, NumberOrText};
use crate::settings::SpecError;

const FIELD: &str = "spec.source.kafka-config.options";

pub(crate) const ALLOWED: [&str; 43] = [
    "api.version.request.timeout.ms",
    "broker.address.family",
    "broker.address.ttl",
    "client.dns.lookup",
    "client.rack",
    "client.software.name",
    "client.software.version",
    "connections.max.idle.ms",
    "enable.metrics.push",
    "fetch.error.backoff.ms",
    "fetch.max.bytes",
    "fetch.message.max.bytes",
    "fetch.min.bytes",
    "fetch.queue.backoff.ms",
    "fetch.wait.max.ms",
    "max.in.flight",
    "max.in.flight.requests.per.connection",
    "max.partition.fetch.bytes",
    "message.copy.max.bytes",
    "message.max.bytes",
    "metadata.max.age.ms",
    "metadata.recovery.rebootstrap.trigger.ms",
    "metadata.recovery.strategy",
    "queued.max.messages.kbytes",
    "queued.min.messages",
    "receive.message.max.bytes",
    "reconnect.backoff.max.ms",
    "reconnect.backoff.ms",
    "retry.backoff.max.ms",
    "retry.backoff.ms",
    "socket.keepalive.enable",
    "socket.max.fails",
    "socket.nagle.disable",
    "socket.receive.buffer.bytes",
    "socket.send.buffer.bytes",
    "socket.timeout.ms",
    "ssl.cipher.suites",
    "ssl.curves.list",
    "ssl.sigalgs.list",
    "topic.metadata.propagation.max.ms",
    "topic.metadata.refresh.fast.interval.ms",
    "topic.metadata.refresh.interval.ms",
    "topic.metadata.refresh.sparse",
];

/// They tune membership of a group, and come along when a consumer's settings are copied.
pub(crate) const IGNORED: [&str; 5] = [
    "coordinator.query.interval.ms",
    "heartbeat.interval.ms",
    "max.poll.interval.ms",
    "partition.assignment.strategy",
    "session.timeout.ms",
];

/// The starts of names that users are likely to try, and why each is refused.
const REFUSED: [(&[&str], &str); 12] = [
    (&["isolation.level"], "only committed messages are read"),
    (&["auto.offset.reset"], "offsets that are lost must stall the feed; set source.start-from for the first start"),
    (
        &["group.", "enable.auto.", "auto.commit.", "offset.store."],
        "the feed joins no group, and keeps its offsets in its own checkpoint",
    ),
    (&["check.crcs", "enable.partition.eof"], "the feed needs it to notice damage and the end of a partition"),
    (&["allow.auto.create.topics"], "a topic that is missing must be reported"),
    (&["topic.blacklist"], "it could hide the feed's topic"),
    (&["plugin.", "interceptors"], "a feed may not have its worker load other code"),
    (&["debug", "log_level", "log.", "statistics."], "the worker has its own log and metrics"),
    (&["bootstrap.servers", "metadata.broker.list"], "the brokers are those of source.uri"),
    (&["client.id"], "set source.kafka-config.kafka-client-id"),
    (&["socket.connection.setup.timeout.ms"], "set source.kafka-config.dial-timeout"),
    (
        &["security.", "sasl.", "ssl.", "enable.ssl.", "enable.sasl.", "https."],
        "security is set by the keys of source.kafka-config, and credentials belong in source.secret",
    ),
];

/// No error quotes a value, which could be a misplaced password. librdkafka judges the values.
pub(super) fn resolve(
    written: Option<&BTreeMap<String, NumberOrText>>,
    warnings: &mut Vec<String>,
) -> Result<BTreeMap<String, String>, SpecError> {
    if written.is_some_and(|written| written.len() > MAX_CLIENT_OPTIONS) {
        return Err(SpecError::new(FIELD, format!("may have at most {MAX_CLIENT_OPTIONS} entries")));
    }
    let option = |(name, value): (&String, &NumberOrText)| {
        let (wrong, value) = (|problem| SpecError::new(format!("{FIELD}[{name}]"), problem), value.to_string());
        if !ALLOWED.contains(&name.as_str()) {
            return Err(wrong(match REFUSED.iter().find(|(starts, _)| starts.iter().any(|it| name.starts_with(it))) {
                Some((_, why)) => format!("cannot be set: {why}"),
                None => keys::refusal(name, "option", ALLOWED),
            }));
        }
        if value.contains(char::is_control) {
            return Err(wrong("must be one line of text".to_owned()));
        }
        Ok((name.clone(), value))
    };
    let (ignored, passed): (Vec<_>, Vec<_>) =
        written.into_iter().flatten().partition(|(name, _)| IGNORED.contains(&name.as_str()));
    warnings.extend(ignored.iter().map(|(name, _)| format!("{FIELD}[{name}] has no effect: the feed joins no group")));
    passed.into_iter().map(option).collect()
}
