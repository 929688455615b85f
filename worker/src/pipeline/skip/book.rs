//! What has become of each skip request in this run, and which checkpoint may say so. It does no I/O.
//!
//! Everything is dated by the count of changes that the sink had taken. A checkpoint holds only what its own count
//! reaches, so a skip that the sink has lost or rolled back is in none, and the next run does it again.

use changefeed_crds::report::RequestOutcome;
use changefeed_crds::settings::{Action, RequestSettings, Settings};
use changefeed_model::{Boundary, Checkpoint, Coverage, Fault, Skipped, TransactionId, Within, unix_millis};

use super::obstacle::{Obstacle, is_id, is_of_copied_row, is_of_log, place_of_message};

/// The checkpoint must fit its topic. A change that drops out blocks again.
const MOST_STANDING: usize = 200;
const NOT_MET: &str = "the feed is not stopped at it, and may have delivered it";

/// The feed's settings that concern skips.
#[derive(Clone, Default)]
pub struct Skips {
    pub namespace: String,
    pub name: String,
    pub requests: Vec<RequestSettings>,
    /// Messages say how many rows their transaction has.
    pub numbers_rows: bool,
    /// A run need not meet first the change that stopped the last one.
    pub reads_partitions: bool,
}

impl Skips {
    pub fn of(settings: &Settings) -> Self {
        Self {
            namespace: settings.namespace.clone(),
            name: settings.name.clone(),
            requests: settings.requests.clone(),
            numbers_rows: settings.protocol.connect().is_some_and(|connect| connect.provide_transaction_metadata),
            reads_partitions: settings.source.kafka().is_some(),
        }
    }

    pub fn feed(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }
}

/// A row that has failed and is to be skipped, by a run that keeps it from the encoder.
#[derive(Clone)]
pub struct Condemned {
    pub skipped: Skipped,
    pub fault: Fault,
    pub bytes: Option<usize>,
}

pub struct Book {
    pub skips: Skips,
    /// Each with the id that it names.
    waiting: Vec<(RequestSettings, String)>,
    verdicts: Vec<Verdict>,
    standing: Vec<Standing>,
    /// The ids of what this run has skipped.
    passed: Vec<String>,
    has_passed_statement: bool,
    start_millis: u64,
}

struct Verdict {
    request: RequestSettings,
    outcome: RequestOutcome,
    message: String,
    from: u64,
}

struct Standing {
    skipped: Skipped,
    from: u64,
    /// Set once the run has left its transaction or copy.
    until: Option<u64>,
}

impl Book {
    pub fn new(skips: Skips, start: &Checkpoint) -> Self {
        let waiting = start.handled.waiting(&skips.requests).into_iter().filter_map(|request| match &request.action {
            Action::Skip { change } => Some((request.clone(), change.clone())),
            _ => None,
        });
        let standing = start.skipped.iter().map(|skipped| Standing { skipped: skipped.clone(), from: 0, until: None });
        let mut book = Self {
            waiting: waiting.collect(),
            verdicts: Vec::new(),
            standing: standing.collect(),
            passed: Vec::new(),
            has_passed_statement: false,
            start_millis: if skips.reads_partitions { unix_millis() } else { start.position.boundary.time_millis },
            skips,
        };
        book.refuse(|id| !is_id(id), "it is not the id of a change, as status.blockedBy.id gives it");
        book.refuse(|id| start.skipped.iter().any(|skipped| skipped.id == id), "it is skipped already");
        book
    }

