//! Tokens for OAUTHBEARER, by the grant `client_credentials`.
//!
//! A client asks for the next token when four fifths of the last one's time have passed. While the endpoint fails, it
//! gets the same one again for as long as that is valid, and so asks ever sooner.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use changefeed_crds::settings::OauthSettings;
use changefeed_model::{Fault, Reason, Result, unix_millis};
use rdkafka::client::OAuthToken;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Certificate, Client, RequestBuilder, StatusCode, redirect};
use serde_json::Value;

use crate::access::{Access, Login};
use crate::{Cluster, lock};

const TIMEOUT: Duration = Duration::from_secs(5);
/// So that a feed's several clients do not each wait for an endpoint that is down.
const FAILURE_HOLDS_FOR: Duration = Duration::from_secs(1);
const UNSTATED_LIFETIME_SECONDS: u64 = 300;
const LONGEST_LIFETIME_SECONDS: u64 = 86_400;
const MAX_RESPONSE_BYTES: usize = 1 << 20;
/// The standard's. Any other text might repeat the secret.
const ERROR_CODES: [&str; 7] = [
    "invalid_request",
    "invalid_client",
    "invalid_grant",
    "invalid_scope",
    "unauthorized_client",
    "unsupported_grant_type",
    "access_denied",
];

#[derive(Default)]
pub(crate) struct Tokens(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    token: Option<Token>,
    failure: Option<(Instant, Fault)>,
}

struct Token {
    value: String,
    /// In Unix milliseconds.
    half_life: u64,
    expiry: u64,
}

impl Tokens {
    /// Blocks the thread.
    pub(crate) fn current(&self, settings: &Cluster, access: &Access) -> Result<OAuthToken> {
        let oauth = settings.security.sasl.as_ref().and_then(|sasl| sasl.oauth.as_ref());
        let (oauth, login) = oauth.zip(access.login.as_ref()).ok_or_else(|| internal("the feed has no OAuth"))?;
        let mut kept = lock(&self.0);
        let is_due = kept.token.as_ref().is_none_or(|token| unix_millis() >= token.half_life);
        if is_due && kept.failure.as_ref().is_none_or(|(at, _)| at.elapsed() > FAILURE_HOLDS_FOR) {
            match (Endpoint { oauth, login, access }).fetch_blocking() {
                Ok(token) => *kept = Kept { token: Some(token), failure: None },
                Err(fault) => {
                    tracing::warn!(reason = %fault.reason, "{}", fault.message);
                    kept.failure = Some((Instant::now(), fault));
                }
            }
        }
        match (kept.token.as_ref().filter(|token| unix_millis() < token.expiry), &kept.failure) {
            (Some(Token { value, expiry, .. }), _) => {
                Ok(OAuthToken { token: value.clone(), principal_name: login.name.clone(), lifetime_ms: *expiry as i64 })
            }
            (None, Some((_, fault))) => Err(fault.clone()),
            (None, None) => Err(access.side.login_failed(
                "the token expired before it could be used",
                "Let the token endpoint issue tokens that last longer.",
            )),
        }
    }
}

struct Endpoint<'a> {
    oauth: &'a OauthSettings,
    login: &'a Login,
    access: &'a Access,
}

