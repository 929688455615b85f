//! The rules of the protocols, their registry and their large messages.

use super::{
    Rule, has_credentials, has_parameter, holds, is_present, is_storage, is_target, names_object, parameter_is, rule,
    select, uri_matches,
};
use crate::settings::connect::{CONNECT_KEYS, ONLY_IN_CONNECT, ONLY_IN_TICDC};
use crate::settings::protocol::kind::{
    FOR_STORAGE, NAMES, NO_ENCODER, NOT_FOR_KAFKA, ONE_FOR_STORAGE, ONE_OF, ONLY_IN_DEBEZIUM,
};
use crate::settings::protocol::{Kind, NO_ROW_KEY, START_TS_ONLY_IN_DEBEZIUM};
use crate::settings::syntax::{HTTP_URL, MOUNTED_FOLDER, NOT_AN_HTTP_URL, STORE_CREDENTIAL, TOPIC_NAME};
use crate::settings::{URI_PARAMETERS, large_messages, registry, store};

const HANDLE: &str = "kafka-config.large-message-handle";

pub(super) fn by_field() -> Vec<(&'static str, Vec<Rule>)> {
    vec![
        ("spec.sink", protocol()),
        ("spec.sink", connect()),
        ("spec.sink", schema_registry()),
        ("spec.sink", stubs()),
        ("spec.sink.debezium", dialect()),
        ("spec.sink.kafka-config.large-message-handle", claims()),
    ]
}

fn protocol() -> Vec<Rule> {
    let is_named = format!("({} || has(self.protocol))", has_parameter("protocol"));
    let (is_known, has_no_encoder) = (is_protocol(|_| true), protocol_is_one_of(&NOT_FOR_KAFKA));
    let (is_storage, is_for_storage) = (is_storage(), protocol_is_one_of(&FOR_STORAGE.map(|(name, _)| name)));
    let is_other = format!("{is_storage} || {}", is_target());
    vec![
        rule(".protocol", format!("!{is_storage} || {is_for_storage}"), ONE_FOR_STORAGE),
        rule(
            ".protocol",
            format!("{is_other} || {is_named}"),
            format!("is required, here or in the URI; set it to {ONE_OF}"),
        ),
        rule(".protocol", format!("{is_other} || !{has_no_encoder}"), format!("{NO_ENCODER}; set it to {ONE_OF}")),
        rule(
            ".protocol",
            format!("{is_other} || !{is_named} || {is_known} || {has_no_encoder}"),
            format!("must be {ONE_OF}; a protocol in the URI beats this key"),
        ),
        rule(
            ".debezium.include-start-ts",
            format!("!{} || !{}", is_on("debezium-include-start-ts"), is_protocol(|kind| kind != Kind::Debezium)),
            format!("include-start-ts (debezium-include-start-ts in the URI) {START_TS_ONLY_IN_DEBEZIUM}"),
        ),
        rule(".kafka-config.codec-config.output-row-key", format!("!{}", is_on("output-row-key")), NO_ROW_KEY),
    ]
}

fn connect() -> Vec<Rule> {
    let is_connect = holds("debezium.dialect", "== 'connect'");
    let refuse = |key: &str, is_set: String, why| rule(&format!(".{key}"), format!("!{is_connect} || !{is_set}"), why);
    let (raw, compression) =
        ("kafka-config.output-raw-change-event", format!("{HANDLE}.large-message-handle-compression"));
    let is_another = is_protocol(|kind| !matches!(kind, Kind::Debezium | Kind::DebeziumAvro));
    vec![
        refuse("debezium.dialect", is_another, ONLY_IN_DEBEZIUM),
        refuse("time-zone", is_present("time-zone"), ONLY_IN_TICDC),
        refuse(raw, holds(raw, "== true"), ONLY_IN_TICDC),
        refuse(&compression, holds(&compression, "!= 'none'"), ONLY_IN_TICDC),
    ]
}

fn dialect() -> Vec<Rule> {
    let is_connect = "(has(self.dialect) && self.dialect == 'connect')";
    let only_if = |holds: &str, key, why| rule(&format!(".{key}"), format!("{holds} || !has({})", select(key)), why);
    let prefix = select("topic-prefix");
    let others = [
        only_if(&format!("!{is_connect}"), "output-old-value", ONLY_IN_TICDC),
        rule(
            ".topic-prefix",
            format!("!has({prefix}) || {prefix}.matches(r'{TOPIC_NAME}')"),
            "may have only letters, digits, '.', '_' and '-'",
        ),
    ];
    CONNECT_KEYS.into_iter().map(|key| only_if(is_connect, key, ONLY_IN_CONNECT)).chain(others).collect()
}

