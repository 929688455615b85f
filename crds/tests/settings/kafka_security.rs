//! TLS and SASL for Kafka.

use changefeed_crds::settings::{KafkaSecurity, OauthSettings, Sasl, SaslMechanism};
use serde_json::{Value, json};

use super::{assert_refused, query, resolve};

fn secret() -> (&'static str, Value) {
    ("sink.secret", json!("kafka"))
}

fn security(changes: &[(&str, Value)]) -> KafkaSecurity {
    super::kafka(&resolve(changes).unwrap()).security
}

#[test]
fn whatever_needs_tls_turns_it_on_and_cannot_be_overruled() {
    assert_eq!(security(&[secret()]), KafkaSecurity::default());
    assert_eq!(security(&[secret(), query("enable-tls=false")]).tls, Some(false));
    for call in [
        ("sink.uri", json!("kafka+ssl://kafka/orders")),
        query("insecure-skip-verify=true"),
        ("sink.credentials.ca.secret", json!("cluster-ca")),
        ("sink.credentials.cert.secret", json!("user")),
    ] {
        assert_eq!(security(std::slice::from_ref(&call)).tls, Some(true), "{call:?}");
        assert_refused(&[call, ("sink.kafka-config.enable-tls", json!(false))], "enable-tls is false, and");
    }
    assert!(resolve(&[query("insecure-skip-verify=true")]).unwrap().warnings[0].contains("pose as a broker"));
}

#[test]
fn a_mechanism_is_taken_in_any_case_and_the_uri_wins() {
    let key = ("sink.kafka-config.sasl-mechanism", json!("plain"));
    let sasl = security(&[secret(), key, query("sasl-mechanism=Scram-SHA-512&sasl-user=a%40b")]).sasl;
    assert_eq!(sasl, Some(Sasl { mechanism: SaslMechanism::ScramSha512, name: Some("a@b".into()), oauth: None }));
}

#[test]
fn oauth_is_set_in_the_uri_or_in_keys() {
    let uri = query(
        "sasl-mechanism=oauthbearer&sasl-oauth-client-id=feed&sasl-oauth-token-url=https://id/token/\
         &sasl-oauth-scopes=a,b&sasl-oauth-grant-type=client_credentials&sasl-oauth-audience=kafka",
    );
    let keys = json!({
        "sasl-mechanism": "OAUTHBEARER", "sasl-oauth-client-id": "feed", "sasl-oauth-token-url": "https://id/token/",
        "sasl-oauth-scopes": ["a", "b"], "sasl-oauth-audience": "kafka",
    });
    let oauth = OauthSettings {
        token_url: "https://id/token/".into(),
        scopes: vec!["a".into(), "b".into()],
        audience: Some("kafka".into()),
    };
    let expected = Sasl { mechanism: SaslMechanism::OauthBearer, name: Some("feed".into()), oauth: Some(oauth) };
    for change in [uri, ("sink.kafka-config", keys)] {
        let sink = super::kafka(&resolve(&[secret(), change]).unwrap());
        assert_eq!(sink.security.sasl.as_ref(), Some(&expected));
        assert_eq!(sink.credentials.password.unwrap().keys, ["client-secret", "password"]);
    }
}

#[test]
fn a_login_that_cannot_work_is_refused() {
    assert_refused(&[query("sasl-mechanism=plain")], "needs a Secret with the password");
    for (parameters, expected) in [
        ("sasl-mechanism=GSSAPI", "asks for GSSAPI (Kerberos)"),
        ("sasl-gssapi-realm=x", "asks for GSSAPI (Kerberos)"),
        ("sasl-mechanism=AWS_MSK_IAM", "asks for AWS IAM"),
        ("sasl-mechanism=scram", "must be one of: plain"),
        ("sasl-user=me", "works only with sasl-mechanism: plain"),
        ("sasl-mechanism=plain&sasl-user=a%00b", "must be one line of text"),
        ("sasl-mechanism=plain&sasl-oauth-scopes=a", "works only with sasl-mechanism: oauthbearer"),
        ("sasl-mechanism=oauthbearer", "sasl-oauth-token-url is required"),
        ("sasl-mechanism=oauthbearer&sasl-oauth-token-url=https://a:b%40id/", "must be https://host/path"),
        ("sasl-mechanism=oauthbearer&sasl-oauth-grant-type=password", "must be client_credentials"),
    ] {
        assert_refused(&[secret(), query(parameters)], expected);
    }
}

#[test]
fn a_credential_in_the_spec_is_sent_to_a_secret_and_never_quoted() {
    for (change, expected) in [
        (("sink.kafka-config.sasl-password", json!("hunter2")), "under the key password in the Secret"),
        (("sink.kafka-config.sasl-oauth-client-secret", json!("hunter2")), "under the key client-secret in the Secret"),
        (("sink.kafka-config.key", json!("/hunter2.pem")), "under the key tls.key in the Secret"),
        (query("ca=/hunter2.pem"), "under the key ca.crt in the Secret"),
        (query("sasl-oauth-token-url=https://id/&sasl-password=hunter2"), "put them in the Secret"),
    ] {
        let error = resolve(&[change]).unwrap_err();
        assert!(error.contains(expected) && !error.contains("hunter2"), "{error}");
    }
}