impl Endpoint<'_> {
    /// On a thread of its own, since a client that is being closed may ask from one of the runtime's.
    fn fetch_blocking(&self) -> Result<Token> {
        let fetch = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(internal)?;
            let token = runtime.block_on(self.fetch());
            runtime.shutdown_background();
            token
        };
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().spawn_scoped(scope, fetch).map_err(internal)?;
            thread.join().map_err(|_| internal("it panicked"))?
        })
    }

    /// Servers must take the credentials in a header, and some take them only in the body.
    async fn fetch(&self) -> Result<Token> {
        let (client, began) = (self.client()?, unix_millis());
        let (id, secret) = (self.login.name.as_str(), self.login.password.text.as_str());
        let encoded = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
        let mut answer = self.send(self.request(&client, &[]).basic_auth(encoded(id), Some(encoded(secret)))).await?;
        if matches!(answer.0.as_u16(), 400 | 401 | 403) {
            let second = self.send(self.request(&client, &[("client_id", id), ("client_secret", secret)])).await?;
            if second.0.is_success() || answer.1["error"] == "invalid_client" {
                answer = second;
            }
        }
        let (status, body) = answer;
        let is_word = |token: &&str| !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
        let token = body["access_token"].as_str().filter(is_word).filter(|_| status.is_success());
        let value = token.ok_or_else(|| self.refusal(status, &body))?.to_owned();
        let stated = body["expires_in"].as_u64().or_else(|| body["expires_in"].as_str()?.parse().ok());
        let millis = 1000 * stated.unwrap_or(UNSTATED_LIFETIME_SECONDS).min(LONGEST_LIFETIME_SECONDS);
        Ok(Token { value, half_life: began + millis / 2, expiry: began + millis })
    }

    fn client(&self) -> Result<Client> {
        // It fails only if the process has a provider already.
        let _ = crate::probe::provider().install_default();
        let builder = Client::builder()
            .user_agent(concat!("changefeed/", env!("CARGO_PKG_VERSION")))
            // The secret goes to the endpoint's own address and nowhere else.
            .redirect(redirect::Policy::none())
            .no_proxy()
            .timeout(TIMEOUT);
        let builder = if self.oauth.token_url.starts_with("http:") {
            // Or it would insist on the system's authorities.
            builder.tls_certs_only([])
        } else {
            // The endpoint often has a public authority where the brokers have their own.
            let own = self.access.ca.iter().flat_map(|ca| ca.certificates());
            builder.tls_certs_merge(own.filter_map(|der| Certificate::from_der(&der).ok()))
        };
        builder.build().map_err(|error| self.failure(&error))
    }

    fn request(&self, client: &Client, credentials: &[(&str, &str)]) -> RequestBuilder {
        let OauthSettings { token_url, scopes, audience } = self.oauth;
        let body = form_urlencoded::Serializer::new(String::new())
            .append_pair("grant_type", "client_credentials")
            .extend_pairs((!scopes.is_empty()).then(|| ("scope", scopes.join(" "))))
            .extend_pairs(audience.iter().map(|audience| ("audience", audience)))
            .extend_pairs(credentials)
            .finish();
        let request = client.post(token_url).header(ACCEPT, "application/json");
        request.header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(body)
    }

    /// A body that is not JSON counts as null.
    async fn send(&self, request: RequestBuilder) -> Result<(StatusCode, Value)> {
        let mut response = request.send().await.map_err(|error| self.failure(&error))?;
        let mut body = Vec::new();
        while body.len() < MAX_RESPONSE_BYTES
            && let Some(chunk) = response.chunk().await.map_err(|error| self.failure(&error))?
        {
            body.extend_from_slice(&chunk);
        }
        Ok((response.status(), serde_json::from_slice(&body).unwrap_or_default()))
    }

    fn refusal(&self, status: StatusCode, body: &Value) -> Fault {
        let code = ERROR_CODES.into_iter().find(|code| body["error"] == *code);
        let answer = format!("HTTP {}{}", status.as_u16(), code.map_or_else(String::new, |code| format!(", {code}")));
        let refused = format!("refused client {} ({answer})", self.login.shown_name);
        let (problem, remedy) = match (status.as_u16(), code) {
            (408 | 429 | 500.., _) => return self.outage(&format!("failed ({answer})")),
            (401, _) | (_, Some("invalid_client")) => (refused, self.login.remedy()),
            (400 | 403, _) => (
                refused,
                "Allow the client the grant client_credentials, and its sasl-oauth-scopes and sasl-oauth-audience."
                    .to_owned(),
            ),
            _ => (format!("gave no token ({answer})"), "Correct sasl-oauth-token-url.".to_owned()),
        };
        self.access.side.login_failed(self.that(&problem), remedy)
    }

    fn failure(&self, error: &dyn std::error::Error) -> Fault {
        let cause = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string();
        let side = self.access.side;
        if cause.contains("not valid for name") {
            side.host_mismatch(self.that(&format!("has an {cause}")))
                .with_remedy("Use a name from its certificate in sasl-oauth-token-url.")
        } else if cause.contains("invalid peer certificate") {
            side.untrusted(self.that(&format!("has an {cause}")))
                .with_remedy(format!("Add the CA that signed its certificate to ca.crt in {side}.secret."))
        } else {
            self.outage(&format!("cannot be reached: {cause}"))
        }
    }

    fn outage(&self, problem: &str) -> Fault {
        self.access
            .side
            .unavailable(self.that(problem))
            .with_remedy("Check that it is up and that sasl-oauth-token-url can be reached from the worker.")
    }

    fn that(&self, problem: &str) -> String {
        format!("the token endpoint {} {problem}", self.oauth.token_url)
    }
}

fn internal(cause: impl std::fmt::Display) -> Fault {
    Fault::new(Reason::ErrInternal, format!("cannot ask for a token: {cause}"))
}
