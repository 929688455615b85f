//! Files as people save them.

use changefeed_crds::manifest::{MAX_MANIFEST_BYTES, Manifest, ManifestError};
use serde_json::json;

const EXAMPLE: &str = include_str!("../examples/orders.yaml");

fn documents() -> (&'static str, &'static str) {
    EXAMPLE.split_once("---\n").unwrap()
}

fn error(text: &str) -> String {
    Manifest::parse(text).unwrap_err().to_string()
}

#[test]
fn the_uid_is_kept() {
    let with = |uid| Manifest::parse(&EXAMPLE.replace("  name: orders", &format!("  name: orders\n  uid: {uid}")));
    assert_eq!(with("abc").unwrap().feed.metadata.uid.as_deref(), Some("abc"));
    assert!(with("7").err().unwrap().to_string().contains("metadata.uid must be a string"));
}

#[test]
fn every_form_of_the_example_reads_the_same() {
    let (secret, feed) = documents();
    let clean = Manifest::parse(EXAMPLE).unwrap();
    let item = |document: &str| format!("-\n  {}\n", document.replace('\n', "\n  "));
    let secret_json = json!({"kind": "Secret", "metadata": {"name": "shop-cdc"}, "data": {"password": "Y2hhbmdlLW1l"}});
    let from_server =
        "  name: orders\n  generation: 3\n  creationTimestamp: null\n  managedFields: [{manager: kubectl}]";

    for text in [
        format!("\u{feff}{}", EXAMPLE.replace('\n', "\r\n")),
        format!("\u{feff}{secret}\u{feff}---\n{feed}"),
        format!("---\n# nothing\n---\n{feed}---\nkind: Service\n---\n{secret}---\n"),
        format!("apiVersion: v1\nkind: List\nitems:\n{}{}", item(secret), item(feed)),
        format!("{}status: {{fromTheFuture: 1}}\n", EXAMPLE.replace("  name: orders", from_server)),
        format!("{secret_json:#}\n{:#}", json!(clean.feed)),
        json!({"kind": "List", "items": [secret_json, clean.feed]}).to_string(),
        EXAMPLE.replace("10485760", "'10485760'").replace(": true", ": yes"),
        EXAMPLE.replace("10485760", "1.048576e+07"),
        EXAMPLE.replace('\n', " # why\r"),
        EXAMPLE.replace("name: shop-cdc", "name: &login shop-cdc").replace("10485760", "0xa00000"),
        format!("// login\n{secret_json:#}\n/* the\nfeed */ {:#} # end", json!(clean.feed)),
        format!("{secret_json:#}\n---\n{feed}"),
        EXAMPLE.replace("protocol: debezium", "<<: {protocol: debezium}\n    kafka-config:"),
    ] {
        let manifest = Manifest::parse(&text).unwrap_or_else(|error| panic!("{error}\n{text}"));
        assert_eq!(manifest.feed, clean.feed, "{text}");
        assert_eq!(manifest.secret_value("shop-cdc", "password"), Some(&b"change-me"[..]), "{text}");
    }
}

