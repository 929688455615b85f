//! One pass over one feed. While a worker should run, a pass comes each second. It reads only the cache and the
//! workers' reports, and usually writes nothing.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::join_all;
use jiff::Timestamp;
use kube::ResourceExt;
use kube::api::DynamicObject;
use kube::runtime::controller::Action;

use super::Context;
use super::memory::Memory;
use super::reports::Line;
use super::writes::{WriteError, is_namespace_terminating};
use crate::decide::deletion::{self, Step};
use crate::decide::feed::{FINALIZER, Feed};
use crate::decide::observed::{Member, Observed};
use crate::decide::plan::{self, Goal, Plan, Write};
use crate::decide::roll::{self, Standing};
use crate::decide::status::{self, Findings};
use crate::decide::verdict::{Code, State, Verdict};
use crate::decide::worker;

/// How long until the next pass, unless a watch brings one sooner.
const WHILE_ACTIVE: Duration = Duration::from_secs(1);
const WHILE_STARTING: Duration = Duration::from_millis(200);
const AFTER_REFUSAL: Duration = Duration::from_secs(5);
const WHILE_AT_REST: Duration = Duration::from_secs(30);

/// Ends a pass whose request never gets an answer.
const PASS_LIMIT: Duration = Duration::from_secs(30);

pub async fn reconcile(object: Arc<DynamicObject>, context: Arc<Context>) -> kube::Result<Action> {
    context.probes.metrics.reconciles.inc();
    let (namespace, name) = (object.namespace().unwrap_or_default(), object.name_any());
    let mut memory = context.memories.take(&namespace, &name);
    let feed = memory.read(&object, &context.config);
    let mut pass = Pass { feed: &feed, memory: &mut memory, context: &context };
    let outcome = tokio::time::timeout(PASS_LIMIT, pass.run()).await;
    context.memories.put(namespace, name, memory);

    match outcome.map_err(|elapsed| kube::Error::Service(elapsed.into()))? {
        // The feed has changed or gone since it was read, and the watch is about to say so.
        Err(kube::Error::Api(status)) if status.is_conflict() || status.is_not_found() => {
            Ok(Action::requeue(WHILE_ACTIVE))
        }
        outcome => outcome.map(Action::requeue),
    }
}

struct Pass<'a> {
    feed: &'a Feed,
    memory: &'a mut Memory,
    context: &'a Context,
}

