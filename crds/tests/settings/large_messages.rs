//! `large-message-handle`, and the store of claims.

use changefeed_crds::settings::{ClaimCheckSettings, LargeMessages, PayloadCompression, StoreAddress, Volume};
use serde_json::{Value, json};

use super::protocols::{connect, registry};
use super::{assert_refused, query, resolve};

fn handle(keys: Value) -> (&'static str, Value) {
    ("sink.kafka-config.large-message-handle", keys)
}

fn claim_check(uri: &str, mut more: Value) -> (&'static str, Value) {
    (more["large-message-handle-option"], more["claim-check-storage-uri"]) = (json!("claim-check"), json!(uri));
    handle(more)
}

fn claims(uri: &str) -> Result<ClaimCheckSettings, String> {
    match resolve(&[claim_check(uri, json!({}))])?.codec.large_messages {
        LargeMessages::ClaimCheck(claims) => Ok(claims),
        other => panic!("{other:?}"),
    }
}

#[test]
fn stubs_need_a_protocol_that_can_mark_them() {
    let key_only = || handle(json!({"large-message-handle-option": "handle-key-only"}));
    for protocol in [
        vec![],
        vec![connect()],
        vec![query("protocol=simple&encoding-format=avro")],
        vec![query("protocol=open-protocol")],
        vec![query("protocol=canal-json&enable-tidb-extension=true")],
        vec![query("protocol=canal-json"), ("sink.kafka-config.codec-config.enable-tidb-extension", json!(true))],
    ] {
        let settings = resolve(&[protocol, vec![key_only()]].concat()).unwrap();
        assert_eq!(settings.codec.large_messages, LargeMessages::HandleKeyOnly);
    }
    assert_refused(&[query("protocol=canal-json"), key_only()], "needs enable-tidb-extension");
    assert_refused(&[query("protocol=avro"), registry(), key_only()], "must be none with the protocols avro and");
    assert_refused(&[query("protocol=debezium-avro"), registry(), connect(), key_only()], "must be none with");

    let raw = || claim_check("s3://bucket", json!({"claim-check-raw-value": true}));
    assert_refused(
        &[query("protocol=open-protocol"), raw()],
        "claim-check-raw-value cannot be used with open-protocol",
    );
    let settings = resolve(&[raw()]).unwrap();
    assert!(matches!(settings.codec.large_messages, LargeMessages::ClaimCheck(claims) if claims.raw_value));
    assert_refused(&[handle(json!({"large-message-handle-option": "claim-check"}))], "storage-uri is required");
}

#[test]
fn compression_is_for_the_protocols_that_ticdc_compresses() {
    let lz4 = || handle(json!({"large-message-handle-compression": "lz4"}));
    assert_eq!(resolve(&[lz4()]).unwrap().codec.compression, PayloadCompression::Lz4);
    let avro = resolve(&[query("protocol=avro"), registry(), lz4()]).unwrap();
    assert_eq!(avro.codec.compression, PayloadCompression::None);
    assert!(avro.warnings[0].ends_with("large-message-handle-compression has no effect with the protocol avro"));
    assert_refused(&[connect(), lz4()], "compression works only with sink.debezium.dialect: ticdc");
}

