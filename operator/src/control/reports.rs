//! Asks workers for their reports, by pod address and whether the pod is ready or not.

use std::net::SocketAddr;
use std::pin::pin;
use std::time::{Duration, Instant};

use anyhow::{anyhow, ensure};
use bytes::Bytes;
use changefeed_crds::report::{REPORT_VERSION, Report};
use http_body_util::{BodyExt, Empty, Limited};
use hyper::Request;
use hyper::client::conn::http1;
use hyper::header::HOST;
use hyper_util::rt::TokioIo;
use k8s_openapi::api::core::v1::Pod;
use tokio::net::TcpStream;

use crate::decide::worker::{self, Answer};
use crate::metrics::Metrics;

const TIMEOUT: Duration = Duration::from_secs(2);

/// A worker's last answer stands in for this long, so that one slow reply does not turn a feed not Ready.
const TOLERATED_SILENCE: Duration = Duration::from_secs(5);

/// Leaves room for a long GTID set, well within what the API server stores.
const MAX_REPORT_BYTES: usize = 512 << 10;

struct LastAnswer {
    pod_uid: Option<String>,
    at: Instant,
    answer: Answer,
}

/// What is kept of one worker between requests.
#[derive(Default)]
pub struct Line {
    /// The bare socket. A pooled HTTP connection would keep its buffers and its task, for each of a thousand feeds.
    idle: Option<TcpStream>,
    last: Option<LastAnswer>,
}

impl Line {
    /// `None` while the pod's container does not run.
    pub async fn ask(&mut self, pod: &Pod, metrics: &Metrics) -> Option<Answer> {
        let address = worker::report_address(pod)?;
        let reply = tokio::time::timeout(TIMEOUT, self.get(address)).await;
        let (outcome, answer) = match reply.unwrap_or_else(|_| Err(anyhow!("no answer within {TIMEOUT:?}"))) {
            Ok(body) => match Report::parse(&body) {
                Ok(report) => ("accepted", Answer::Report(Box::new(report))),
                Err(rejection) => ("rejected", Answer::Rejected(rejection.to_string())),
            },
            Err(error) => {
                metrics.count_report("failed");
                let is_recent =
                    |last: &&LastAnswer| last.pod_uid == pod.metadata.uid && last.at.elapsed() < TOLERATED_SILENCE;
                let recent = self.last.as_ref().filter(is_recent).map(|last| last.answer.clone());
                return recent.or_else(|| Some(Answer::Silence(error.root_cause().to_string())));
            }
        };
        metrics.count_report(outcome);
        self.last = Some(LastAnswer { pod_uid: pod.metadata.uid.clone(), at: Instant::now(), answer: answer.clone() });
        Some(answer)
    }

    /// A socket is kept only after a whole answer, so that no request reads an earlier one's.
    async fn get(&mut self, address: SocketAddr) -> anyhow::Result<Bytes> {
        if let Some(mut socket) = self.idle.take().filter(|socket| socket.peer_addr().is_ok_and(|peer| peer == address))
            // The worker may have closed it since.
            && let Ok(body) = exchange(&mut socket, address).await
        {
            self.idle = Some(socket);
            return Ok(body);
        }
        let mut socket = TcpStream::connect(address).await?;
        let body = exchange(&mut socket, address).await?;
        self.idle = Some(socket);
        Ok(body)
    }
}

async fn exchange(socket: &mut TcpStream, address: SocketAddr) -> anyhow::Result<Bytes> {
    let request = Request::get(format!("/report?version={REPORT_VERSION}")).header(HOST, address.to_string());
    let (mut sender, connection) = http1::handshake(TokioIo::new(socket)).await?;
    let mut answer = pin!(async {
        let response = sender.send_request(request.body(Empty::<Bytes>::new())?).await?;
        ensure!(response.status().is_success(), "HTTP status {}", response.status());
        let body = Limited::new(response.into_body(), MAX_REPORT_BYTES).collect().await;
        Ok(body.map_err(anyhow::Error::from_boxed)?.to_bytes())
    });
    tokio::select! {
        answer = &mut answer => answer,
        // What it has read is still delivered, and so is its error.
        _ = connection => answer.await,
    }
}