#[test]
fn json_may_have_a_last_comma_whatever_its_strings_hold_but_not_beside_comments() {
    let feed = json!(Manifest::parse(EXAMPLE).unwrap().feed);
    let secret = r#"{"kind": "Secret", "metadata": {"name": "s"}, "stringData": {"password": "a//b/*",}}"#;
    let list = format!(r#"{{"kind": "List", "items": [{feed}, {secret}]}}"#);
    assert_eq!(Manifest::parse(&list).unwrap().secret_value("s", "password"), Some(&b"a//b/*"[..]));
    assert!(
        error(&list.replace("\"stringData", "// login\n\"stringData")).starts_with("line 2: this is not valid JSON")
    );
}

#[test]
fn string_data_beats_data() {
    let text = EXAMPLE.replace("stringData:", "data: {password: b2xk, extra: AP8=}\nstringData:");
    let manifest = Manifest::parse(&text).unwrap();
    assert_eq!(manifest.secret_value("shop-cdc", "password"), Some(&b"change-me"[..]));
    assert_eq!(manifest.secret_value("shop-cdc", "extra"), Some(&[0, 255][..]));
    assert_eq!(manifest.secret_value("shop-cdc", "absent"), None);
}

#[test]
fn a_secret_of_another_namespace_is_not_the_feeds() {
    let in_namespaces = |secret: &str, feed: &str| {
        let text = EXAMPLE
            .replace("name: shop-cdc", &format!("name: shop-cdc\n  namespace: {secret}"))
            .replace("name: orders", &format!("name: orders\n  namespace: {feed}"));
        Manifest::parse(&text).unwrap().has_secret("shop-cdc")
    };
    assert!(in_namespaces("shop", "shop"));
    assert!(!in_namespaces("other", "shop"));
}

#[test]
fn a_file_holds_exactly_one_feed() {
    let (secret, feed) = documents();
    assert_eq!(Manifest::parse("").unwrap_err(), ManifestError::NoFeed);
    assert_eq!(Manifest::parse(secret).unwrap_err(), ManifestError::NoFeed);
    assert!(error(&format!("{EXAMPLE}---\n{feed}")).starts_with("line 27: the file holds 2 Changefeeds"));
}

#[test]
fn an_error_names_the_line_or_the_field() {
    for (from, to, expected) in [
        ("    secret: shop-cdc", "\tsecret: shop-cdc", "line 17"),
        ("  filter:", "    mode: follow\n    mode: follow\n  filter:", "line 19: the key \"mode\" is on line 18 too"),
        ("    uri: mysql://mysql.shop:3306\n", "", "line 15: spec.source.uri is required"),
        ("10485760", "10 MiB", "line 23: spec.sink.max-message-bytes must be a whole number"),
        ("v1alpha1", "v2", "must be changefeed.dev/v1alpha1"),
        ("  name: orders", "  labels: {}", "metadata.name is required"),
        ("spec:", "sepc:", "sepc is unknown; the nearest known key is `spec`"),
        ("kind: Secret\n", "", "line 2: this is not a Kubernetes object"),
        ("kind: Secret", "kind: Secret.", "line 3: kind `Secret.` is misspelt"),
        ("kind: Changefeed", "kind: ChangeFeed", "line 11: kind `ChangeFeed` is misspelt"),
        ("change-me", "1234", "line 8: Secret shop-cdc: stringData.password must be a string"),
        ("\"!shop.tmp_*\"", "\n      !shop.tmp ", "line 20: YAML would change a value here"),
        ("name: orders", "name: {{ .Release.Name }}", "line 13: a key is a map or a list"),
    ] {
        let error = error(&EXAMPLE.replace(from, to));
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn no_error_and_no_debug_text_holds_a_secrets_value() {
    for (from, to) in [
        ("change-me", "7357"),
        ("change-me", "[7357]"),
        ("change-me", "!!bool x7357"),
        ("change-me", "*x7357"),
        ("change-me", "73577357735773577357735773577357"),
        ("change-me", "\"x7357"),
        ("stringData:", "data: {password: '%7357'}\nstringData:"),
        ("stringData:", "data: {password:7357}\nstringData:"),
        ("stringData:", "data: x7357\nstringData:"),
    ] {
        let error = error(&EXAMPLE.replace(from, to));
        assert!(!error.contains("7357"), "{error}");
    }
    let debug = format!("{:?}", Manifest::parse(EXAMPLE).unwrap());
    assert!(debug.ends_with(r#"secrets: {"shop-cdc": {"password", "username"}} }"#), "{debug}");
}

#[test]
fn a_refused_setting_has_its_line() {
    let in_json = format!("{:#}", json!(Manifest::parse(EXAMPLE).unwrap().feed));
    for text in [EXAMPLE, &in_json] {
        for (from, to) in [("!shop.tmp_*", "tmp"), ("kafka:9092/orders", "kafka/t?partition-num=0")] {
            let line = text.lines().position(|line| line.contains(from)).unwrap() + 1;
            let error = Manifest::parse(&text.replace(from, to)).unwrap().settings().unwrap_err().to_string();
            assert!(error.starts_with(&format!("line {line}: spec.")), "{error}");
        }
    }
}

#[test]
fn bytes_are_utf_8_or_marked_utf_16() {
    let utf16 = |text: &str, order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect::<Vec<_>>();
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        let manifest =
            Manifest::read(&utf16(&format!("\u{feff}{}", EXAMPLE.replace("change-me", "é")), order)[..]).unwrap();
        assert_eq!(manifest.secret_value("shop-cdc", "password"), Some("é".as_bytes()));
    }
    for (bytes, line) in [(utf16(EXAMPLE, u16::to_le_bytes), 1), (b"a: b\r\nc: \xe9\r\n".to_vec(), 2)] {
        let error = Manifest::read(&bytes[..]).unwrap_err().to_string();
        assert!(error.starts_with(&format!("line {line}: this is not UTF-8")), "{error}");
    }
}

#[test]
fn a_file_that_is_huge_or_deep_is_refused() {
    assert!(error(&"#".repeat(MAX_MANIFEST_BYTES + 1)).contains("the limit is 3 MiB"));
    assert!(Manifest::read(std::io::repeat(b'#')).unwrap_err().to_string().contains("the limit is 3 MiB"));
    for (open, close) in [("[", "]"), ("{\"a\":", "}"), ("- ", "")] {
        let nested = |depth| error(&format!("{}1{}", open.repeat(depth), close.repeat(depth)));
        assert!(nested(64).contains("not a Kubernetes object"), "{open}");
        assert!([65, 400_000].map(nested).iter().all(|error| error.ends_with("the limit is 64 levels")), "{open}");
    }
}

#[test]
fn aliases_cannot_pass_the_limits() {
    let chain = |count: usize, width: usize| {
        let level = |n: usize| format!("a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); width].join(","));
        error(&format!("a0: &a0 x\n{}", (1..count).map(level).collect::<String>()))
    };
    assert!(chain(30, 10).contains("aliases repeat too much"));
    assert!(chain(100, 1).contains("the limit is 64 levels"));
    assert!(error("a: &a [*a]").contains("line 1: an alias holds itself"));
}

#[test]
fn a_password_that_yaml_would_swallow_is_refused_and_never_quoted() {
    let feed = include_str!("../examples/orders.yaml");
    for data in ["{password: !hunter2 }", "{password: &hunter2 }", "{password:hunter2, password:hunter2}"] {
        let text = format!("{feed}\n---\napiVersion: v1\nkind: Secret\nmetadata: {{name: s}}\nstringData: {data}\n");
        let error = Manifest::parse(&text).unwrap_err().to_string();
        assert!(error.contains("quotes") && !error.contains("hunter2"), "{error}");
    }
}