#[test]
fn each_of_ticdcs_schemes_names_a_store() {
    let (text, some) = (String::from, |text| Some(String::from(text)));
    let s3 = StoreAddress::S3 {
        bucket: text("b.1"),
        prefix: text("a_b/c"),
        endpoint: some("http://my_minio:9000"),
        region: some("eu-west-1"),
        force_path_style: Some(false),
    };
    let gcs = StoreAddress::Gcs { bucket: text("b"), prefix: text("") };
    let azure = |account| StoreAddress::Azure { container: text("c"), prefix: text("p"), account, endpoint: None };
    for (uri, location, store) in [
        ("file:///tmp/my claims/", "file:///tmp/my claims", StoreAddress::Folder { path: text("/tmp/my claims") }),
        ("s3://b.1/a_b/c/?endpoint=http://my_minio:9000/&region=eu-west-1&force_path_style=0", "s3://b.1/a_b/c", s3),
        ("gcs://b/", "gcs://b", gcs.clone()),
        ("gs://b", "gs://b", gcs),
        ("azblob://c/p?account-name=shop", "azblob://c/p", azure(some("shop"))),
        ("azure://c/p", "azure://c/p", azure(None)),
    ] {
        assert_eq!(claims(uri), Ok(ClaimCheckSettings { uri: text(location), store, secret: None, raw_value: false }));
    }
    for (uri, expected) in [
        ("/tmp/claims", "must be s3://bucket/prefix"),
        ("noop://x", "must be s3://bucket/prefix"),
        ("file:///", "must be s3://bucket/prefix"),
        ("file://tmp/claims", "must name an absolute folder"),
        ("s3:///prefix", "must name a bucket"),
        ("s3://b/a/../c", "has a prefix with"),
        ("s3://b/a%20b", "no `%`"),
        ("s3://b?sse=AES256", "`sse` is not implemented; this kind of store takes only: endpoint, region"),
        ("gcs://b?endpoint=http://gcs", "takes no parameters"),
        ("s3://b?region=a/b", "`region` must be letters"),
        ("s3://b?endpoint=minio:9000", "`endpoint` must be http://host:port"),
    ] {
        let error = claims(uri).unwrap_err();
        assert!(error.contains("claim-check-storage-uri") && error.contains(expected), "{error}");
    }
}

#[test]
fn credentials_for_the_store_are_refused_and_never_quoted() {
    for uri in [
        "s3://me:hunter2@bucket",
        "s3://b?access-key=hunter2",
        "s3://b?region=r&secret_access_key=hunter2",
        "s3://b?session-token=hunter2",
        "s3://b?endpoint=http%3A%2F%2Fme%3Ahunter2%40minio",
        "gcs://b?credentials-file=hunter2",
        "azure://c?account-key=hunter2",
        "azure://c?sas-token=hunter2",
        "azure://c?sv=1&sig=hunter2",
    ] {
        let error = resolve(&[handle(json!({"claim-check-storage-uri": uri}))]).unwrap_err();
        assert!(error.contains("must not hold credentials") && !error.contains("hunter2"), "{error}");
    }
    for uri in ["s3://me:hunter2", "s3://b?access-key:hunter2", "s3://b?%61ccess-key=hunter2"] {
        assert!(!claims(uri).unwrap_err().contains("hunter2"), "{uri}");
    }
}

#[test]
fn in_a_pod_a_folder_needs_a_volume_under_mnt() {
    let on_volume = |uri| resolve(&[claim_check(uri, json!({"claim-check-volume": "big-rows"}))]);
    let settings = on_volume("file:///mnt/claims/").unwrap();
    assert_eq!(settings.check_for_pod(), Ok(()));
    assert_eq!(settings.volume, Some(Volume { name: "big-rows".into(), path: "/mnt/claims".into() }));
    for uri in ["file:///mnt", "file:///mnt/", "file:///mnt2/a", "file:///mnt/../usr", "file:///mnt/.", "s3://b"] {
        assert!(on_volume(uri).unwrap_err().contains("claim-check-volume needs a claim-check-storage-uri"), "{uri}");
    }
    let bare = resolve(&[claim_check("file:///srv/claims", json!({}))]).unwrap();
    assert!(bare.check_for_pod().unwrap_err().problem.contains("would otherwise vanish with the pod"));
}

#[test]
fn only_what_claim_check_uses_is_mounted() {
    let secret = |name| json!({"claim-check-secret": name});
    assert_eq!(resolve(&[claim_check("s3://b", secret("s3"))]).unwrap().secrets(), ["cdc", "s3"]);
    assert_eq!(resolve(&[claim_check("s3://b", secret("cdc"))]).unwrap().secrets(), ["cdc"]);

    let folder = resolve(&[claim_check("file:///srv", secret("s3"))]).unwrap();
    assert_eq!(folder.secrets(), ["cdc"]);
    assert!(folder.warnings[0].ends_with("claim-check-secret has no effect with a file:// store"));

    let keys =
        json!({"claim-check-storage-uri": "file:///mnt/a", "claim-check-volume": "v", "claim-check-secret": "s"});
    let unused = resolve(&[handle(keys)]).unwrap();
    assert_eq!((unused.secrets(), &unused.volume, unused.warnings.len()), (vec!["cdc"], &None, 3));
}