    /// Whether nothing need be told of boundaries.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.waiting.is_empty() && self.verdicts.is_empty() && self.standing.is_empty()
    }

    pub fn request_for(&self, id: &str) -> Option<&RequestSettings> {
        self.waiting.iter().find(|(_, named)| named == id).map(|(request, _)| request)
    }

    /// Whether an earlier request has skipped it, and it may come again.
    pub fn stands(&self, id: &str) -> bool {
        self.standing.iter().any(|standing| standing.skipped.id == id && standing.until.is_none())
    }

    pub fn has_passed(&self, id: &str) -> bool {
        self.passed.iter().any(|passed| passed == id)
    }

    pub fn has_passed_statement(&self) -> bool {
        self.has_passed_statement
    }

    pub fn pass(&mut self, obstacle: &Obstacle<'_>) {
        self.passed.push(obstacle.id.clone());
        self.has_passed_statement |= matches!(obstacle.within, Some(Within::Transaction { ordinal: None, .. }));
    }

    /// `taken` includes the skipped change.
    pub fn apply(&mut self, request: RequestSettings, obstacle: &Obstacle<'_>, fault: &Fault, taken: u64) {
        let Obstacle { id, description, within, .. } = obstacle;
        self.pass(obstacle);
        self.waiting.retain(|(other, _)| other.token != request.token);
        let message = format!("skipped {id}, {description}, which had failed with {fault}");
        self.verdicts.push(Verdict { request, outcome: RequestOutcome::Applied, message, from: taken });
        self.refuse(|other| other == id, "it is skipped already");
        if let Some(within) = within.clone() {
            self.standing.push(Standing { skipped: Skipped { id: id.clone(), within }, from: taken, until: None });
            self.standing.drain(..self.standing.len().saturating_sub(MOST_STANDING));
        }
    }

    /// The tokens of the skips that this run has done and no stored checkpoint holds.
    pub fn unstored(&self) -> Vec<&str> {
        let applied = self.verdicts.iter().filter(|verdict| verdict.outcome == RequestOutcome::Applied);
        applied.map(|verdict| verdict.request.token.as_str()).collect()
    }

    pub fn stop_at(&mut self, Obstacle { id, description, .. }: &Obstacle<'_>) {
        if !self.skips.reads_partitions {
            self.refuse(is_of_log, &format!("the feed is stopped at another change: {id}, {description}"));
        }
    }

    /// The run has reached a boundary, which ends the transaction `committed` if there is one.
    pub fn reach(&mut self, taken: u64, boundary: &Boundary, committed: Option<&TransactionId>) {
        let is_copied = boundary.copy.tally.tables_left == 0;
        // Without a transaction, only the end of the log moves the time.
        if (committed.is_some() && !self.skips.reads_partitions) || boundary.time_millis > self.start_millis {
            self.refuse(is_of_log, NOT_MET);
        }
        if is_copied {
            self.refuse(is_of_copied_row, NOT_MET);
        }
        let is_behind = |(partition, offset)| !boundary.cursor.awaits_message(partition, offset);
        self.refuse(|id| place_of_message(id).is_some_and(is_behind), NOT_MET);
        for standing in self.standing.iter_mut().filter(|standing| standing.until.is_none()) {
            let is_over = match &standing.skipped.within {
                Within::Copy(table) => is_copied || boundary.copy.tables.get(table) == Some(&Coverage::Whole),
                Within::Message { partition, offset } => is_behind((*partition, *offset)),
                within => committed.is_some_and(|committed| within.is_transaction(committed)),
            };
            standing.until = is_over.then_some(taken);
        }
    }

    pub fn finish(&mut self) {
        self.refuse(|_| true, "the feed has finished without stopping at it");
    }

    pub fn has_news(&self, stored: &Checkpoint, taken: u64) -> bool {
        self.verdicts.iter().any(|verdict| verdict.from <= taken && !stored.handled.has(&verdict.request.token))
    }

    /// Completes a checkpoint that covers so many changes.
    pub fn enter(&self, checkpoint: &mut Checkpoint, taken: u64) {
        for verdict in self.verdicts.iter().filter(|verdict| verdict.from <= taken) {
            checkpoint.handled.add(&verdict.request, verdict.outcome, &verdict.message);
        }
        let holds = |it: &&Standing| it.from <= taken && it.until.is_none_or(|until| taken < until);
        checkpoint.skipped = self.standing.iter().filter(holds).map(|standing| standing.skipped.clone()).collect();
    }

    /// Forgets what that checkpoint has settled.
    pub fn trim(&mut self, stored: &Checkpoint, taken: u64) {
        self.verdicts.retain(|verdict| !stored.handled.has(&verdict.request.token));
        self.standing.retain(|standing| standing.until.is_none_or(|until| taken < until));
    }

    fn refuse(&mut self, names: impl Fn(&str) -> bool, why: &str) {
        for (request, id) in self.waiting.extract_if(.., |(_, id)| names(id)) {
            let message = format!("{id} was not skipped, since {why}");
            self.verdicts.push(Verdict { request, outcome: RequestOutcome::Refused, message, from: 0 });
        }
    }
}
