//! The rules of a storage sink, and those that keep each sink's keys from the other.

use super::{
    Rule, absent_or, has_credentials, holds, is_present, is_storage, names_object, only_targets, rule, select,
    size_within, uri_matches,
};
use crate::resource::KafkaConfig;
use crate::settings::codec::NOT_A_TERMINATOR;
use crate::settings::protocol::csv;
use crate::settings::sink::{KAFKA_KEYS, NOT_EXACTLY_ONCE, ONLY_KAFKA, ONLY_STORAGE, SHARED_KAFKA_KEY};
use crate::settings::sink_uri::{SHARED_PARAMETERS, STORE_HAS_CREDENTIALS, storage_parameters};
use crate::settings::storage::schedule::{MONTHS, NOT_A_SCHEDULE, SHORTHANDS, WEEKDAYS};
use crate::settings::storage::{
    NEEDS_DAYS, NEEDS_VOLUME, NO_SPOOL_DIR_IN_POD, NO_TABLE_IDS, NOT_A_FILE_SIZE, NOT_AN_INTERVAL, NOT_MOUNTABLE,
};
use crate::settings::syntax::{
    DURATION, MAX_SIZE, MOUNTED_FOLDER, NOT_A_SIZE, NOT_AN_HTTP_URL, SIZE, STORE_CREDENTIAL,
};
use crate::settings::{FILE_SIZES, FLUSH_INTERVALS, MAX_WORKER_COUNT, STORAGE_KEYS, store};

pub(super) fn by_field() -> Vec<(&'static str, Vec<Rule>)> {
    let size = |range, why| vec![rule("", size_within(range), why)];
    vec![
        ("spec.sink", address()),
        ("spec.sink", parameter_names()),
        ("spec.sink", parameter_values()),
        ("spec.sink", foreign_keys()),
        ("spec.sink", files()),
        ("spec.sink.csv", csv()),
        ("spec.sink.cloud-storage-config", options()),
        ("spec.sink.cloud-storage-config.file-size", size(FILE_SIZES, NOT_A_FILE_SIZE)),
        ("spec.sink.cloud-storage-config.spool-disk-quota", size(1..=MAX_SIZE, NOT_A_SIZE)),
    ]
}

fn for_storage(field_path: &str, test: impl AsRef<str>, message: impl Into<String>) -> Rule {
    rule(field_path, format!("!{} || {}", is_storage(), test.as_ref()), message)
}

fn has_store_credentials() -> String {
    format!("self.uri.contains('%40') || {}", uri_matches(STORE_CREDENTIAL))
}

fn address() -> Vec<Rule> {
    let is_bucket = uri_matches(r"^[a-z3]+://[A-Za-z0-9][A-Za-z0-9._-]*(/[^/?#%\x00-\x1f]+)*/*(\?[^#]*)?$");
    let leaves_prefix = uri_matches(r"^[^?]*/\.\.?(/|\?|$)");
    let is_folder = "self.uri.startsWith('file:')";
    let is_mountable = uri_matches(&MOUNTED_FOLDER.replace('$', r"(\?[^#]*)?$"));
    vec![
        // A user or a password has a rule that every sink shares.
        for_storage(
            ".uri",
            format!("{} || !({})", has_credentials("uri"), has_store_credentials()),
            STORE_HAS_CREDENTIALS,
        ),
        for_storage(
            ".uri",
            format!("{is_folder} || {} || {is_bucket} && !{leaves_prefix}", has_credentials("uri")),
            "must name a bucket and a prefix, as in s3://bucket/prefix, with no '//', '.', '..', '%' or '#' in them",
        ),
        rule(".volume", format!("!{is_folder} || has(self.volume)"), NEEDS_VOLUME),
        for_storage(".volume", format!("!has(self.volume) || {is_mountable}"), NOT_MOUNTABLE),
        names_object("volume", "PersistentVolumeClaim"),
    ]
}

/// As a pattern. In the URI of a store, a name may have `_` for `-`.
fn any_of<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    format!("({})", names.into_iter().collect::<Vec<_>>().join("|").replace('-', "[-_]"))
}

fn has_any<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    uri_matches(&format!("[?&]{}(=|&|$)", any_of(names)))
}