impl Pass<'_> {
    /// Returns the time until the next pass.
    async fn run(&mut self) -> kube::Result<Duration> {
        let (feed, context) = (self.feed, self.context);
        let mut warning = None;
        if let Some(finalizers) = plan::finalizers(feed) {
            match context.writer.finalizers(feed, finalizers).await {
                Ok(()) => return Ok(WHILE_ACTIVE),
                // A refusal must not keep the worker from being stopped.
                Err(error) => warning = Some(format!("cannot set the finalizers: {}", refusal(error.into())?.message)),
            }
        }
        let mut observed = context.cache.observe(feed, &self.memory.applied);
        observed.pace =
            roll::pace(feed, &observed, &self.memory.record, &context.ledger, &context.config, Instant::now());
        match feed.deleted_at {
            Some(deleted_at) if feed.wants_cleanup && feed.has_finalizer(FINALIZER) => {
                self.clean_up(&observed, deleted_at).await
            }
            _ => self.keep_up(&observed, warning).await,
        }
    }

    async fn keep_up(&mut self, observed: &Observed, warning: Option<String>) -> kube::Result<Duration> {
        let Plan { writes, goal } = plan::plan(self.feed, observed, &self.context.config);
        let refusal = self.write(&writes).await.err().map(refusal).transpose()?;
        let is_refused = refusal.is_some();
        let (mut findings, standing, pause) = match goal {
            Goal::Run { digest } => {
                let each = self.examine_all(observed, &digest, refusal).await;
                let standing = each.iter().map(|(_, findings)| Standing::of(findings)).min();
                let findings = status::sum_up(self.feed, each);
                let pause = if findings.verdict.state == State::Starting { WHILE_STARTING } else { WHILE_ACTIVE };
                (findings, standing, pause)
            }
            Goal::Stop(verdict) => (refusal.unwrap_or(verdict).into(), None, WHILE_AT_REST),
        };
        self.memory.record.note(standing.unwrap_or_else(|| Standing::of(&findings)), observed.pace, Instant::now());
        let of_roll = roll::warning(observed.pace, &self.memory.record, &findings);
        findings.warning = findings.warning.or(warning).or(of_roll);
        self.publish(&findings).await.map(|()| if is_refused { AFTER_REFUSAL } else { pause })
    }

    /// All at once, so that silent workers do not add up their timeouts. Gives each one's pod and findings.
    async fn examine_all(
        &mut self,
        observed: &Observed,
        digest: &str,
        refusal: Option<Verdict>,
    ) -> Vec<(Option<String>, Findings)> {
        let (feed, context, refusal) = (self.feed, self.context, refusal.as_ref());
        self.memory.lines.resize_with(feed.workers() as usize, Line::default);
        let mut visits = Vec::new();
        for (index, line) in (0..).zip(&mut self.memory.lines) {
            let member = observed.worker(index);
            let outdated = refusal.and_then(|_| roll::worker_left_running(feed, member, observed.pace));
            visits.push(examine(feed, member, outdated.unwrap_or(digest), refusal, line, context));
        }
        join_all(visits).await
    }

    async fn clean_up(&mut self, observed: &Observed, deleted_at: Timestamp) -> kube::Result<Duration> {
        let since = deleted_at.max(self.context.started_at);
        let (writes, verdict) = match deletion::step(self.feed, observed, &self.context.config, since, Timestamp::now())
        {
            Step::Release(verdict) => return self.release(&verdict).await,
            Step::Continue(writes, verdict) => (writes, verdict),
        };
        let (verdict, pause) = match self.write(&writes).await {
            Ok(()) => (verdict, WHILE_ACTIVE),
            // No Job will ever start there, so waiting would only hold the namespace up.
            Err(WriteError::Api(error)) if is_namespace_terminating(&error) => {
                return self.release(&deletion::incomplete(self.feed, "its namespace is being deleted")).await;
            }
            Err(error) => (refusal(error)?, AFTER_REFUSAL),
        };
        self.publish(&verdict.into()).await.map(|()| pause)
    }

    async fn release(&self, verdict: &Verdict) -> kube::Result<Duration> {
        // The event comes first, so that it is there when `kubectl delete` returns, and a crash cannot lose it.
        self.context.writer.event(self.feed, &verdict.into()).await;
        self.context.writer.finalizers(self.feed, plan::released_finalizers(self.feed)).await.map(|()| WHILE_ACTIVE)
    }

    async fn write(&mut self, writes: &[Write]) -> Result<(), WriteError> {
        for write in writes {
            self.context.writer.write(self.feed, write, &mut self.memory.applied).await?;
        }
        Ok(())
    }

    async fn publish(&mut self, findings: &Findings) -> kube::Result<()> {
        let (feed, context) = (self.feed, self.context);
        self.memory.count_in(context.probes.metrics.feeds_in(findings.verdict.state.as_str()));
        context.probes.metrics.each_feed.show(&mut self.memory.shown, feed, &findings.verdict);
        if let Some(next) = status::update(feed, findings, Timestamp::now()) {
            context.writer.status(feed, &next).await?;
            for event in status::events(feed, &findings.verdict, &next) {
                context.writer.event(feed, &event).await;
            }
        }
        Ok(())
    }
}

async fn examine(
    feed: &Feed,
    member: &Member,
    digest: &str,
    refusal: Option<&Verdict>,
    line: &mut Line,
    context: &Context,
) -> (Option<String>, Findings) {
    let Some(pod) = worker::current_pod(member, digest) else {
        return (None, worker::judge_absent(member, refusal.cloned()).into());
    };
    let answer = line.ask(pod, &context.probes.metrics).await;
    let (verdict, report) = worker::judge(feed, pod, answer, Timestamp::now());
    let kill = report.as_ref().and_then(|_| worker::recent_kill(pod, Timestamp::now()));
    (Some(pod.name_any()), Findings { report, warning: refusal.map(Verdict::advice).or(kill), ..verdict.into() })
}

/// What status says about a failed write. An error that the next pass may well not have stays an error.
fn refusal(error: WriteError) -> kube::Result<Verdict> {
    match error {
        WriteError::NameTaken(object) => {
            Ok(Verdict::new(Code::ErrNameTaken, format!("the {object} exists, and does not belong to this feed")))
        }
        WriteError::Api(kube::Error::Api(status)) if !status.is_conflict() && !status.is_not_found() => {
            let code =
                if matches!(status.code, 400 | 403 | 413 | 422) { Code::ErrWorkerRefused } else { Code::ErrApiServer };
            Ok(Verdict::new(code, status.message))
        }
        WriteError::Api(error) => Err(error),
    }
}
