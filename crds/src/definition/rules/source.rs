//! The rules of `spec.source` and `spec.target-ts`.

use super::kafka::{TOPIC_URI, uri_has_credentials};
use super::{Rule, absent_or, holds, is_present, rule, select, size_within, uri_matches};
use crate::resource::source::{MAX_RULE_LENGTH, MAX_TOTAL_CONDITION_LENGTH};
use crate::settings::position::{NOT_A_TARGET, NOT_A_TSO, NOT_IN_SNAPSHOT, ONLY_IN_FOLLOW, TSOS};
use crate::settings::snapshot::NOT_IN_FOLLOW;
use crate::settings::source::NEEDS_SECRET;
use crate::settings::syntax::{HOST_NAME, MAX_SIZE, NOT_A_SIZE, TIME};
use crate::settings::tls::{NOT_A_SERVER_NAME, UNUSED_UNVERIFIED, UNUSED_WITHOUT_TLS};

pub(super) fn by_field() -> Vec<(&'static str, Vec<Rule>)> {
    vec![
        ("spec", vec![target_needs_following()]),
        ("spec.source", source().into_iter().chain(source_mode()).chain(tls()).collect()),
        ("spec.source.snapshot-filter", snapshot_filter()),
        ("spec.source.snapshot-filter.*", snapshot_condition()),
        ("spec.source.spill-quota", vec![spill_quota()]),
        ("spec.target-ts", target_ts()),
    ]
}

/// `uri` is the path of the source's URI.
pub(super) fn is_kafka(uri: &str) -> String {
    format!(r"{}.matches(r'^kafka(\+ssl)?://')", select(uri))
}

fn source() -> Vec<Rule> {
    let shape = uri_matches(r"^mysql://([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?/?$");
    let (has_credentials, is_kafka) = (uri_has_credentials(), is_kafka("uri"));
    vec![
        rule(
            ".uri",
            format!("!({has_credentials})"),
            "must not hold a user or a password; put them in the Secret that source.secret names",
        ),
        rule(
            ".uri",
            format!("{has_credentials} || {is_kafka} || {shape}"),
            "must be mysql://host or mysql://host:port, without a database or parameters, or kafka://host:port/topic",
        ),
        rule(
            ".uri",
            format!("{has_credentials} || !{is_kafka} || {}", uri_matches(TOPIC_URI)),
            "must be kafka://host:port/topic, where the topic has only letters, digits, '.', '_' and '-'",
        ),
        rule(".secret", format!("{is_kafka} || has(self.secret)"), NEEDS_SECRET),
    ]
}

fn source_mode() -> Vec<Rule> {
    let follows = "(has(self.mode) && self.mode == 'follow')";
    vec![
        // CEL's type checker does not know a field that has no type, but `dyn` can still ask whether it is there.
        rule(
            ".start-from",
            format!("{follows} || {} || !has(dyn(self).start__dash__from)", is_kafka("uri")),
            ONLY_IN_FOLLOW,
        ),
        rule(".snapshot-filter", format!("!{follows} || !has({})", select("snapshot-filter")), NOT_IN_FOLLOW),
    ]
}

/// For a MySQL sink too. An IPv6 address is left to `resolve`, but for its characters and its two colons.
pub(super) fn tls() -> Vec<Rule> {
    let unused = |path: &str, modes: &str, message| {
        rule(&format!(".{path}"), format!("!({} && {})", is_present(path), holds("tls.mode", modes)), message)
    };
    let is_name = format!(".matches(r'{HOST_NAME}|^[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*$')");
    vec![
        rule(".tls.server-name", absent_or("tls.server-name", &is_name), NOT_A_SERVER_NAME),
        unused("tls.server-name", "== 'disabled'", UNUSED_WITHOUT_TLS),
        unused("credentials.ca", "in ['disabled', 'preferred', 'required']", UNUSED_UNVERIFIED),
        unused("credentials.cert", "== 'disabled'", UNUSED_WITHOUT_TLS),
        unused("credentials.key", "== 'disabled'", UNUSED_WITHOUT_TLS),
    ]
}

fn snapshot_filter() -> Vec<Rule> {
    vec![
        rule(
            "",
            format!(
                "self.all(key, key.size() <= {MAX_RULE_LENGTH} && key.contains('.') \
                 && !key.startsWith('!') && !key.startsWith('#'))"
            ),
            format!("each key must be schema.table, of at most {MAX_RULE_LENGTH} characters, without a leading ! or #"),
        ),
        rule("", "self.all(key, type(self[key]) == string)", "an entry is empty; write a SQL condition, or remove it"),
        rule(
            "",
            format!(
                "self.map(key, type(self[key]) == string ? self[key].size() : 0).sum() <= {MAX_TOTAL_CONDITION_LENGTH}"
            ),
            format!("may have at most {MAX_TOTAL_CONDITION_LENGTH} characters of SQL"),
        ),
    ]
}

/// A pattern cannot pair parentheses. These count them and look at the first, and leave the rest to `resolve`.
fn snapshot_condition() -> Vec<Rule> {
    // \x27 is the single quote, which would end the pattern.
    const QUOTED: &str = r#"\x27([^\x27\\]|\\.)*\x27|"([^"\\]|\\.)*"|`[^`]*`"#;
    let count = |parenthesis| format!(r"self.findAll(r'(?s){QUOTED}|\{parenthesis}').size()");
    let has_outside_quotes =
        |what, not_after| format!(r#"self.matches(r'(?s)^({QUOTED}|[^\x27"`{not_after}])*({what})')"#);
    vec![
        rule("", r"self.matches(r'\S')", "is empty; write a SQL condition, or remove the entry"),
        rule("", r"!self.matches(r'\x00')", "may hold no NUL character"),
        rule("", has_outside_quotes("$", ""), "has a quote that is never closed; in a string, a backslash escapes"),
        rule(
            "",
            format!("!{}", has_outside_quotes(r"[;#\\]|--|/\*", "")),
            "may hold no semicolon, comment or backslash outside quotes",
        ),
        rule("", format!("{} == {}", count('('), count(')')), "has parentheses that do not pair up"),
        rule("", format!("!{}", has_outside_quotes(r"\)", "(")), "has a ) that closes nothing"),
    ]
}

fn spill_quota() -> Rule {
    rule("", size_within(1..=MAX_SIZE), NOT_A_SIZE)
}

fn target_ts() -> Vec<Rule> {
    let is_digits = "self.matches('^[0-9]+$')";
    let as_number = format!("self == 0 || self >= {} && self < {}", TSOS.start, TSOS.end);
    vec![
        rule(
            "",
            format!("type(self) == int ? {as_number} : !{is_digits} || self.matches('^(0|[1-9][0-9]{{17}})$')"),
            NOT_A_TSO,
        ),
        rule(
            "",
            format!(
                "type(self) == int || {is_digits} \
                 || self.matches(r'{TIME}') && timestamp(self.replace(' ', 'T')) >= timestamp(0)"
            ),
            NOT_A_TARGET,
        ),
    ]
}

/// The API server excuses a stored value that breaks a newer rule only while the rule's own object is unchanged.
/// Suspending changes `spec`, so a rule on it must let that through.
fn target_needs_following() -> Rule {
    let target = select("target-ts");
    let is_none = format!("!has({target}) || {target} == 0 || {target} == '0'");
    rule(
        ".target-ts",
        format!(
            "{is_none} || !has(self.source.mode) || self.source.mode != 'snapshot' || has(self.suspend) && self.suspend"
        ),
        NOT_IN_SNAPSHOT,
    )
}
