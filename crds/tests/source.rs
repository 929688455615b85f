//! A feed's copy, start and end, from YAML to settings.

use changefeed_crds::manifest::Manifest;
use changefeed_crds::settings::{MysqlSettings, Settings, SourceMode, StartFrom};

const TSO: u64 = 471_859_200_000_000_001;

/// 2027-01-15T08:00:00Z, the time of [`TSO`].
const MILLIS: u64 = 1_800_000_000_000;

/// Resolves a minimal feed with these further members of `spec.source`, and this `target-ts`.
fn resolve(source: &str, target: &str) -> Result<Settings, String> {
    let text = format!(
        "apiVersion: changefeed.dev/v1alpha1\nkind: Changefeed\nmetadata: {{name: orders}}\nspec:\n  \
         source: {{uri: 'mysql://db', secret: cdc, {source}}}\n  \
         sink: {{uri: 'kafka://kafka/orders', protocol: debezium}}\n  target-ts: {target}\n"
    );
    let manifest = Manifest::parse(&text).map_err(|error| error.to_string())?;
    Settings::resolve(&manifest.feed).map_err(|error| error.to_string())
}

fn mysql(source: &str) -> MysqlSettings {
    resolve(source, "").unwrap().source.mysql().unwrap().clone()
}

fn start(written: &str) -> Result<StartFrom, String> {
    resolve(&format!("mode: follow, start-from: {written}"), "").map(|settings| settings.source.start_from().clone())
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T, String>, expected: &str) {
    let error = outcome.expect_err(expected);
    assert!(error.contains(expected), "{error}");
}

#[test]
fn by_default_a_feed_copies_and_follows_without_end() {
    let (source, target_ts) = (mysql(""), resolve("", "").unwrap().target_ts);
    assert_eq!((source.mode, source.start_from, target_ts), (SourceMode::SnapshotAndFollow, StartFrom::Latest, None));
    let snapshot = source.snapshot;
    assert_eq!((snapshot.chunk_rows, snapshot.parallelism, snapshot.max_rows_per_second), (10_000, 4, None));
    assert_eq!((snapshot.conditions.len(), source.spill_quota_bytes), (0, 1 << 30));
}

#[test]
fn credentials_and_tls_keys_that_cannot_work_or_would_be_ignored_are_refused() {
    for (members, expected) in [
        ("tls: {mode: verify}", "must be one of: disabled, preferred, required, verify-ca, verify-identity"),
        ("tls: {server-name: 'db:3306'}", "spec.source.tls.server-name must be a host name"),
        ("tls: {mode: disabled, server-name: db}", "spec.source.tls.server-name is not used"),
        ("tls: {mode: disabled}, credentials: {cert: {key: a}}", "spec.source.credentials.cert is not used"),
        ("tls: {mode: required}, credentials: {ca: {secret: a}}", "spec.source.credentials.ca is used only with"),
        ("credentials: {ca: {key: ..data}}", "spec.source.credentials.ca.key must be a key"),
        ("credentials: {ca: {key: a/b}}", "spec.source.credentials.ca.key must be a key"),
        ("credentials: {password: {secret: ../a}}", "must be the name of a Secret"),
    ] {
        assert_refused(resolve(members, ""), expected);
    }
    let settings = resolve("tls: {server-name: 'fd00::1'}, credentials: {ca: {secret: ca}}", "").unwrap();
    assert_eq!(settings.secrets(), ["cdc", "ca"]);
}

