//! The worker's state, kept in one place so that the report, readiness, metrics and logs agree.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use changefeed_crds::reason::Retry;
use changefeed_crds::report::{HandledRequest, LastError, Position, REPORT_VERSION, Report, ShareReport, State};
use changefeed_filter::UnmatchedRules;
use changefeed_model::{Change, Checkpoint, Fault, Reason, SinkStatus, unix_millis};
use jiff::Timestamp;

use super::copy::{CopyGauge, describe};
use super::metrics::Metrics;
use super::trends::Trends;

/// A running worker that has stored no checkpoint for this long is not ready.
const MAX_CHECKPOINT_AGE: Duration = Duration::from_secs(15);

/// Nor is one that has neither heard from its source nor moved for this long.
const MAX_STANDSTILL: Duration = Duration::from_secs(20);

/// Workers meet at shared DDL in less, unless one of them is behind.
const NOTICEABLE_WAIT: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub struct Status(Arc<Shared>);

#[derive(Default)]
struct Shared {
    metrics: Metrics,
    facts: Mutex<Facts>,
    /// Never lock the facts while holding this.
    trends: Mutex<Trends>,
    /// Apart from the facts, so that a report never waits for a scan of the catalog.
    rules: Mutex<Option<UnmatchedRules>>,
}

#[derive(Default)]
struct Facts {
    phase: Phase,
    position: Option<Position>,
    /// When this process first had a position. The lag of one that has no time counts from here.
    first_found: Option<Timestamp>,
    requests: Vec<HandledRequest>,
    /// The error that a reset would cure, and the id that it must name.
    resettable: Option<(Reason, String)>,
    last_stored: Option<Instant>,
    last_motion: Option<Instant>,
    clock_ahead_millis: i64,
    copy: CopyGauge,
    sink: SinkStatus,
    warnings: BTreeSet<String>,
    /// From the checks at the pipeline's last start.
    checked: Vec<String>,
    retention: Vec<String>,
    claim_store: Vec<String>,
    peers: Vec<String>,
    share: Option<ShareReport>,
    /// Says for which workers this one waits, and where.
    waiting: Option<String>,
    /// As of the last stored checkpoint.
    unmatched_rules: Vec<String>,
    last_error: Option<LastError>,
    /// It has been streaming since `take_progress`.
    progressed: bool,
}

#[derive(Default, PartialEq)]
enum Phase {
    #[default]
    Starting,
    HandingOver(String),
    Streaming,
    /// Stays through retries, until there is progress again.
    Troubled(State, Fault),
    Finished,
    Stopping,
}

impl Status {
    pub fn streaming(&self) {
        let mut facts = self.facts();
        if !matches!(facts.phase, Phase::Streaming | Phase::Stopping) {
            tracing::info!(position = facts.position.as_ref().map(|at| &at.source), "streaming");
            (facts.phase, facts.progressed, facts.last_motion) = (Phase::Streaming, true, Some(Instant::now()));
        }
    }

    /// A run that ends with `Starting` only wants to connect anew.
    pub fn fail(&self, fault: &Fault) {
        let phase = match fault.reason {
            Reason::Starting => Phase::Starting,
            Reason::HandingOver => Phase::HandingOver(fault.message.clone()),
            _ => return self.trouble(state_after(fault), fault),
        };
        let mut facts = self.facts();
        if facts.phase != phase && facts.phase != Phase::Stopping {
            tracing::info!("{}", fault.message);
            facts.phase = phase;
        }
    }

    /// The error of an earlier try stays, since this one may end the same way.
    pub fn hands_over(&self, step: String) {
        if !matches!(self.facts().phase, Phase::Troubled(..)) {
            self.fail(&Fault::new(Reason::HandingOver, step));
        }
    }

    pub fn has_handed_over(&self) {
        let mut facts = self.facts();
        if matches!(facts.phase, Phase::HandingOver(_)) {
            facts.phase = Phase::Starting;
        }
    }

