//! The rules of a Kafka source. Where a key is the sink's too, so is its rule.

use super::source::is_kafka;
use super::{Rule, absent_or, is_present, kafka, protocol, rule, select, size_within};
use crate::settings::kafka_source::writer::for_source;
use crate::settings::kafka_source::{NEEDS_VOLUME, NOT_SORT_MEMORY, ONLY_SYNCHRONIZED, SORT_MEMORY_SIZES, options};
use crate::settings::protocol::kind::ONE_OF;
use crate::settings::source::{KAFKA_KEYS, MYSQL_KEYS, ONLY_FOLLOW, ONLY_KAFKA};
use crate::settings::syntax::{DURATION, NOT_A_TIMEOUT};

pub(super) fn by_field() -> Vec<(&'static str, Vec<Rule>)> {
    vec![
        ("spec.source", foreign_keys()),
        ("spec.source", own()),
        ("spec.source", of_sink(kafka::security()).into_iter().map(only_for_kafka).collect()),
        ("spec.source", of_sink(protocol::schema_registry()).into_iter().map(only_for_kafka).collect()),
        ("spec.source.sort-memory", vec![rule("", size_within(SORT_MEMORY_SIZES), NOT_SORT_MEMORY)]),
        ("spec.source.kafka-config", of_sink(kafka::connection())),
        ("spec.source.kafka-config", vec![client_options()]),
        ("spec.source.kafka-config.large-message-handle", of_sink(protocol::claim_store("true", NEEDS_VOLUME))),
    ]
}

fn of_sink(rules: Vec<Rule>) -> Vec<Rule> {
    rules.into_iter().map(|rule| Rule { message: for_source(&rule.message), ..rule }).collect()
}

fn only_for_kafka(rule: Rule) -> Rule {
    Rule { rule: format!("!{} || ({})", is_kafka("uri"), rule.rule), ..rule }
}

fn foreign_keys() -> Vec<Rule> {
    let is_kafka = is_kafka("uri");
    let of_kafka =
        KAFKA_KEYS.map(|key| rule(&format!(".{key}"), format!("{is_kafka} || !{}", is_present(key)), ONLY_KAFKA));
    let of_mysql = MYSQL_KEYS.map(|(key, why)| rule(&format!(".{key}"), format!("!{}", is_present(key)), why));
    let follows = rule(".mode", absent_or("mode", "== 'follow'"), ONLY_FOLLOW);
    of_kafka.into_iter().chain(of_mysql.into_iter().chain([follows]).map(only_for_kafka)).collect()
}

fn own() -> Vec<Rule> {
    let (timeout, synchronizes) = (select("idle-timeout"), select("synchronize-partitions"));
    vec![
        only_for_kafka(rule(
            ".protocol",
            protocol::is_protocol(|_| true),
            format!("is required with a Kafka source, here or in the URI, and must be {ONE_OF}"),
        )),
        rule(".idle-timeout", format!("!has({timeout}) || has({synchronizes}) && {synchronizes}"), ONLY_SYNCHRONIZED),
        rule(
            ".idle-timeout",
            format!("!has({timeout}) || {timeout}.matches(r'{DURATION}') && {timeout}.matches('[1-9]')"),
            NOT_A_TIMEOUT,
        ),
    ]
}

/// It sits above the map, so that its error quotes no value.
fn client_options() -> Rule {
    let allowed =
        Vec::from_iter(options::ALLOWED.iter().chain(&options::IGNORED).map(|name| format!("'{name}'"))).join(", ");
    let message = format!(
        "has a property that cannot be set, since it is unknown, concerns security or could break a guarantee; it \
         takes: {}",
        options::ALLOWED.join(", ")
    );
    rule(".options", absent_or("options", &format!(".all(name, name in [{allowed}])")), message)
}
