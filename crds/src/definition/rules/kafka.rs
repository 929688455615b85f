//! The rules of `spec.sink` that concern Kafka itself.

use super::{
    Rule, absent_or, has_parameter, holds, is_present, is_storage, is_target, parameter_is, parameter_is_absent_or,
    rule, select, uri_matches,
};
use crate::settings::kafka::ONLY_ALL_ACKS;
use crate::settings::kafka_security::{
    MECHANISMS, NEEDS_SECRET, NO_AWS_IAM, NO_GSSAPI, NOT_A_TOKEN_URL, ONLY_CLIENT_CREDENTIALS,
};
use crate::settings::registry::NO_GLUE;
use crate::settings::sink::NO_ATOMICITY;
use crate::settings::sink_uri::{HAS_CREDENTIALS, NOT_A_SINK, TOKEN_URL};
use crate::settings::syntax::{DURATION, HTTP_URL, PASSWORD_PARAMETER, TOPIC_NAME};

pub(super) const TOPIC_URI: &str = r"^kafka(\+ssl)?://[^/?#]+/+[A-Za-z0-9._-]+/*(\?[^#]*)?$";

pub(super) fn by_field() -> Vec<(&'static str, Vec<Rule>)> {
    vec![
        ("spec.sink", sink_address()),
        ("spec.sink", sink_sizes()),
        ("spec.sink", security()),
        ("spec.sink.kafka-config", kafka_config()),
    ]
}

pub(super) fn uri_has_credentials() -> String {
    format!("self.uri.contains('@') || self.uri.replace('{TOKEN_URL}', 'url=').matches(r'{PASSWORD_PARAMETER}')")
}

fn sink_address() -> Vec<Rule> {
    let shape = uri_matches(TOPIC_URI);
    let bare = uri_matches(r"^kafka(\+ssl)?://[^/?#]+/*(\?[^#]*)?$");
    let shape = format!("{shape} || has(self.debezium) && has({}) && {bare}", select("debezium.topic-prefix"));
    let checkpoint_topic = select("checkpoint-topic");
    let is_target = is_target();
    let dead_letters = select("dead-letter-topic");
    let has_credentials = uri_has_credentials();
    vec![
        rule(".uri", format!("!({has_credentials})"), HAS_CREDENTIALS),
        rule(
            ".uri",
            format!("{has_credentials} || !self.uri.startsWith('kafka') || {shape}"),
            "must be kafka://host:port/topic, where the topic has only letters, digits, '.', '_' and '-'",
        ),
        rule(
            ".uri",
            format!("{has_credentials} || self.uri.startsWith('kafka') || {} || {is_target}", is_storage()),
            NOT_A_SINK,
        ),
        rule(
            ".checkpoint-topic",
            format!("!has({checkpoint_topic}) || {checkpoint_topic}.matches(r'{TOPIC_NAME}')"),
            "may have only letters, digits, '.', '_' and '-'",
        ),
        rule(
            ".checkpoint-topic",
            format!("!has({checkpoint_topic}) || !(self.uri + '?').contains('/' + {checkpoint_topic} + '?')"),
            "must differ from the data topic",
        ),
        rule(
            ".dead-letter-topic",
            format!("!has({dead_letters}) || {dead_letters}.matches(r'{TOPIC_NAME}')"),
            "may have only letters, digits, '.', '_' and '-'",
        ),
        rule(
            ".dead-letter-topic",
            format!("!has({dead_letters}) || !(self.uri + '?').contains('/' + {dead_letters} + '?')"),
            "must differ from every data topic",
        ),
        rule(
            ".dead-letter-topic",
            format!("!has({dead_letters}) || !has({checkpoint_topic}) || {dead_letters} != {checkpoint_topic}"),
            "is the feed's checkpoint topic; choose another",
        ),
        rule(".uri", parameter_is_absent_or("required-acks", "-1"), format!("required-acks {ONLY_ALL_ACKS}")),
        rule(
            ".uri",
            format!("{is_target} || {}", parameter_is_absent_or("transaction-atomicity", "(none)?")),
            format!("transaction-atomicity {NO_ATOMICITY}"),
        ),
        rule(
            ".transaction-atomicity",
            format!("{is_target} || {}", absent_or("transaction-atomicity", "in ['none', '']")),
            NO_ATOMICITY,
        ),
    ]
}

