//! A TCP proxy on loopback, which fails as networks do.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Mutex, oneshot, watch};
use tokio::time::sleep;

use crate::port::Port;

const BUFFER_BYTES: usize = 32 << 10;

/// One address in front of a server. It has a thread of its own, and closes everything when dropped.
pub struct Proxy {
    shared: Arc<Shared>,
    port: Port,
    _alive: oneshot::Sender<()>,
}

/// What the proxy has done so far, by which a test knows that its fault has fired.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traffic {
    pub cut_connections: u64,
    pub swallowed_bytes: u64,
    pub bytes_to_server: u64,
    pub bytes_to_client: u64,
    pub lost_answers: u64,
}

/// A request that the server carries out, and whose client never learns that. For a protocol that takes turns.
pub struct LostAnswer {
    /// Tells the request by its first bytes.
    pub request: RequestTest,
    /// Any other answer is passed on.
    pub answer_starts_with: &'static [u8],
    /// What the client gets before its connection is closed.
    pub instead: &'static [u8],
}

type RequestTest = Box<dyn Fn(&[u8]) -> bool + Send + Sync>;

struct Shared {
    rules: watch::Sender<Rules>,
    traffic: watch::Sender<Traffic>,
    /// Connections take turns at it, so that the throttle holds for all together.
    narrows: Mutex<()>,
}

#[derive(Clone, Default)]
struct Rules {
    target: Option<String>,
    is_refusing: bool,
    is_swallowing: bool,
    /// How often each has been ordered. A connection that began at another count is cut, or deaf.
    cuts: u64,
    silences: u64,
    /// The value of `bytes_to_client` at which to cut.
    cut_at: Option<u64>,
    refuses_after_cut: bool,
    bytes_per_second: Option<u64>,
    answered_bytes_per_second: Option<u64>,
    to_lose: Option<Arc<LostAnswer>>,
}

impl Proxy {
    /// `target` is the `host:port` of a server that the test has started.
    pub fn to(target: &str) -> Result<Self> {
        Self::unaimed().inspect(|proxy| proxy.turn_to(target))
    }

    /// It closes each connection until [`Proxy::turn_to`] is called.
    pub fn unaimed() -> Result<Self> {
        let port = Port::reserve()?;
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port.number()));
        let listener = std::net::TcpListener::bind(address)?;
        listener.set_nonblocking(true)?;
        let shared = Arc::new(Shared {
            rules: watch::Sender::default(),
            traffic: watch::Sender::default(),
            narrows: Mutex::new(()),
        });
        let (alive, dropped) = oneshot::channel();
        let (runtime, served) = (tokio::runtime::Builder::new_current_thread().enable_all().build()?, shared.clone());
        std::thread::spawn(move || {
            runtime.block_on(async {
                tokio::select! {
                    Err(error) = serve(listener, served) => eprintln!("the proxy at {address} has failed: {error:#}"),
                    _ = dropped => {}
                }
            });
        });
        Ok(Self { shared, port, _alive: alive })
    }

    /// `host:port`
    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    pub fn traffic(&self) -> Traffic {
        *self.shared.traffic.borrow()
    }

    /// Later connections go to that server.
    pub fn turn_to(&self, target: &str) {
        self.change(|rules| rules.target = Some(target.to_owned()));
    }

    /// Closes all connections, once, when the clients have been given that many more bytes.
    pub fn cut_after(&self, bytes: u64) {
        self.arm(bytes, false);
    }

    /// The same, and from then on it takes no new connections.
    pub fn refuse_after(&self, bytes: u64) {
        self.arm(bytes, true);
    }

    /// Cuts the connections, and takes no new ones.
    pub fn refuse(&self) {
        self.change(|rules| (rules.is_refusing, rules.cuts) = (true, rules.cuts + 1));
    }

    /// Drops all traffic, and tells neither side when the other closes. A connection that has met this stays deaf after
    /// [`Proxy::restore`], like one that a firewall has forgotten.
    pub fn swallow(&self) {
        self.change(|rules| (rules.is_swallowing, rules.silences) = (true, rules.silences + 1));
    }

    /// Limits what all clients together send.
    pub fn throttle(&self, bytes_per_second: u64) {
        self.change(|rules| rules.bytes_per_second = Some(bytes_per_second.max(1)));
    }

    /// Limits what the server sends on each connection.
    pub fn throttle_answers(&self, bytes_per_second: u64) {
        self.change(|rules| rules.answered_bytes_per_second = Some(bytes_per_second.max(1)));
    }

    /// Loses the next such answer.
    pub fn lose(&self, answer: LostAnswer) {
        self.change(|rules| rules.to_lose = Some(Arc::new(answer)));
    }

    /// Ends every fault.
    pub fn restore(&self) {
        self.change(|rules| {
            (rules.answered_bytes_per_second, rules.to_lose) = (None, None);
            (rules.is_refusing, rules.is_swallowing, rules.cut_at, rules.bytes_per_second) = (false, false, None, None);
        });
    }

    fn arm(&self, bytes: u64, refuses: bool) {
        let at = self.traffic().bytes_to_client + bytes;
        self.change(|rules| (rules.cut_at, rules.refuses_after_cut) = (Some(at), refuses));
    }

    fn change(&self, change: impl FnOnce(&mut Rules)) {
        self.shared.rules.send_modify(change);
    }
}