    /// A single worker reports none.
    pub fn share(&self, share: &changefeed_model::Share, description: String) {
        let (worker, workers) = (share.index, share.layout.workers);
        self.facts().share = (workers > 1).then(|| ShareReport { worker, workers, description, waits_for: Vec::new() });
    }

    /// Until `goes_on`. `at` says where.
    pub fn waits_for_workers(&self, workers: Vec<u32>, at: &str, waited: Duration) {
        self.waits_for_sink();
        if waited < NOTICEABLE_WAIT {
            return;
        }
        let (list, plural) = (Vec::from_iter(workers.iter().map(u32::to_string)).join(", "), workers.len() > 1);
        let message = format!("waiting for worker{} {list} {at}", if plural { "s" } else { "" });
        let mut facts = self.facts();
        if facts.waiting.as_ref() != Some(&message) {
            tracing::info!("{message}");
            facts.waiting = Some(message);
        }
        if let Some(share) = &mut facts.share {
            share.waits_for = workers;
        }
    }

    pub fn goes_on(&self) {
        let mut facts = self.facts();
        facts.waiting = None;
        facts.share.iter_mut().for_each(|share| share.waits_for.clear());
    }

    pub fn block(&self, fault: &Fault) {
        self.trouble(State::Blocked, fault);
    }

    pub fn offer_reset(&self, cures: Reason, id: &str) {
        self.facts().resettable = Some((cures, id.to_owned()));
    }

    pub fn finished(&self) {
        let mut facts = self.facts();
        tracing::info!(position = facts.position.as_ref().map(|at| &at.source), "finished");
        facts.phase = Phase::Finished;
    }

    pub fn stopping(&self) {
        tracing::info!("draining");
        self.facts().phase = Phase::Stopping;
    }

    pub fn is_streaming(&self) -> bool {
        self.facts().phase == Phase::Streaming
    }

    pub fn has_finished(&self) -> bool {
        self.facts().phase == Phase::Finished
    }

    pub fn is_on_standby(&self) -> bool {
        matches!(self.facts().phase, Phase::Troubled(State::Standby, _))
    }

    pub fn is_copying(&self) -> bool {
        self.facts().copy.is_copying()
    }

    /// Whether the feed has been streaming since the last call.
    pub fn take_progress(&self) -> bool {
        std::mem::take(&mut self.facts().progressed)
    }

    /// A checkpoint that was read from the sink.
    pub fn found(&self, checkpoint: &Checkpoint) {
        let boundary = &checkpoint.position.boundary;
        let mut facts = self.facts();
        facts.copy.note(boundary.copy.tally, Instant::now());
        self.trends().cursor = Some(boundary.cursor.clone());
        // An idle feed's time runs ahead of the stored one. Only a request sets it back.
        let requests = checkpoint.handled.report();
        let known = facts.position.as_ref().filter(|_| facts.requests == requests);
        let known_time = known.map_or(Timestamp::MIN, |known| known.time);
        let source = checkpoint.position.to_string();
        if facts.position.as_ref().is_none_or(|known| known.source != source) {
            facts.last_motion = Some(Instant::now());
        }
        facts.requests = requests;
        facts.first_found.get_or_insert_with(Timestamp::now);
        facts.position = Some(Position {
            checkpoint_id: checkpoint.id.clone(),
            replaces: checkpoint.replaces.clone(),
            epoch: checkpoint.epoch,
            source,
            commit_ts: boundary.clock.commit_ts.0,
            time: timestamp(boundary.time_millis).max(known_time),
        });
    }

    pub fn stored(&self, checkpoint: &Checkpoint) {
        self.found(checkpoint);
        self.facts().resettable = None;
        self.facts().last_stored = Some(Instant::now());
        self.0.metrics.checkpoints.inc();
        let catalog = &checkpoint.position.boundary.catalog;
        if let Some(warnings) = lock(&self.0.rules).as_mut().and_then(|rules| rules.follow(catalog)) {
            replace_warnings(&mut self.facts().unmatched_rules, warnings);
        }
    }