fn parameter_names() -> Vec<Rule> {
    let common = || SHARED_PARAMETERS.into_iter().chain(storage_parameters());
    let refused = || store::NOT_IMPLEMENTED.into_iter().flat_map(|(names, _)| names.iter().copied());
    let has_secrets = format!("{} || {}", has_credentials("uri"), has_store_credentials());
    let known = store::KINDS.into_iter().map(|(schemes, own)| {
        let taken = || own.iter().copied().chain(common());
        let is_kind = uri_matches(&format!("^{}://", any_of(schemes.iter().copied())));
        // Those that are refused have rules which say more.
        let are_known = uri_matches(&format!(r"^[^?]*(\?(&|{}(=[^&]*)?(&|$))*)?$", any_of(taken().chain(refused()))));
        let listed = taken().filter(|name| !matches!(*name, "spool-base-dir" | "use-table-id-as-path"));
        let listed = listed.collect::<Vec<_>>().join(", ");
        let message = format!("has a parameter that {}:// does not take; it takes: {listed}", schemes[0]);
        rule(".uri", format!("!{is_kind} || {has_secrets} || {are_known}"), message)
    });
    let advised = store::NOT_IMPLEMENTED.into_iter().map(|(names, advice)| {
        let message = format!("has {}, which is not implemented; remove it, and {advice}", names.join(" or "));
        for_storage(".uri", format!("!{}", has_any(names.iter().copied())), message)
    });
    let listed = storage_parameters().collect::<Vec<_>>().join(" or ");
    let in_kafka = rule(
        ".uri",
        format!("!self.uri.startsWith('kafka') || !{}", has_any(storage_parameters())),
        format!("has {listed}, which {ONLY_STORAGE}"),
    );
    known.chain(advised).chain([in_kafka]).collect()
}

fn is_interval(text: &str) -> String {
    let [min, max] =
        [FLUSH_INTERVALS.start(), FLUSH_INTERVALS.end()].map(|end| format!("duration('{}ms')", end.as_millis()));
    format!("{text}.matches(r'{DURATION}') && duration({text}) >= {min} && duration({text}) <= {max}")
}

fn parameter_values() -> Vec<Rule> {
    let check = |name: &str, test: &dyn Fn(&str) -> String, why: &str| {
        let value = format!("self.uri.find(r'[?&]{}=[^&]*').find('[^=]*$')", any_of([name]));
        for_storage(".uri", format!("!{} || {}", has_any([name]), test(&value)), format!("{name} {why}"))
    };
    let is_size = |text: &str, min: u64, max: u64| {
        let bytes = format!("quantity({text}).asApproximateFloat()");
        format!("{text}.matches(r'{SIZE}') && {bytes} >= {min} && {bytes} <= {max}")
    };
    let is_count = |text: &str| format!("{text}.matches('^0*[1-9][0-9]{{0,2}}$') && int({text}) <= {MAX_WORKER_COUNT}");
    let is = |pattern: &'static str| move |text: &str| format!("{text}.matches(r'{pattern}')");
    vec![
        check("flush-interval", &is_interval, NOT_AN_INTERVAL),
        check("file-size", &|text| is_size(text, *FILE_SIZES.start(), *FILE_SIZES.end()), NOT_A_FILE_SIZE),
        check("spool-disk-quota", &|text| is_size(text, 1, MAX_SIZE), NOT_A_SIZE),
        check("worker-count", &is_count, &format!("must be a positive whole number, at most {MAX_WORKER_COUNT}")),
        check("use-table-id-as-path", &is("^(?i:false|f|0)$"), NO_TABLE_IDS),
        check("force-path-style", &is("^(?i:true|t|1|false|f|0)$"), "must be true or false"),
        check("endpoint", &is("^https?(://|%3[Aa]%2[Ff]%2[Ff])[^/]"), NOT_AN_HTTP_URL),
        for_storage(
            ".uri",
            format!("!{}", has_any(["spool-base-dir"])),
            format!("spool-base-dir {NO_SPOOL_DIR_IN_POD}"),
        ),
    ]
}