async fn serve(listener: std::net::TcpListener, shared: Arc<Shared>) -> Result<()> {
    let (address, mut rules) = (listener.local_addr()?, shared.rules.subscribe());
    let mut listener = TcpListener::from_std(listener)?;
    loop {
        tokio::select! {
            accepted = listener.accept() => {
                tokio::spawn(shared.clone().relay(accepted?.0));
                continue;
            }
            _ = rules.wait_for(|rules| rules.is_refusing) => drop(listener),
        }
        rules.wait_for(|rules| !rules.is_refusing).await?;
        listener = TcpListener::bind(address).await?;
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Towards {
    Server,
    Client,
}

impl Shared {
    async fn relay(self: Arc<Self>, client: TcpStream) {
        let mut rules = self.rules.subscribe();
        let first = rules.borrow().clone();
        // A failure of either side only ends this connection.
        let _ = tokio::select! {
            biased;
            _ = rules.wait_for(|rules| rules.cuts != first.cuts || rules.is_refusing) => Ok(()),
            outcome = self.join(client, &first) => outcome,
        };
        let was_cut = self.rules.borrow().cuts != first.cuts;
        self.traffic.send_modify(|traffic| traffic.cut_connections += u64::from(was_cut));
    }

    async fn join(&self, mut client: TcpStream, first: &Rules) -> Result<()> {
        let mut server = TcpStream::connect(first.target.as_ref().context("no target")?).await?;
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        let ((from_client, to_client), (from_server, to_server)) = (client.split(), server.split());
        let is_doomed = AtomicBool::new(false);
        tokio::try_join!(
            self.pass(from_client, to_server, Towards::Server, first, &is_doomed),
            self.pass(from_server, to_client, Towards::Client, first, &is_doomed)
        )?;
        Ok(())
    }

    /// `is_doomed` says that the answer to the request under way is to be lost.
    async fn pass(
        &self,
        mut from: ReadHalf<'_>,
        mut to: WriteHalf<'_>,
        towards: Towards,
        first: &Rules,
        is_doomed: &AtomicBool,
    ) -> Result<()> {
        let mut buffer = vec![0; BUFFER_BYTES];
        loop {
            let read = from.read(&mut buffer).await;
            let rules = self.rules.borrow().clone();
            if first.is_swallowing || rules.silences != first.silences {
                // The sockets close only once both sides have ended.
                let Ok(length @ 1..) = read else { return Ok(()) };
                self.traffic.send_modify(|traffic| traffic.swallowed_bytes += length as u64);
                continue;
            }
            let length = read? as u64;
            if length == 0 {
                return Ok(to.shutdown().await?);
            }
            let bytes = &buffer[..length as usize];
            if towards == Towards::Server {
                is_doomed.fetch_or(rules.to_lose.is_some_and(|lost| (lost.request)(bytes)), Relaxed);
                if let Some(rate) = rules.bytes_per_second {
                    let _turn = self.narrows.lock().await;
                    sleep(Duration::from_secs_f64(length as f64 / rate as f64)).await;
                }
                to.write_all(bytes).await?;
                self.traffic.send_modify(|traffic| traffic.bytes_to_server += length);
                continue;
            }
            if is_doomed.swap(false, Relaxed)
                && let Some(lost) = rules.to_lose.filter(|lost| bytes.starts_with(lost.answer_starts_with))
            {
                self.rules.send_modify(|rules| rules.to_lose = None);
                self.traffic.send_modify(|traffic| traffic.lost_answers += 1);
                to.write_all(lost.instead).await?;
                bail!("lost");
            }
            if let Some(rate) = rules.answered_bytes_per_second {
                sleep(Duration::from_secs_f64(length as f64 / rate as f64)).await;
            }
            let left = rules.cut_at.map(|at| at.saturating_sub(self.traffic.borrow().bytes_to_client));
            let allowed = left.map_or(length, |left| left.min(length));
            to.write_all(&buffer[..allowed as usize]).await?;
            self.traffic.send_modify(|traffic| traffic.bytes_to_client += allowed);
            if left == Some(allowed) {
                self.rules.send_modify(|rules| {
                    (rules.cut_at, rules.cuts, rules.is_refusing) = (None, rules.cuts + 1, rules.refuses_after_cut);
                });
                bail!("cut");
            }
        }
    }
}
