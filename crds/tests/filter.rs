//! `spec.filter`, from YAML to settings.

use changefeed_crds::manifest::Manifest;
use changefeed_crds::settings::{IgnoredEvent, Settings};

/// Resolves a minimal feed with these further members of `spec.filter`, and this `spec.case-sensitive`.
fn resolve(filter: &str, case_sensitive: &str) -> Result<Settings, String> {
    let text = format!(
        "apiVersion: changefeed.dev/v1alpha1\nkind: Changefeed\nmetadata: {{name: orders}}\nspec:\n  \
         source: {{uri: 'mysql://db', secret: cdc, snapshot-filter: {{shop.orders: id > 5}}}}\n  \
         sink: {{uri: 'kafka://kafka/orders', protocol: debezium}}\n  \
         filter: {{rules: [shop.*], {filter}}}\n  case-sensitive: {case_sensitive}\n"
    );
    let manifest = Manifest::parse(&text).map_err(|error| error.to_string())?;
    Settings::resolve(&manifest.feed).map_err(|error| error.to_string())
}

#[test]
fn case_sensitive_in_either_place_governs_every_pattern() {
    let entries =
        "event-filters: [{matcher: ['/^shop/.orders']}], row-conditions: [{matcher: ['`shop`.*'], where: id}]";
    for (inner, outer, is_sensitive) in
        [("", "", false), ("true", "", true), ("", "true", true), ("true", "true", true)]
    {
        let settings = resolve(&format!("{entries}, case-sensitive: {inner}"), outer).unwrap();
        let matchers = settings.changes.matchers().map(|matcher| &matcher.tables);
        for tables in matchers.chain([&settings.filter, &settings.source.snapshot_conditions()[0].matcher]) {
            assert!(tables.matches("shop", "orders"));
            assert_eq!(tables.matches("Shop", "orders"), !is_sensitive, "{inner:?}, {outer:?}: {tables:?}");
        }
    }
    assert!(resolve("case-sensitive: false", "true").unwrap_err().contains("differs from spec.filter.case-sensitive"));
}

#[test]
fn a_regular_expression_knows_unicode_s_scripts_and_categories() {
    let changes = resolve(r"event-filters: [{matcher: ['/^\pL+$/./^\p{Han}+$/']}]", "").unwrap().changes;
    let tables = &changes.event_filters[0].matcher.tables;
    assert!(tables.matches("shop", "订单") && !tables.matches("shop", "orders"));
}

#[test]
fn ticdc_s_keys_are_read() {
    let filter = "ignore-txn-start-ts: [471859200000000001, '18446744073709551615'], event-filters: [{matcher: [shop.*], \
                  ignore-event: [all dml, exchange table partition], ignore-sql: ['^drop'], ignore-insert-value-expr: '', \
                  ignore-update-old-value-expr: id > 1, ignore-update-only-columns: [seen]}]";
    let changes = resolve(filter, "").unwrap().changes;
    assert_eq!(Vec::from_iter(changes.ignored_start_ts), [471_859_200_000_000_001, u64::MAX]);
    let entry = &changes.event_filters[0];
    assert_eq!(entry.events, [IgnoredEvent::AllDml, IgnoredEvent::ExchangePartition]);
    assert!(entry.sql[0].is_match("DROP TABLE t") && entry.insert.is_none());
    assert_eq!(entry.update_old.as_ref().unwrap().field, "spec.filter.event-filters[0].ignore-update-old-value-expr");
    assert_eq!(entry.update_only_columns, ["seen"]);
    assert!(resolve("", "").unwrap().changes.is_empty());
}

#[test]
fn a_bad_entry_is_named() {
    let many = format!("event-filters: [{{matcher: [{}]}}]", "a.b, ".repeat(2001));
    let long = format!("row-conditions: [{{matcher: [a.b], where: {}}}]", "a".repeat(16_385));
    for (filter, expected) in [
        ("ignore-txn-start-ts: [1, -1]", "ignore-txn-start-ts[1] must be a transaction's start_ts"),
        ("ignore-txn-start-ts: [now]", "ignore-txn-start-ts[0] must be"),
        ("event-filters: [{ignore-event: [insert]}]", "event-filters[0].matcher is required"),
        ("event-filters: [{matcher: ['!a.b']}]", "event-filters[0].matcher matches no table"),
        ("event-filters: [{matcher: [a.b, c]}]", "event-filters[0].matcher[1] (c) is not of the form"),
        ("event-filters: [{matcher: [a.b], ignore-event: [upsert]}]", "ignore-event[0] must be one of: all dml"),
        ("event-filters: [{matcher: [a.b], ignore-sql: ['(']}]", "ignore-sql[0] has an invalid pattern"),
        ("event-filters: [{matcher: [a.b], ignore-sql: ['']}]", "ignore-sql[0] is empty"),
        ("event-filters: [{matcher: [a.b], ignore-delete-value-expr: 'a; b'}]", "ignore-delete-value-expr has a `;`"),
        ("row-conditions: [{matcher: [a.b]}]", "row-conditions[0].where is required"),
        ("row-conditions: [{matcher: [a.b], where: 'a /*! OR 1 */'}]", "row-conditions[0].where has a comment"),
        (&many, "more than 2000 patterns"),
        (&long, "at most 16384 characters"),
    ] {
        let error = resolve(filter, "").expect_err(expected);
        assert!(error.contains(expected), "{error}");
    }
}
