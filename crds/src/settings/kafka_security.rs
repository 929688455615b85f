//! Resolves the keys of TLS and SASL for Kafka. What depends on the Secret's content is left to the worker.

use super::sink_uri::{Address, SinkUri};
use super::{CredentialPlaces, SpecError, syntax};
use crate::resource::KafkaSecurityConfig;

pub(crate) const MECHANISMS: &str = "must be one of: plain, scram-sha-256, scram-sha-512, oauthbearer";
pub(crate) const NO_GSSAPI: &str =
    "asks for GSSAPI (Kerberos), which changefeed does not implement; use SCRAM, OAUTHBEARER or a client certificate";
pub(crate) const NO_AWS_IAM: &str =
    "asks for AWS IAM, which changefeed does not implement; on MSK use scram-sha-512 or a client certificate";
pub(crate) const NEEDS_SECRET: &str = "needs a Secret with the password or client secret; name it in sink.secret";
pub(crate) const ONLY_CLIENT_CREDENTIALS: &str = "must be client_credentials";
pub(crate) const NOT_A_TOKEN_URL: &str = "must be https://host/path or http://host/path, without parameters";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KafkaSecurity {
    /// `None` leaves it to the Secret: a CA or a client certificate turns it on.
    pub tls: Option<bool>,
    pub skips_verification: bool,
    pub sasl: Option<Sasl>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sasl {
    pub mechanism: SaslMechanism,
    /// The user, or OAuth's client id. `None` leaves it to the Secret.
    pub name: Option<String>,
    /// Present with `OauthBearer`, and only then.
    pub oauth: Option<OauthSettings>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OauthSettings {
    pub token_url: String,
    pub scopes: Vec<String>,
    pub audience: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SaslMechanism {
    Plain,
    ScramSha256,
    ScramSha512,
    OauthBearer,
}

impl SaslMechanism {
    /// As Kafka writes it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Plain => "PLAIN",
            Self::ScramSha256 => "SCRAM-SHA-256",
            Self::ScramSha512 => "SCRAM-SHA-512",
            Self::OauthBearer => "OAUTHBEARER",
        }
    }

    fn parse(text: &str) -> Result<Self, String> {
        let text = text.to_ascii_uppercase();
        let all = [Self::Plain, Self::ScramSha256, Self::ScramSha512, Self::OauthBearer];
        match all.into_iter().find(|known| known.as_str() == text) {
            Some(known) => Ok(known),
            None if text == "GSSAPI" => Err(NO_GSSAPI.to_owned()),
            None if text.contains("IAM") => Err(NO_AWS_IAM.to_owned()),
            None => Err(MECHANISMS.to_owned()),
        }
    }
}

pub(super) fn resolve(
    config: &KafkaSecurityConfig,
    uri: &SinkUri,
    places: &mut CredentialPlaces,
) -> Result<KafkaSecurity, SpecError> {
    let sasl = sasl(config, uri, places)?;
    let has_token_endpoint = sasl.as_ref().is_some_and(|sasl| sasl.oauth.is_some());
    if has_token_endpoint {
        for (place, usual, own) in
            [(&mut places.username, "username", "client-id"), (&mut places.password, "password", "client-secret")]
        {
            // A Secret may still hold a password for Kafka itself, which the token endpoint must not get.
            for at in place.iter_mut().filter(|at| at.keys == [usual]) {
                at.keys.insert(usize::from(at.is_named), own.to_owned());
            }
        }
    }
    let skips_verification = uri.flag("insecure-skip-verify", config.insecure_skip_verify)?;
    let is_named = |place: &Option<super::SecretPlace>| place.as_ref().is_some_and(|at| at.is_named);
    let calls_for_tls = [
        (matches!(uri.address, Address::Kafka { is_ssl: true, .. }), "the scheme kafka+ssl"),
        (skips_verification, "insecure-skip-verify"),
        (is_named(&places.cert) || is_named(&places.key), "the client certificate in sink.credentials"),
        (is_named(&places.ca) && !has_token_endpoint, "sink.credentials.ca"),
    ];
    let call = calls_for_tls.into_iter().find_map(|(is_there, what)| is_there.then_some(what));
    let tls = match (uri.setting("enable-tls", config.enable_tls, syntax::boolean)?, call) {
        (Some(false), Some(what)) => {
            let problem = format!("is false, and {what} asks for TLS; remove one of them");
            return Err(SpecError::new(uri.deciding_field("enable-tls"), problem));
        }
        (stated, call) => stated.or(call.map(|_| true)),
    };
    Ok(KafkaSecurity { tls, skips_verification, sasl })
}

fn sasl(config: &KafkaSecurityConfig, uri: &SinkUri, places: &CredentialPlaces) -> Result<Option<Sasl>, SpecError> {
    let invalid = |parameter, problem: &str| SpecError::new(uri.deciding_field(parameter), problem);
    let mechanism = uri.setting("sasl-mechanism", config.sasl_mechanism.as_ref(), SaslMechanism::parse)?;
    let user = uri.setting("sasl-user", config.sasl_user.as_ref(), plain_text)?;
    let client_id = uri.setting("sasl-oauth-client-id", config.sasl_oauth_client_id.as_ref(), plain_text)?;
    let token_url = uri.setting("sasl-oauth-token-url", config.sasl_oauth_token_url.as_ref(), token_url)?;
    let listed = config.sasl_oauth_scopes.as_ref().map(|scopes| scopes.join(" "));
    let scopes = uri.setting("sasl-oauth-scopes", listed, scopes)?;
    let audience = uri.setting("sasl-oauth-audience", config.sasl_oauth_audience.as_ref(), plain_text)?;
    let grant = uri.setting("sasl-oauth-grant-type", config.sasl_oauth_grant_type.as_ref(), grant_type)?;

    let is_oauth = mechanism == Some(SaslMechanism::OauthBearer);
    let of_oauth = [
        ("sasl-oauth-client-id", client_id.is_some()),
        ("sasl-oauth-token-url", token_url.is_some()),
        ("sasl-oauth-scopes", scopes.is_some()),
        ("sasl-oauth-audience", audience.is_some()),
        ("sasl-oauth-grant-type", grant.is_some()),
    ];
    if let Some((parameter, _)) = of_oauth.into_iter().find(|(_, is_set)| *is_set && !is_oauth) {
        return Err(invalid(parameter, "works only with sasl-mechanism: oauthbearer"));
    }
    if user.is_some() && (is_oauth || mechanism.is_none()) {
        return Err(invalid("sasl-user", "works only with sasl-mechanism: plain, scram-sha-256 or scram-sha-512"));
    }
    let Some(mechanism) = mechanism else { return Ok(None) };
    let (name, name_key) = if is_oauth { (client_id, "sasl-oauth-client-id") } else { (user, "sasl-user") };
    if places.password.is_none() {
        return Err(invalid("sasl-mechanism", NEEDS_SECRET));
    }
    match (&name, &places.username) {
        (None, None) => return Err(invalid(name_key, "is required, unless a Secret holds the name")),
        (Some(_), Some(place)) if place.is_named => {
            return Err(invalid(name_key, "and sink.credentials.username both give the name; remove one of them"));
        }
        _ => {}
    }
    if is_oauth && token_url.is_none() {
        return Err(invalid("sasl-oauth-token-url", "is required with sasl-mechanism: oauthbearer"));
    }
    let oauth = token_url.map(|token_url| OauthSettings { token_url, scopes: scopes.unwrap_or_default(), audience });
    Ok(Some(Sasl { mechanism, name, oauth }))
}

fn plain_text(text: &str) -> Result<String, String> {
    let is_plain = !text.is_empty() && !text.contains(char::is_control);
    is_plain.then(|| text.to_owned()).ok_or_else(|| "must be one line of text, and not empty".to_owned())
}

/// Keeps a final slash, on which some servers insist.
fn token_url(text: &str) -> Result<String, String> {
    syntax::http_url(text).map(|_| text.to_owned()).map_err(|_| NOT_A_TOKEN_URL.to_owned())
}

fn scopes(text: &str) -> Result<Vec<String>, String> {
    text.split([' ', ',']).filter(|scope| !scope.is_empty()).map(plain_text).collect()
}

fn grant_type(text: &str) -> Result<(), String> {
    if text == "client_credentials" { Ok(()) } else { Err(ONLY_CLIENT_CREDENTIALS.to_owned()) }
}

pub(super) fn warnings(security: &KafkaSecurity) -> Vec<String> {
    let oauth = security.sasl.as_ref().and_then(|sasl| sasl.oauth.as_ref());
    let all = [
        (security.skips_verification, "insecure-skip-verify is set, so anyone on the network can pose as a broker"),
        (
            oauth.is_some_and(|oauth| oauth.token_url.starts_with("http:")),
            "sasl-oauth-token-url is not https, so the client secret travels unencrypted",
        ),
    ];
    all.into_iter().filter(|(applies, _)| *applies).map(|(_, warning)| warning.to_owned()).collect()
}
