//! Creates a large object with one conditional request, without holding it in memory.
//!
//! `object_store` takes a request's body only from memory, and its uploads in parts take no condition. So it is given
//! a stand-in of the right length to address and sign, and the transport here sends the payload in its place. That
//! transport refuses a request which brings no payload, so a stand-in is never stored.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
};
use object_store::path::Path;
use object_store::{ClientOptions, ObjectStore, PutMode, PutOptions, PutPayload, PutResult};

use crate::Payload;

const STAND_IN_BLOCK_BYTES: usize = 64 << 10;
const CONNECT_PATIENCE: Duration = Duration::from_secs(5);

/// `streaming` must send through a `Streamer`, and must not sign the body.
pub async fn create(streaming: &dyn ObjectStore, path: &Path, payload: &Payload) -> object_store::Result<PutResult> {
    let (block, len) = (Bytes::from(vec![0; STAND_IN_BLOCK_BYTES]), payload.len() as usize);
    let blocks = (0..len).step_by(block.len()).map(|start| block.slice(..block.len().min(len - start)));
    let mut options = PutOptions::from(PutMode::Create);
    options.extensions.insert(payload.clone());
    streaming.put_opts(path, PutPayload::from_iter(blocks), options).await
}

#[derive(Clone, Debug)]
pub struct Streamer {
    ca: Option<Vec<u8>>,
    /// Made at first use, since most feeds never need it.
    client: Arc<OnceLock<reqwest::Client>>,
}

impl Streamer {
    pub fn new(ca: Option<Vec<u8>>) -> Self {
        Self { ca, client: Arc::default() }
    }

    fn client(&self) -> reqwest::Result<&reqwest::Client> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        let roots = self.ca.as_deref().map(reqwest::Certificate::from_pem_bundle).transpose()?;
        let client = reqwest::Client::builder()
            .tls_certs_merge(roots.into_iter().flatten())
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_PATIENCE)
            .http1_only()
            .build()?;
        Ok(self.client.get_or_init(|| client))
    }

    async fn send(&self, request: HttpRequest, payload: Payload) -> reqwest::Result<HttpResponse> {
        let (head, _stand_in) = request.into_parts();
        let request = self.client()?.request(head.method, head.uri.to_string()).headers(head.headers);
        let answer = request.body(reqwest::Body::wrap_stream(payload.stream())).send().await?;
        let (status, headers) = (answer.status(), answer.headers().clone());
        let mut response = HttpResponse::new(answer.bytes().await?.into());
        (*response.status_mut(), *response.headers_mut()) = (status, headers);
        Ok(response)
    }
}

impl HttpConnector for Streamer {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait]
impl HttpService for Streamer {
    async fn call(&self, mut request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let Some(payload) = request.extensions_mut().remove::<Payload>() else {
            return Err(HttpError::new(HttpErrorKind::Unknown, std::io::Error::other("an upload has no content")));
        };
        // This kind is tried again, which the request's condition makes harmless.
        self.send(request, payload).await.map_err(|error| HttpError::new(HttpErrorKind::Request, error.without_url()))
    }
}
