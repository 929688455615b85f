//! Reads a sink to the judge as it grows, on a thread of its own.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use anyhow::{Result, anyhow};
use tokio::sync::oneshot;

use super::judge::{Arbiter, Finding, Judge, Tables, Tally};

/// What an ordinary consumer of one kind of sink does. Its methods may block, and an error ends the reading.
pub trait Reader<J = Judge>: Send + 'static {
    /// Between two looks.
    const REST: Duration;

    /// Tells the judge what is new. A sink that is down is no error.
    fn look(&mut self, bench: &Bench<J>) -> Result<()>;

    /// Checks what only the whole of a finished sink can show.
    fn review(&mut self, _bench: &Bench<J>, _source: &Tables) -> Result<()> {
        Ok(())
    }
}

/// The judge, between its reader and the test.
pub struct Bench<J: ?Sized = Judge> {
    failure: OnceLock<anyhow::Error>,
    judge: Mutex<J>,
}

impl<J> Bench<J> {
    pub fn new(judge: J) -> Self {
        Self { judge: Mutex::new(judge), failure: OnceLock::new() }
    }
}

impl<J: ?Sized> Bench<J> {
    pub fn judge(&self) -> MutexGuard<'_, J> {
        self.judge.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Reading ends when this is dropped, or at the first finding.
pub struct Audit {
    bench: Arc<Bench<dyn Arbiter>>,
    requests: mpsc::Sender<Request>,
}

/// For a look, or with the source's tables for a review. It is dropped once that is done.
struct Request {
    source: Option<Arc<Tables>>,
    _done: oneshot::Sender<()>,
}

impl Audit {
    pub fn start<J: Arbiter, R: Reader<J>>(judge: J, mut reader: R) -> Self {
        let (bench, (requests, inbox)) = (Arc::new(Bench::new(judge)), mpsc::channel());
        let audit = Self { bench: bench.clone(), requests };
        std::thread::spawn(move || {
            while bench.failure.get().is_none() {
                let request = inbox.recv_timeout(R::REST);
                let outcome = match &request {
                    Ok(Request { source: Some(source), .. }) => reader.review(&bench, source),
                    Ok(_) | Err(RecvTimeoutError::Timeout) => reader.look(&bench),
                    Err(RecvTimeoutError::Disconnected) => return,
                };
                if let Err(error) = outcome {
                    let _ = bench.failure.set(error);
                }
            }
        });
        audit
    }

    /// Fails once there is a [`Finding`], which the error can be downcast to.
    pub fn judge(&self) -> Result<MutexGuard<'_, dyn Arbiter>> {
        match self.bench.failure.get().map(|error| (error, error.downcast_ref::<Finding>())) {
            None => Ok(self.bench.judge()),
            Some((_, Some(finding))) => Err(finding.clone().into()),
            Some((error, None)) => Err(anyhow!("cannot read the sink: {error:#}")),
        }
    }

    /// Waits for a look that begins after this call.
    pub async fn look(&self) -> Result<()> {
        self.ask(None).await
    }

    /// The copy must be complete, and the last write to the source covered.
    pub async fn conclude(&self, source: Tables) -> Result<Tally> {
        let source = Arc::new(source);
        let tally = self.judge()?.conclude(&source)?;
        self.ask(Some(source)).await.map(|()| tally)
    }

    async fn ask(&self, source: Option<Arc<Tables>>) -> Result<()> {
        let (done, is_done) = oneshot::channel();
        let is_taken = self.requests.send(Request { source, _done: done }).is_ok();
        let _ = is_done.await;
        drop(self.judge()?);
        is_taken.then_some(()).ok_or_else(|| anyhow!("the sink's reader has panicked"))
    }
}
