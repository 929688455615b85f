//! Builds the client of a store from its address and the Secret.

use std::sync::Arc;

use changefeed_crds::settings::StoreAddress;
use changefeed_model::{Fault, Reason, Result, Secrets};
use object_store::aws::AmazonS3Builder;
use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{Certificate, ClientOptions, ObjectStore, RetryConfig};

use crate::streamed::Streamer;

/// The pipeline shows the error and tries again, for ever.
const RETRIES: usize = 2;

#[derive(Default, PartialEq)]
pub struct Credentials {
    /// `None` leaves it to the environment and the platform's workload identity.
    login: Option<Login>,
    ca: Option<Vec<u8>>,
}

#[derive(PartialEq)]
enum Login {
    AccessKey { id: String, secret: String, session: Option<String> },
    ServiceAccount(String),
    AccountKey(String),
    SasToken(String),
}

impl Credentials {
    pub fn read(address: &StoreAddress, secret: Option<&str>, secrets: &dyn Secrets) -> Result<Self> {
        let Some(secret) = secret else { return Ok(Self::default()) };
        // These go into headers, where the client panics on a line break.
        let word = |key: &str, bytes: Vec<u8>| match bytes.trim_ascii() {
            word if word.iter().all(u8::is_ascii_graphic) => Ok(String::from_utf8_lossy(word).into_owned()),
            _ => Err(Fault::new(Reason::ErrSecretMissing, format!("Secret {secret} has a {key} that is not one word"))
                .with_remedy("Correct it: it may hold only visible ASCII characters.")),
        };
        let required = |key| word(key, secrets.required(secret, key)?);
        let optional = |key| secrets.optional(secret, key)?.map(|bytes| word(key, bytes)).transpose();
        let login = match address {
            StoreAddress::Folder { .. } => return Ok(Self::default()),
            StoreAddress::S3 { .. } => Login::AccessKey {
                id: required("access-key")?,
                secret: required("secret-access-key")?,
                session: optional("session-token")?,
            },
            StoreAddress::Gcs { .. } => {
                Login::ServiceAccount(String::from_utf8_lossy(&secrets.required(secret, "credentials.json")?).into())
            }
            StoreAddress::Azure { .. } => match optional("sas-token") {
                Ok(Some(token)) => Login::SasToken(token),
                _ => Login::AccountKey(required("account-key")?),
            },
        };
        Ok(Self { login: Some(login), ca: secrets.optional(secret, "ca.crt")? })
    }
}

#[derive(Clone)]
pub struct Connection {
    pub objects: Arc<dyn ObjectStore>,
    /// For `streamed::create` alone. A folder has none.
    pub streaming: Option<Arc<dyn ObjectStore>>,
}

pub fn connect(address: &StoreAddress, credentials: &Credentials) -> object_store::Result<Connection> {
    // It fails only if another part has done the same.
    #[expect(deprecated, reason = "ring is the provider that the operator has too, and builds in seconds")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let retry = RetryConfig { max_retries: RETRIES, ..RetryConfig::default() };
    let streamer = || Streamer::new(credentials.ca.clone());
    match address {
        StoreAddress::Folder { path } => {
            let objects = Arc::new(LocalFileSystem::new_with_prefix(path)?.with_fsync(true));
            Ok(Connection { objects, streaming: None })
        }
        StoreAddress::S3 { bucket, prefix, endpoint, region, force_path_style } => {
            let mut builder = match &credentials.login {
                Some(Login::AccessKey { id, secret, session }) => session
                    .iter()
                    .fold(AmazonS3Builder::new().with_access_key_id(id), AmazonS3Builder::with_token)
                    .with_secret_access_key(secret),
                _ => AmazonS3Builder::from_env(),
            };
            let bucket_in_host = *force_path_style == Some(false);
            if let Some(endpoint) = endpoint {
                let host_start = if bucket_in_host { format!("://{bucket}.") } else { "://".to_owned() };
                builder = builder.with_endpoint(endpoint.replacen("://", &host_start, 1));
            }
            let builder = region.iter().fold(builder, AmazonS3Builder::with_region).with_bucket_name(bucket);
            let builder = builder.with_virtual_hosted_style_request(bucket_in_host).with_retry(retry);
            let builder = builder.with_client_options(options(endpoint.as_deref(), credentials)?);
            // Not every compatible store has the request that deletes many.
            let objects = builder.clone().with_disable_bulk_delete(true).build()?;
            let streaming = builder.with_credentials(objects.credentials().clone()).with_unsigned_payload(true);
            below(prefix, objects, streaming.with_http_connector(streamer()).build()?)
        }
        StoreAddress::Gcs { bucket, prefix } => {
            let builder = match &credentials.login {
                Some(Login::ServiceAccount(key)) => GoogleCloudStorageBuilder::new().with_service_account_key(key),
                _ => GoogleCloudStorageBuilder::from_env(),
            };
            let builder = builder.with_bucket_name(bucket).with_retry(retry);
            let builder = builder.with_client_options(options(None, credentials)?);
            let objects = builder.clone().build()?;
            let streaming = builder.with_credentials(objects.credentials().clone());
            below(prefix, objects, streaming.with_http_connector(streamer()).build()?)
        }
        StoreAddress::Azure { container, prefix, account, endpoint } => {
            let builder = match &credentials.login {
                Some(Login::AccountKey(key)) => MicrosoftAzureBuilder::new().with_access_key(key),
                Some(Login::SasToken(token)) => MicrosoftAzureBuilder::new().with_config(AzureConfigKey::SasKey, token),
                _ => MicrosoftAzureBuilder::from_env(),
            };
            let builder = account.iter().fold(builder, MicrosoftAzureBuilder::with_account);
            let builder = endpoint.iter().cloned().fold(builder, MicrosoftAzureBuilder::with_endpoint);
            let builder = builder.with_container_name(container).with_retry(retry);
            let builder = builder.with_client_options(options(endpoint.as_deref(), credentials)?);
            let objects = builder.clone().build()?;
            let streaming = builder.with_credentials(objects.credentials().clone());
            below(prefix, objects, streaming.with_http_connector(streamer()).build()?)
        }
    }
}

fn options(endpoint: Option<&str>, credentials: &Credentials) -> object_store::Result<ClientOptions> {
    let is_plain = endpoint.is_some_and(|endpoint| endpoint.starts_with("http://"));
    // The caller keeps the time, by the request's size.
    let options = ClientOptions::new().with_allow_http(is_plain).with_timeout_disabled();
    let roots = credentials.ca.as_deref().map(Certificate::from_pem_bundle).transpose()?;
    Ok(roots.into_iter().flatten().fold(options, ClientOptions::with_root_certificate))
}

fn below<S: ObjectStore>(prefix: &str, objects: S, streaming: S) -> object_store::Result<Connection> {
    let prefix = Path::parse(prefix)?;
    Ok(Connection {
        objects: Arc::new(PrefixStore::new(objects, prefix.clone())),
        streaming: Some(Arc::new(PrefixStore::new(streaming, prefix))),
    })
}