    /// In the place of a checkpoint, which must wait for the end of a long transaction or of `flush-interval`.
    pub fn sink_answered(&self) {
        self.facts().last_stored = Some(Instant::now());
    }

    /// The source is not being read, so its silence is not its fault.
    pub fn waits_for_sink(&self) {
        self.facts().last_motion = Some(Instant::now());
    }

    /// Has each stored checkpoint tell which rules match no table.
    pub fn watch_rules(&self, rules: UnmatchedRules) {
        *lock(&self.0.rules) = Some(rules);
    }

    /// The source had nothing after the stored checkpoint at that time.
    pub fn caught_up(&self, time_millis: u64) {
        if let Some(position) = &mut self.facts().position {
            position.time = position.time.max(timestamp(time_millis));
        }
    }

    pub fn heard_from_source(&self, clock_ahead_millis: i64, warnings: Vec<String>) {
        self.warn(warnings);
        let mut facts = self.facts();
        (facts.clock_ahead_millis, facts.last_motion) = (clock_ahead_millis, Some(Instant::now()));
    }

    /// These stay for as long as the process lives.
    pub fn warn(&self, warnings: Vec<String>) {
        for warning in warnings {
            if self.facts().warnings.insert(warning.clone()) {
                tracing::warn!("{warning}");
            }
        }
    }

    pub fn checked(&self, warnings: Vec<String>) {
        replace_warnings(&mut self.facts().checked, warnings);
    }

    /// These last only until the next call.
    pub fn retention(&self, warnings: Vec<String>) {
        replace_warnings(&mut self.facts().retention, warnings);
    }

    /// So do these.
    pub fn claim_store(&self, warnings: Vec<String>) {
        replace_warnings(&mut self.facts().claim_store, warnings);
    }

    /// And these.
    pub fn peers(&self, warnings: Vec<String>) {
        replace_warnings(&mut self.facts().peers, warnings);
    }

    /// A new sink counts from zero.
    pub fn sink_opened(&self, sink: SinkStatus) {
        let known = &mut self.facts().sink;
        (known.messages, known.bytes) = (0, 0);
        self.update_sink(known, sink);
    }

    pub fn sink_changed(&self, sink: SinkStatus) {
        self.update_sink(&mut self.facts().sink, sink);
    }

    pub fn count(&self, change: Change<'_>, count: u64) {
        self.0.metrics.count(change, count);
    }