fn sink_sizes() -> Vec<Rule> {
    let positive = |name| {
        let message = format!("{name} must be a positive whole number");
        rule(".uri", parameter_is_absent_or(name, "0*[1-9][0-9]*"), message)
    };
    let (outer, config) = (select("max-message-bytes"), select("kafka-config"));
    let inner = select("kafka-config.max-message-bytes");
    vec![
        positive("max-message-bytes"),
        positive("max-batch-size"),
        positive("partition-num"),
        positive("replication-factor"),
        rule(
            ".max-message-bytes",
            format!("!has({outer}) || !has({config}) || !has({inner}) || {outer} == {inner}"),
            "differs from kafka-config.max-message-bytes; set only one of them",
        ),
    ]
}

/// For a Kafka source too.
pub(super) fn security() -> Vec<Rule> {
    const KEY: &str = "kafka-config.sasl-mechanism";
    let (gssapi, iam) = ("(?i:gssapi)", "(?i:[^&]*iam[^&]*)");
    let any = format!("((?i:plain|scram-sha-256|scram-sha-512|oauthbearer)|{gssapi}|{iam})");
    let (in_key, in_uri) = (|value: &str| holds(KEY, &format!(".matches(r'^{value}$')")), ".uri");
    let logs_in = format!("{} || {}", is_present(KEY), has_parameter("sasl-mechanism"));
    let mut rules = vec![
        rule(&format!(".{KEY}"), format!("!{} || {}", is_present(KEY), in_key(&any)), MECHANISMS),
        rule(in_uri, parameter_is_absent_or("sasl-mechanism", &any), format!("sasl-mechanism {MECHANISMS}")),
        rule(
            "",
            format!("!({logs_in}) || has(self.secret) || {}", is_present("credentials.password")),
            format!("sasl-mechanism {NEEDS_SECRET}"),
        ),
        rule(
            in_uri,
            format!("!{}", has_parameter("(ca|cert|key)")),
            "ca, cert and key name files; put ca.crt, tls.crt and tls.key in the Secret that sink.secret names",
        ),
    ];
    for (value, refusal) in [(gssapi, NO_GSSAPI), (iam, NO_AWS_IAM)] {
        rules.push(rule(&format!(".{KEY}"), format!("!{}", in_key(value)), refusal));
        let in_parameter = parameter_is("sasl-mechanism", value);
        rules.push(rule(in_uri, format!("!{in_parameter}"), format!("sasl-mechanism {refusal}")));
    }
    rules
}

fn kafka_config() -> Vec<Rule> {
    let acks = select("required-acks");
    let own = [
        rule(".required-acks", format!("!has({acks}) || {acks} == -1"), ONLY_ALL_ACKS),
        // CEL's type checker does not know a field that has no type.
        rule(
            ".glue-schema-registry-config",
            "!has(dyn(self).glue__dash__schema__dash__registry__dash__config)",
            NO_GLUE,
        ),
    ];
    own.into_iter().chain(connection()).collect()
}

/// For a Kafka source's `kafka-config` too.
pub(super) fn connection() -> Vec<Rule> {
    let (timeout, client_id) = (select("dial-timeout"), select("kafka-client-id"));
    vec![
        rule(
            ".sasl-oauth-grant-type",
            absent_or("sasl-oauth-grant-type", "== 'client_credentials'"),
            ONLY_CLIENT_CREDENTIALS,
        ),
        rule(
            ".sasl-oauth-token-url",
            absent_or("sasl-oauth-token-url", &format!(".matches(r'{HTTP_URL}')")),
            NOT_A_TOKEN_URL,
        ),
        rule(
            ".dial-timeout",
            format!("!has({timeout}) || {timeout}.matches(r'{DURATION}') && {timeout}.matches('[1-9]')"),
            "must be a positive duration, such as 10s",
        ),
        rule(
            ".kafka-client-id",
            format!("!has({client_id}) || {client_id}.matches(r'{TOPIC_NAME}')"),
            "may have only letters, digits, '.', '_' and '-'",
        ),
    ]
}