#[test]
fn every_form_of_start_is_read() {
    let time = |millis| StartFrom::Timestamp { millis };
    for (written, expected) in [
        ("latest", StartFrom::Latest),
        ("earliest", StartFrom::Earliest),
        ("{gtid-set: 0-1-77}", StartFrom::GtidSet("0-1-77".to_owned())),
        (r#"{gtid-set: "3e11:1-5,\n4f22:tag_1:7\n"}"#, StartFrom::GtidSet("3e11:1-5,\n4f22:tag_1:7".to_owned())),
        ("{file: a.000012, offset: '157'}", StartFrom::FileOffset { file: "a.000012".to_owned(), offset: 157 }),
        ("{timestamp: 1800000000000}", time(MILLIS)),
        ("{timestamp: '1800000000000'}", time(MILLIS)),
        ("{timestamp: 1.8e+12}", time(MILLIS)),
        ("{timestamp: 2027-01-15T08:00:00Z}", time(MILLIS)),
        ("{timestamp: 2027-01-15 17:00:00.0129+09:00}", time(MILLIS + 12)),
    ] {
        assert_eq!(start(written), Ok(expected), "{written}");
    }
}

#[test]
fn a_mistake_in_the_start_never_means_latest() {
    for (written, expected) in [
        ("", "start-from is empty"),
        ("''", "must be exactly one of latest, earliest"),
        ("Earliest", "must be exactly one of"),
        ("2027-01-15T08:00:00Z", "{timestamp: TIME}"),
        ("1800000000000", "must be a word or a map"),
        ("[earliest]", "must be a word or a map"),
        ("{}", "must be exactly one of"),
        ("{gtid-set: }", "must be exactly one of"),
        ("{gtidSet: 0-1-77}", "the nearest known key is `gtid-set`"),
        ("{file: a.000012}", "must be exactly one of"),
        ("{gtid-set: 0-1-77, timestamp: 1800000000000}", "must be exactly one of"),
        ("{gtid-set: ' '}", "for none, write earliest"),
        (r#"{gtid-set: "0-1-77'"}"#, "gtid-set must be a GTID set"),
        ("{file: ./a.000012, offset: 4}", "file must be a name"),
        ("{file: a.000012, offset: 3}", "offset must be at least 4"),
        ("{timestamp: 1800000000}", "Unix milliseconds"),
        ("{timestamp: 471859200000000001}", "Unix milliseconds"),
        ("{timestamp: 2027-01-15T08:00:00}", "with its zone"),
        ("{timestamp: 2027-02-30T08:00:00Z}", "with its zone"),
        ("{timestamp: 1970-01-01T00:00:00+01:00}", "with its zone"),
    ] {
        assert_refused(start(written), expected);
    }
    assert_refused(resolve("start-ts: 1", ""), "use spec.source.start-from");
}

#[test]
fn a_key_that_the_mode_would_ignore_is_refused() {
    assert_refused(resolve("start-from: latest", ""), "spec.source.start-from needs mode: follow");
    assert_refused(resolve("mode: snapshot, start-from: earliest", ""), "spec.source.start-from needs mode: follow");
    assert_eq!(mysql("mode: follow, snapshot: {parallelism: 2}").snapshot.parallelism, 2);
    assert_refused(resolve("mode: follow, snapshot-filter: {a.b: c}", ""), "snapshot-filter cannot be used");
    assert_refused(resolve("mode: snapshot", &TSO.to_string()), "spec.target-ts cannot be used with mode snapshot");
    assert_eq!(resolve("mode: snapshot", "0").unwrap().target_ts, None);
}

#[test]
fn a_target_is_exact_and_a_time_includes_its_whole_millisecond() {
    for (written, expected) in [
        ("471859200000000001", Some(TSO)),
        ("'471859200000000001'", Some(TSO)),
        ("2027-01-15T08:00:00Z", Some((MILLIS << 18) + 262_143)),
        ("'0'", None),
    ] {
        let settings = resolve("", written).unwrap();
        assert_eq!((settings.target_ts, settings.warnings.len()), (expected, 0), "{written}");
    }
    for written in ["1800000000", "1800000000000", "1800000000000000", "1800000000000000000", "18446744073709551615"] {
        assert_refused(resolve("", written), "is not a TSO");
    }
    for written in ["-1", "4.718592e+17", "''", "true", "2027-01-15", "9999-01-01T00:00:00Z"] {
        assert_refused(resolve("", written), "spec.target-ts must be a TSO in digits");
    }
}

#[test]
fn a_target_that_looks_rounded_gives_a_warning() {
    assert!(resolve("", "471859200000262140").unwrap().warnings[0].contains("may have been rounded"));
    assert_eq!(resolve("", "'471859200000262140'").unwrap().warnings, [""; 0]);
}

#[test]
fn a_target_may_not_lie_before_the_start() {
    let from = |millis: u64| resolve(&format!("mode: follow, start-from: {{timestamp: {millis}}}"), &TSO.to_string());
    assert_eq!(from(MILLIS).unwrap().target_ts, Some(TSO));
    assert_refused(from(MILLIS + 1), "spec.target-ts lies before source.start-from.timestamp");
}

#[test]
fn the_copy_takes_its_tuning_and_conditions() {
    let source = "snapshot: {chunk-rows: 7, parallelism: 16, max-rows-per-second: 9}, \
                  snapshot-filter: {shop.*: tenant = 1, shop.orders: id > 5}";
    let snapshot = mysql(source).snapshot;
    assert_eq!((snapshot.chunk_rows, snapshot.parallelism, snapshot.max_rows_per_second), (7, 16, Some(9)));
    let of = |table| -> Vec<_> {
        snapshot.conditions.iter().filter(|it| it.matcher.matches("shop", table)).map(|it| it.sql.as_str()).collect()
    };
    assert_eq!((of("Orders"), of("items")), (vec!["tenant = 1", "id > 5"], vec!["tenant = 1"]));
}

#[test]
fn a_wrong_tuning_or_condition_is_named() {
    for tuning in ["chunk-rows: 0", "chunk-rows: 100001", "parallelism: 17", "max-rows-per-second: 0"] {
        assert_refused(resolve(&format!("snapshot: {{{tuning}}}"), ""), "must be a positive whole number");
    }
    let many =
        |count, length| (0..count).map(|table| format!("a.t{table}: {},", "x".repeat(length))).collect::<String>();
    for (entries, expected) in [
        ("orders: id > 5", "snapshot-filter[orders] is not of the form schema.table"),
        ("'!a.b': id > 5", "without a leading !"),
        ("'': id > 5", "matches no table"),
        ("a.b: ", "is empty"),
        ("a.b: 1) OR (1", "snapshot-filter[a.b] has a `)` that closes nothing"),
        (&many(101, 1), "at most 100 entries"),
        (&many(1, 4097), "more than 4096 characters"),
        (&many(17, 4096), "at most 65536 characters"),
    ] {
        assert_refused(resolve(&format!("snapshot-filter: {{{entries}}}"), ""), expected);
    }
}

#[test]
fn the_spill_quota_is_a_quantity_of_bytes() {
    let quota = |written| resolve(&format!("spill-quota: {written}"), "").map(|it| it.source.spill_quota_bytes());
    for (written, bytes) in [
        ("1", 1),
        ("1.5Gi", 3 << 29),
        ("64Ki", 65_536),
        ("1.1k", 1100),
        ("2G", 2_000_000_000),
        ("1.048576e+06", 1 << 20),
    ] {
        assert_eq!(quota(written), Ok(bytes), "{written}");
    }
    for written in ["0", "-1", "512m", "1GB", "1 Gi", "Gi", "1025Ti", "'1e99'", "true"] {
        assert_refused(quota(written), "spec.source.spill-quota must be a size");
    }
}