    pub fn report(&self) -> Report {
        let facts = self.facts();
        let trouble =
            |state, fault: &Fault| (state, fault.reason, fault.message.clone(), Some(fault.remedy().to_owned()));
        let calm = |state, reason, message: &str| (state, reason, message.to_owned(), None);
        let copy = facts.copy.progress(Instant::now());
        let (state, reason, message, remedy) = match &facts.phase {
            Phase::Starting => calm(State::Starting, Reason::Starting, "connecting"),
            Phase::HandingOver(step) => calm(State::Starting, Reason::HandingOver, step),
            Phase::Streaming if facts.last_stored.is_some_and(|at| at.elapsed() > MAX_CHECKPOINT_AGE) => {
                let message = format!("the sink has stored no checkpoint for over {} s", MAX_CHECKPOINT_AGE.as_secs());
                trouble(State::Retrying, &Fault::new(Reason::ErrSinkUnavailable, message))
            }
            Phase::Streaming if facts.last_motion.is_some_and(|at| at.elapsed() > MAX_STANDSTILL) => {
                let message = format!("the source has given nothing for over {} s", MAX_STANDSTILL.as_secs());
                trouble(State::Retrying, &Fault::new(Reason::ErrSourceUnavailable, message))
            }
            Phase::Streaming => match (&facts.waiting, copy.as_ref().filter(|_| facts.copy.is_copying())) {
                (Some(waiting), _) => calm(State::Running, Reason::WaitingForWorkers, waiting),
                (None, Some(progress)) => calm(State::Running, Reason::Copying, &describe(progress)),
                (None, None) => calm(State::Running, Reason::Streaming, "following the source"),
            },
            Phase::Finished => calm(State::Finished, Reason::Finished, "delivered all that it was to deliver"),
            Phase::Troubled(state, fault) => trouble(*state, fault),
            Phase::Stopping => calm(State::Stopping, Reason::Draining, "storing the last checkpoint"),
        };
        let source_now = unix_millis().saturating_add_signed(facts.clock_ahead_millis).cast_signed();
        Report {
            version: REPORT_VERSION,
            state,
            reason,
            message,
            remedy,
            ready: matches!(state, State::Running | State::Finished),
            lag_seconds: (facts.position.as_ref().filter(|_| state != State::Finished))
                .and_then(|at| at.known_time().or(facts.first_found))
                .map(|time| (source_now - time.as_millisecond()).max(0) as f64 / 1e3),
            position: facts.position.clone(),
            limits: facts.sink.limits.clone(),
            copy,
            rates: self.trends().sample(self.0.metrics.totals(), Instant::now()).filter(|_| state != State::Finished),
            blocked_by: if let Phase::Troubled(_, fault) = &facts.phase { fault.change().cloned() } else { None },
            resettable: facts.resettable.clone().filter(|(cures, _)| *cures == reason).map(|(_, id)| id),
            requests: facts.requests.clone(),
            share: facts.share.clone(),
            warnings: (facts.retention.iter().chain(&facts.claim_store).chain(&facts.warnings).chain(&facts.checked))
                .chain(&facts.peers)
                .chain(&facts.unmatched_rules)
                .chain(&facts.sink.warnings)
                .cloned()
                .collect(),
            last_error: facts.last_error.clone(),
        }
    }

    pub(super) fn metrics(&self) -> String {
        let report = self.report();
        let figures = self.trends().scrape();
        self.0.metrics.render(&report, &figures)
    }

    pub fn trends(&self) -> MutexGuard<'_, Trends> {
        lock(&self.0.trends)
    }

    /// The same trouble again is neither logged nor counted.
    fn trouble(&self, state: State, fault: &Fault) {
        let mut facts = self.facts();
        let phase = Phase::Troubled(state, fault.clone());
        if facts.phase == phase || facts.phase == Phase::Stopping {
            return;
        }
        facts.phase = phase;
        tracing::error!(%state, reason = %fault.reason, remedy = fault.remedy(), "{}", fault.message);
        self.0.metrics.error(fault.reason);
        facts.last_error = Some(LastError {
            reason: fault.reason,
            message: fault.message.clone(),
            remedy: fault.remedy().to_owned(),
            time: timestamp(unix_millis()),
        });
    }

    fn update_sink(&self, known: &mut SinkStatus, sink: SinkStatus) {
        self.0.metrics.messages.inc_by(sink.messages.saturating_sub(known.messages));
        self.0.metrics.bytes.inc_by(sink.bytes.saturating_sub(known.bytes));
        log_new(&known.warnings, &sink.warnings);
        *known = sink;
    }

    fn facts(&self) -> MutexGuard<'_, Facts> {
        lock(&self.0.facts)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn replace_warnings(known: &mut Vec<String>, warnings: Vec<String>) {
    log_new(known, &warnings);
    *known = warnings;
}

fn log_new(known: &[String], warnings: &[String]) {
    for warning in warnings.iter().filter(|warning| !known.contains(warning)) {
        tracing::warn!("{warning}");
    }
}

fn state_after(fault: &Fault) -> State {
    match (fault.reason, fault.reason.retry()) {
        (Reason::Superseded, _) => State::Standby,
        (_, Retry::AfterRemedy) => State::Stalled,
        (_, Retry::Automatic | Retry::NotNeeded) => State::Retrying,
    }
}

fn timestamp(millis: u64) -> Timestamp {
    Timestamp::from_millisecond(millis.cast_signed()).unwrap_or(Timestamp::MAX)
}