fn foreign_keys() -> Vec<Rule> {
    let in_kafka = STORAGE_KEYS.map(|key| {
        rule(&format!(".{key}"), format!("!self.uri.startsWith('kafka') || !{}", is_present(key)), ONLY_STORAGE)
    });
    let in_storage = KAFKA_KEYS.map(|(key, why)| for_storage(&format!(".{key}"), format!("!{}", is_present(key)), why));

    // Glue has no type, and a rule of its own.
    let schema = schemars::schema_for!(KafkaConfig);
    let keys = schema.as_value()["properties"].as_object().into_iter().flat_map(|members| members.keys());
    let mut others: Vec<_> = keys
        .filter(|key| ![SHARED_KAFKA_KEY, "glue-schema-registry-config"].contains(&key.as_str()))
        .map(|key| format!("kafka-config.{key}"))
        .filter(|key| KAFKA_KEYS.iter().all(|(named, _)| named != key))
        .map(|key| format!("has({})", select(&key)))
        .collect();
    others.sort();
    let (has_only_targets, why) = only_targets();
    let rest = [
        for_storage(
            ".kafka-config",
            format!("!{} || !({})", is_present("kafka-config"), others.join(" || ")),
            format!("apart from {SHARED_KAFKA_KEY}, it {ONLY_KAFKA}"),
        ),
        for_storage(".delivery", absent_or("delivery", "!= 'exactly-once'"), NOT_EXACTLY_ONCE),
        for_storage(".dispatchers", has_only_targets, why),
    ];
    in_kafka.into_iter().chain(in_storage).chain(rest).collect()
}

fn files() -> Vec<Rule> {
    const DAYS: &str = "cloud-storage-config.file-expiration-days";
    vec![
        rule(".terminator", absent_or("terminator", r"in ['\r\n', '\n']"), NOT_A_TERMINATOR),
        rule(
            &format!(".{DAYS}"),
            format!("!{} || !{}", holds(DAYS, "> 0"), holds("date-separator", "!= 'day'")),
            NEEDS_DAYS,
        ),
    ]
}

fn options() -> Vec<Rule> {
    let interval = select("flush-interval");
    vec![
        rule(".flush-interval", format!("!has({interval}) || {}", is_interval(&interval)), NOT_AN_INTERVAL),
        rule(".spool-base-dir", format!("!{}", is_present("spool-base-dir")), NO_SPOOL_DIR_IN_POD),
        rule(".use-table-id-as-path", absent_or("use-table-id-as-path", "== false"), NO_TABLE_IDS),
        rule(
            ".file-cleanup-cron-spec",
            absent_or("file-cleanup-cron-spec", &format!(".matches(r'{}')", schedule())),
            NOT_A_SCHEDULE,
        ),
    ]
}

/// Leaves it to the settings to refuse a range that runs backwards, or a day that no month has.
fn schedule() -> String {
    let months = format!("0?[1-9]|1[0-2]|(?i:{})", MONTHS.join("|"));
    let weekdays = format!("0?[0-6]|(?i:{})", WEEKDAYS.join("|"));
    let values = ["[0-5]?[0-9]", "[0-5]?[0-9]", "[01]?[0-9]|2[0-3]", "0?[1-9]|[12][0-9]|3[01]", &months, &weekdays];
    let fields = values.map(|value| {
        let part = format!("([*?]|({value})(-({value}))?)(/0*[1-9][0-9]*)?");
        format!("{part}(,{part})*")
    });
    format!(r"^(\s*{}\s*|{})$", fields.join(r"\s+"), SHORTHANDS.map(|(name, _)| name).join("|"))
}

fn csv() -> Vec<Rule> {
    let delimiter = "(has(self.delimiter) ? self.delimiter : ',')";
    let quote = r#"(has(self.quote) ? self.quote : '"')"#;
    let null = format!("(has(self.__null__) ? self.__null__ : r'{}')", csv::DEFAULT_NULL);
    let is_short = format!("size(bytes({delimiter})) <= {}", csv::MAX_DELIMITER_BYTES);
    let has_structure = format!(
        r"{null}.matches(r'[\r\n]') || {quote} != '' && {null}.contains({quote}) || {delimiter} != '' && {null}.contains({delimiter}.substring(0, 1))"
    );
    vec![
        rule(".delimiter", format!("{is_short} && {delimiter}.matches(r'{}')", csv::DELIMITER), csv::NOT_A_DELIMITER),
        rule(".quote", format!("{quote} == '' || {quote}.matches(r'{}')", csv::QUOTE), csv::NOT_A_QUOTE),
        rule(".delimiter", format!("{quote} == '' || !{delimiter}.contains({quote})"), csv::HAS_QUOTE),
        rule(".null", format!("{quote} != '' || {null}.matches(r'{}')", csv::ESCAPED_NULL), csv::NULL_IS_TEXT),
        rule(".null", format!("!({null}.matches(r'{}') || {has_structure})", csv::NUMBER), csv::NOT_A_NULL),
    ]
}
