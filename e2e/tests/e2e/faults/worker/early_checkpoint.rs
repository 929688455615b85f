//! Shows that the judge can fail: the same crash, with and without a checkpoint that is stored too early.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Feed, Mysql, Signal, Worker};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};

use super::Plain;
use crate::binlog::random::Random;
use crate::faults::fault::{Mode, Phase, fault};
use crate::faults::judge::{Finding, Verdict};
use crate::faults::rig::{Rig, Servers};
use crate::faults::sinks::Topic;

struct Sieved {
    plain: Plain,
    sieve: Arc<Sieve>,
}

/// Stands between the worker and the broker. Once closed it drops requests with rows, and passes checkpoints.
struct Sieve {
    address: SocketAddr,
    broker: SocketAddr,
    is_closed: AtomicBool,
    dropped: AtomicUsize,
}

impl Servers for Sieved {
    type Sink = Topic;

    async fn start() -> Result<Self> {
        let (plain, listener) = (Plain::start().await?, TcpListener::bind("127.0.0.1:0").await?);
        let (address, broker) = (listener.local_addr()?, plain.kafka.address().parse()?);
        let sieve = Arc::new(Sieve { address, broker, is_closed: false.into(), dropped: 0.into() });
        let shared = sieve.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(shared.clone().relay(client));
            }
        });
        Ok(Self { plain, sieve })
    }

    fn source(&self) -> &Mysql {
        self.plain.source()
    }

    fn sink(&self) -> Result<Topic> {
        self.plain.sink()
    }

    async fn adapt(&mut self, feed: Feed) -> Result<Feed> {
        let uri = feed.spec["sink"]["uri"].as_str().unwrap_or_default();
        let uri = uri.replace(&self.plain.kafka.address(), &self.sieve.address.to_string());
        Ok(feed.set("sink.uri", uri))
    }
}

impl Sieve {
    async fn relay(self: Arc<Self>, mut client: TcpStream) -> Result<()> {
        let mut broker = TcpStream::connect(self.broker).await?;
        let ((from_client, to_client), (from_broker, to_broker)) = (client.split(), broker.split());
        // What follows a dropped request on its connection must not overtake it.
        let mut is_stuck = false;
        let requests = pass_frames(from_client, to_broker, |request| {
            is_stuck |= self.is_closed.load(SeqCst) && find(request, br#""seal":"#).is_some();
            self.dropped.fetch_add(is_stuck.into(), SeqCst);
            !is_stuck
        });
        // The broker names itself in its answers, and the client would go there.
        let named = |at: SocketAddr| [at.ip().to_string().as_bytes(), &u32::from(at.port()).to_be_bytes()].concat();
        let (theirs, ours) = (named(self.broker), named(self.address));
        let responses = pass_frames(from_broker, to_client, |response| {
            if let Some(at) = find(response, &theirs) {
                response[at..][..ours.len()].copy_from_slice(&ours);
            }
            true
        });
        tokio::try_join!(requests, responses).map(drop)
    }
}

async fn pass_frames(
    mut from: ReadHalf<'_>,
    mut to: WriteHalf<'_>,
    mut passes: impl FnMut(&mut [u8]) -> bool,
) -> Result<()> {
    to.as_ref().set_nodelay(true)?;
    loop {
        let length = from.read_u32().await?;
        let mut frame = vec![0; length as usize];
        from.read_exact(&mut frame).await?;
        if passes(&mut frame) {
            to.write_all(&[&length.to_be_bytes()[..], &frame].concat()).await?;
        }
    }
}

fn find(bytes: &[u8], part: &[u8]) -> Option<usize> {
    bytes.windows(part.len()).position(|window| window == part)
}

/// Kills the worker while the rows of one transaction are sent and not stored.
async fn kill_with_rows_in_flight(rig: &mut Rig<Sieved>, checkpoints_early: bool) -> Result<()> {
    rig.bank.pause().await;
    rig.flowing().await?;
    let (sieve, worker) = (rig.servers.sieve.clone(), &rig.worker);
    let stored = async || anyhow::Ok(worker.report().await?["position"]["commitTs"].take());
    let before = stored().await?;
    if checkpoints_early {
        worker.arm("early-checkpoint")?;
    }
    sieve.dropped.store(0, SeqCst);
    sieve.is_closed.store(true, SeqCst);
    rig.bank.bulk(5, 10).await?;
    let in_flight = async || {
        ensure!(sieve.dropped.load(SeqCst) > 0, "no row was sent");
        ensure!(!checkpoints_early || stored().await? != before, "the checkpoint has not moved");
        Ok(())
    };
    worker.wait_until("rows to be in flight", in_flight).await?;
    worker.stop(Signal::KILL).await?;
    sieve.is_closed.store(false, SeqCst);
    rig.fired(sieve.dropped.load(SeqCst) > 0, "rows were dropped")?;
    rig.worker = Worker::start(&rig.manifest())?;
    rig.bank.resume();
    Ok(())
}

#[tokio::test]
async fn the_judge_catches_a_checkpoint_that_is_stored_early() -> Result<()> {
    let mut rig = Rig::open(Sieved::start().await?, Mode::AtLeastOnce, Phase::Stream, Random::seeded()).await?;
    rig.warm_up().await?;
    rig.suffer(&fault!("sound", kill_with_rows_in_flight, false).may_repeat()).await?;
    rig.conclude().await?;

    rig.suffer(&fault!("early", kill_with_rows_in_flight, true).may_repeat()).await?;
    let error = rig.conclude().await.err().context("the judge found nothing")?;
    ensure!(error.downcast_ref::<Finding>().is_some_and(|finding| finding.verdict == Verdict::Lost), "{error:#}");
    Ok(())
}
