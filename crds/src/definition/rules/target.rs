//! The rules of a MySQL sink, and those that keep its keys from the other sinks.

use super::source::tls;
use super::{
    Rule, absent_or, has_credentials, has_parameter, holds, is_present, is_target, only_targets,
    parameter_is_absent_or, rule, select, uri_matches,
};
use crate::resource::Sink;
use crate::settings::syntax::{DATABASE_NAME, DURATION, NOT_A_TIMEOUT};
use crate::settings::target::uri::{NOT_A_SERVER, parameters};
use crate::settings::target::{
    ADVISED_KEYS, NEEDS_EXACTLY_ONCE, NEEDS_SECRET, NOT_A_DATABASE, ONLY_TARGET, SHARED_KEYS, SYSTEM_DATABASES,
    WEAKER_THAN_SCHEME,
};
use crate::settings::{MAX_TARGET_WORKER_COUNT, MAX_TXN_ROWS, TARGET_KEYS, TARGET_PARAMETERS};

const FILES: &str = "ssl-(ca|cert|key)";

pub(super) fn by_field() -> Vec<(&'static str, Vec<Rule>)> {
    let timeout =
        |key| rule(&format!(".{key}"), format!("!{} || {}", is_present(key), is_timeout(&select(key))), NOT_A_TIMEOUT);
    vec![
        ("spec.sink", address()),
        ("spec.sink", parameter_values()),
        ("spec.sink", options()),
        ("spec.sink", tls()),
        ("spec.sink", foreign_keys()),
        ("spec.sink.mysql-config", vec![timeout("timeout"), timeout("read-timeout")]),
    ]
}

fn for_target(field_path: &str, test: impl AsRef<str>, message: impl Into<String>) -> Rule {
    rule(field_path, format!("!{} || {}", is_target(), test.as_ref()), message)
}

fn address() -> Vec<Rule> {
    let shape = uri_matches(r"^[a-z+]+://([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?/?(\?[^#]*)?$");
    // The files have a rule which says more.
    let known = parameters().chain([FILES]).collect::<Vec<_>>().join("|");
    let are_known = uri_matches(&format!(r"^[^?]*(\?(&|({known})(=[^&]*)?(&|$))*)?$"));
    let listed = TARGET_PARAMETERS.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
    // A user or a password has a rule that every sink shares.
    let has_credentials = has_credentials("uri");
    vec![
        for_target(".uri", format!("{has_credentials} || {shape}"), NOT_A_SERVER),
        for_target(
            ".uri",
            format!("{has_credentials} || {are_known}"),
            format!("has a parameter that a MySQL sink does not take; it takes: {listed}"),
        ),
        for_target(
            ".uri",
            format!("!{}", has_parameter(FILES)),
            "ssl-ca, ssl-cert and ssl-key name files; put ca.crt, tls.crt and tls.key in the Secret that sink.secret \
             names",
        ),
        for_target(".secret", "has(self.secret)", NEEDS_SECRET),
    ]
}

fn is_timeout(text: &str) -> String {
    format!(
        "{text}.matches(r'{DURATION}') && duration({text}) >= duration('1ms') && duration({text}) <= duration('1h')"
    )
}

fn parameter_values() -> Vec<Rule> {
    let check = |name: &str, test: &dyn Fn(&str) -> String, why: &str| {
        let value = format!("self.uri.find(r'[?&]{name}=[^&]*').find('[^=]*$')");
        for_target(".uri", format!("!{} || {}", has_parameter(name), test(&value)), format!("{name} {why}"))
    };
    let count = |name, max: u16| {
        let is_count = |text: &str| format!("{text}.matches('^0*[1-9][0-9]{{0,3}}$') && int({text}) <= {max}");
        check(name, &is_count, &format!("must be a positive whole number, at most {max}"))
    };
    let flags = ["congestion-control", "batch-dml-enable", "multi-stmt-enable", "safe-mode"];
    let are_flags = flags.map(|name| format!("({})", parameter_is_absent_or(name, "(?i:true|t|1|false|f|0)")));
    vec![
        count("worker-count", MAX_TARGET_WORKER_COUNT),
        count("max-txn-row", MAX_TXN_ROWS),
        check("timeout", &is_timeout, NOT_A_TIMEOUT),
        check("read-timeout", &is_timeout, NOT_A_TIMEOUT),
        for_target(".uri", are_flags.join(" && "), format!("{} must each be true or false", flags.join(", "))),
    ]
}

fn options() -> Vec<Rule> {
    const ATOMICITY: &str = "transaction-atomicity";
    let is_exactly_once = holds("delivery", "== 'exactly-once'");
    let is_one_of = |words: &str| {
        let in_spec = absent_or(ATOMICITY, &format!(".matches('^{words}$')"));
        format!("({in_spec}) && ({})", parameter_is_absent_or(ATOMICITY, words))
    };
    let database = select("checkpoint-database");
    let system = SYSTEM_DATABASES.map(|name| format!("'{name}'")).join(", ");
    vec![
        for_target(
            &format!(".{ATOMICITY}"),
            format!("({is_exactly_once} ? {} : {})", is_one_of("(none|table)?"), is_one_of("(none)?")),
            NEEDS_EXACTLY_ONCE,
        ),
        rule(
            ".checkpoint-database",
            format!("!has({database}) || {database}.matches(r'{DATABASE_NAME}') && !({database} in [{system}])"),
            NOT_A_DATABASE,
        ),
        for_target(
            ".tls.mode",
            format!("!{} || !{}", uri_matches(r"^[a-z]+\+ssl:"), holds("tls.mode", "in ['disabled', 'preferred']")),
            WEAKER_THAN_SCHEME,
        ),
    ]
}

fn foreign_keys() -> Vec<Rule> {
    let elsewhere = TARGET_KEYS
        .map(|key| rule(&format!(".{key}"), format!("{} || !{}", is_target(), is_present(key)), ONLY_TARGET));
    let advised = ADVISED_KEYS.map(|(key, why)| for_target(&format!(".{key}"), format!("!{}", is_present(key)), why));

    let taken = || SHARED_KEYS.into_iter().chain(TARGET_KEYS);
    let schema = schemars::schema_for!(Sink);
    let keys = schema.as_value()["properties"].as_object().into_iter().flat_map(|members| members.keys());
    let mut others: Vec<_> = keys
        .filter(|key| !taken().chain(ADVISED_KEYS.map(|(key, _)| key)).any(|named| named == key.as_str()))
        .map(|key| format!("has({})", select(key)))
        .collect();
    others.sort();
    let listed = taken().collect::<Vec<_>>().join(", ");
    let (has_only_targets, why) = only_targets();
    let rest = [
        for_target(
            "",
            format!("!({})", others.join(" || ")),
            format!("has a key that is for Kafka or storage; a MySQL sink takes only: {listed}"),
        ),
        for_target(".dispatchers", has_only_targets, why),
    ];
    elsewhere.into_iter().chain(advised).chain(rest).collect()
}