/// For a Kafka source too.
pub(super) fn schema_registry() -> Vec<Rule> {
    const KEY: &str = "schema-registry";
    let (url, has_credentials) = (select(KEY), has_credentials(KEY));
    let is_named = format!("({} || has({url}))", has_parameter(KEY));
    let on_key = |holds: String, why: &str| rule(".schema-registry", holds, why);
    vec![
        on_key(format!("{is_named} || !{}", is_protocol(Kind::uses_registry)), registry::REQUIRED),
        on_key(format!("!{is_named} || !{}", is_protocol(|kind| kind == Kind::Debezium)), registry::NOT_IN_DEBEZIUM),
        on_key(format!("!has({url}) || !({has_credentials})"), registry::HAS_CREDENTIALS),
        on_key(format!("!has({url}) || {has_credentials} || {url}.matches(r'{HTTP_URL}')"), NOT_AN_HTTP_URL),
        rule(
            ".uri",
            format!("!{}", uri_matches(&format!("[?&]{KEY}=[^&]*%40"))),
            format!("{KEY} {}", registry::HAS_CREDENTIALS),
        ),
        names_object("schema-registry-secret", "Secret"),
    ]
}

fn stubs() -> Vec<Rule> {
    let (option, raw) = (format!("{HANDLE}.large-message-handle-option"), format!("{HANDLE}.claim-check-raw-value"));
    let (has_stubs, has_claims) = (holds(&option, "!= 'none'"), holds(&option, "== 'claim-check'"));
    let (is_canal, is_open) = (is_protocol(|kind| kind == Kind::CanalJson), is_protocol(|kind| kind == Kind::Open));
    vec![
        rule(
            &format!(".{option}"),
            format!("!{has_stubs} || !{}", is_protocol(Kind::uses_registry)),
            large_messages::NOT_IN_AVRO,
        ),
        rule(
            &format!(".{option}"),
            format!("!{has_stubs} || !{is_canal} || {}", is_on("enable-tidb-extension")),
            large_messages::NEEDS_EXTENSION,
        ),
        rule(
            &format!(".{raw}"),
            format!("!{has_claims} || !{is_open} || !{}", holds(&raw, "== true")),
            large_messages::NO_RAW_VALUE,
        ),
    ]
}

fn claims() -> Vec<Rule> {
    let has_claims = holds("large-message-handle-option", "== 'claim-check'");
    let has_store = format!("!{has_claims} || has({})", select("claim-check-storage-uri"));
    let needs_store = rule(".claim-check-storage-uri", has_store, large_messages::NEEDS_STORE);
    [needs_store].into_iter().chain(claim_store(&has_claims, large_messages::NEEDS_VOLUME)).collect()
}

/// For a Kafka source too. `has_claims` tests whether the store is in use.
pub(super) fn claim_store(has_claims: &str, needs_volume: &str) -> Vec<Rule> {
    const KEY: &str = "claim-check-storage-uri";
    let (uri, volume) = (select(KEY), select("claim-check-volume"));
    let has_credentials =
        format!("{} || {uri}.contains('%40') || {uri}.matches(r'{STORE_CREDENTIAL}')", has_credentials(KEY));
    let is_store = format!("{uri}.matches('^(file:///|(s3|gcs|gs|azblob|azure)://)[^/?]')");
    let on_uri = |holds: String, why: &str| rule(".claim-check-storage-uri", holds, why);
    let on_volume = |holds: String, why: &str| rule(".claim-check-volume", holds, why);
    vec![
        on_uri(format!("!has({uri}) || !({has_credentials})"), store::HAS_CREDENTIALS),
        on_uri(format!("!has({uri}) || {is_store}"), store::NOT_A_STORE),
        on_volume(format!("!{has_claims} || has({volume}) || !has({uri}) || !{uri}.startsWith('file:')"), needs_volume),
        on_volume(
            format!("!has({volume}) || has({uri}) && {uri}.matches(r'{MOUNTED_FOLDER}')"),
            large_messages::NOT_MOUNTABLE,
        ),
        names_object("claim-check-secret", "Secret"),
        names_object("claim-check-volume", "PersistentVolumeClaim"),
    ]
}

/// False for a protocol that is missing or unknown, which has a rule of its own.
pub(super) fn is_protocol(is_meant: impl Fn(Kind) -> bool) -> String {
    let names: Vec<_> = NAMES.into_iter().filter(|(_, kind)| is_meant(*kind)).map(|(name, _)| name).collect();
    protocol_is_one_of(&names)
}

fn protocol_is_one_of(names: &[&str]) -> String {
    let names = format!("(?i:{})", names.join("|"));
    let in_spec = holds("protocol", &format!(".matches('^{names}$')"));
    format!("({} ? {} : {in_spec})", has_parameter("protocol"), parameter_is("protocol", &names))
}

/// Whether a flag is true, by its parameter or else by its key.
fn is_on(parameter: &str) -> String {
    let (_, key) = URI_PARAMETERS.iter().find(|(name, _)| *name == parameter).expect("a flag has a key");
    let (is_in_uri, in_uri) = (has_parameter(parameter), parameter_is(parameter, "(?i:true|t|1)"));
    format!("({is_in_uri} ? {in_uri} : {})", holds(key, "== true"))
}
