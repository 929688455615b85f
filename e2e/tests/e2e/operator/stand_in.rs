//! A pod made from a feed's Deployment, whose address leads to a report of the test's choosing.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::{Result, ensure};
use changefeed_e2e::{PATIENCE, Port, eventually, unique_name};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinHandle;

use super::{DEPLOYMENT, Namespace};

pub struct StandIn {
    /// As `pod/NAME`.
    pub pod: String,
    report: watch::Sender<Value>,
    requests: Arc<AtomicU32>,
    server: JoinHandle<()>,
    _port: Port,
}

impl StandIn {
    /// Starts with the report of [`streaming`].
    pub async fn start(namespace: &Namespace) -> Result<Self> {
        Self::start_of(namespace, DEPLOYMENT).await
    }

    pub async fn start_of(namespace: &Namespace, deployment: &str) -> Result<Self> {
        let port = Port::reserve()?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port.number())).await?;
        let (report, current) = watch::channel(streaming());
        let requests = Arc::new(AtomicU32::new(0));
        let server = tokio::spawn(serve(listener, current, requests.clone()));

        let mut pod = namespace.wait_for(deployment, "to exist", |_| true).await?["spec"]["template"].take();
        let name = unique_name("worker");
        (pod["apiVersion"], pod["kind"], pod["metadata"]["name"]) = (json!("v1"), json!("Pod"), json!(name));
        pod["spec"]["containers"][0]["ports"][0]["containerPort"] = json!(port.number());
        namespace.apply(&pod.to_string()).await?;

        let stand_in = Self { pod: format!("pod/{name}"), report, requests, server, _port: port };
        stand_in.set_container_state(namespace, json!({"running": {"startedAt": "2020-01-01T00:00:00Z"}})).await?;
        Ok(stand_in)
    }

    pub async fn set_container_state(&self, namespace: &Namespace, state: Value) -> Result<()> {
        let container =
            json!({"name": "worker", "image": "", "imageID": "", "ready": false, "restartCount": 0, "state": state});
        namespace.patch_status(&self.pod, json!({"podIP": "127.0.0.1", "containerStatuses": [container]})).await
    }

    pub fn change_report(&self, change: impl FnOnce(&mut Value)) {
        self.report.send_modify(change);
    }

    pub fn stop_answering(&self) {
        self.server.abort();
    }

    /// Waits until the operator has asked for the report this many more times.
    pub async fn wait_for_requests(&self, count: u32) -> Result<()> {
        let wanted = self.requests.load(Ordering::SeqCst) + count;
        eventually("the operator to ask for the report", PATIENCE, async || {
            ensure!(self.requests.load(Ordering::SeqCst) >= wanted, "too few requests");
            Ok(())
        })
        .await
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        self.stop_answering();
    }
}

pub fn streaming() -> Value {
    json!({
        "version": 1, "state": "Running", "reason": "Streaming", "message": "caught up", "ready": true,
        "lagSeconds": 1.5,
        "position": {
            "checkpointId": "first", "epoch": 1, "source": "binlog.000001:4", "commitTs": 7,
            "time": "2026-01-02T03:04:05.678Z",
        },
        "limits": {"maxMessageBytes": 100, "topics": [{"topic": "orders", "maxMessageBytes": 200, "source": "Topic"}]},
    })
}

async fn serve(listener: TcpListener, report: watch::Receiver<Value>, requests: Arc<AtomicU32>) {
    while let Ok((stream, _)) = listener.accept().await {
        let body = report.borrow().to_string();
        if answer(stream, &body).await.is_ok() {
            requests.fetch_add(1, Ordering::SeqCst);
        }
    }
}

/// Answers only a reader that announces its version.
async fn answer(stream: TcpStream, body: &str) -> Result<()> {
    let mut stream = BufReader::new(stream);
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        ensure!(stream.read_line(&mut head).await? > 0, "the request broke off");
    }
    ensure!(head.starts_with("GET /report?version="), "{head}");
    let response = format!("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    Ok(stream.write_all(response.as_bytes()).await?)
}
