//! Asks workers for their reports, by pod address and whether the pod is ready or not.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, ensure};
use bytes::Bytes;
use changefeed_crds::report::{REPORT_VERSION, Report};
use http_body_util::{BodyExt, Empty, Limited};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use k8s_openapi::api::core::v1::Pod;

use crate::decide::worker::{self, Answer};
use crate::metrics::Metrics;

const TIMEOUT: Duration = Duration::from_secs(2);

/// A worker's last answer stands in for this long, so that one slow reply does not turn a feed not Ready.
const TOLERATED_SILENCE: Duration = Duration::from_secs(5);

/// Leaves room for a long GTID set, well within what the API server stores.
const MAX_REPORT_BYTES: usize = 512 << 10;

pub struct LastAnswer {
    pod_uid: Option<String>,
    at: Instant,
    answer: Answer,
}

pub struct ReportClient(Client<HttpConnector, Empty<Bytes>>);

impl ReportClient {
    pub fn new() -> Self {
        Self(Client::builder(TokioExecutor::new()).pool_timer(TokioTimer::new()).build_http())
    }

    /// `None` while the pod's container does not run.
    pub async fn ask(&self, pod: &Pod, last: &mut Option<LastAnswer>, metrics: &Metrics) -> Option<Answer> {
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
                let recent = last.as_ref().filter(is_recent).map(|last| last.answer.clone());
                return recent.or_else(|| Some(Answer::Silence(error.root_cause().to_string())));
            }
        };
        metrics.count_report(outcome);
        *last = Some(LastAnswer { pod_uid: pod.metadata.uid.clone(), at: Instant::now(), answer: answer.clone() });
        Some(answer)
    }

    async fn get(&self, address: SocketAddr) -> anyhow::Result<Bytes> {
        let uri = format!("http://{address}/report?version={REPORT_VERSION}").parse().context("invalid address")?;
        let response = self.0.get(uri).await?;
        ensure!(response.status().is_success(), "HTTP status {}", response.status());
        let body = Limited::new(response.into_body(), MAX_REPORT_BYTES).collect().await;
        Ok(body.map_err(anyhow::Error::from_boxed)?.to_bytes())
    }
}
