//! A proxy that makes a quick server look like one with a few slow cores, and with contention beyond them.
//! Too little concurrency and too much both lose throughput, so no setting at either end can pass.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use anyhow::Result;
use changefeed_e2e::Port;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

const CORES: f64 = 6.0;
/// Of SQL, for each core.
const BYTES_PER_SECOND: f64 = 1e6;
/// What each request beyond the cores adds to the cost of all.
const CONTENTION: f64 = 0.05;
const PIECE_BYTES: usize = 16 << 10;

/// It runs on the caller's runtime, until it is dropped.
pub(super) struct Throttle {
    port: Port,
    _listener: JoinSet<()>,
}

impl Throttle {
    pub async fn to(server: String) -> Result<Self> {
        let port = Port::reserve()?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port.number())).await?;
        let (mut task, served) = (JoinSet::new(), Arc::new(AtomicU32::new(0)));
        task.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                connections.spawn(relay(client, server.clone(), served.clone()));
            }
        });
        Ok(Self { port, _listener: task })
    }

    /// `host:port`
    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }
}

/// `served` counts the requests that have a piece in the throttle.
async fn relay(mut client: TcpStream, server: String, served: Arc<AtomicU32>) -> Result<()> {
    let mut server = TcpStream::connect(server).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let ((mut from_client, mut to_client), (mut from_server, mut to_server)) = (client.split(), server.split());
    let requests = async {
        let mut piece = vec![0; PIECE_BYTES];
        while let length @ 1.. = from_client.read(&mut piece).await? {
            let speed = speed_among(served.fetch_add(1, Relaxed) + 1);
            tokio::time::sleep(Duration::from_secs_f64(length as f64 / speed)).await;
            served.fetch_sub(1, Relaxed);
            to_server.write_all(&piece[..length]).await?;
        }
        to_server.shutdown().await
    };
    let answers = async {
        tokio::io::copy(&mut from_server, &mut to_client).await?;
        to_client.shutdown().await
    };
    // Neither is cancelled, which would leave a piece counted for good.
    let (requests, answers) = tokio::join!(requests, answers);
    Ok(requests.and(answers)?)
}

/// The bytes a second of each of so many requests.
fn speed_among(requests: u32) -> f64 {
    let waiting = (f64::from(requests) - CORES).max(0.0);
    BYTES_PER_SECOND * CORES / (CORES + waiting) / (1.0 + CONTENTION * waiting)
}
