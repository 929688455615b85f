//! A stretch of the feed, as steps to take in order, with the messages that they send.
//!
//! An error takes the place of the change that caused it, so everything before it is delivered, and nothing after
//! unless that change is skipped.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use changefeed_model::{
    AfterRows, Boundary, Change, Ddl, Fault, Meeting, Messages, RowBatch, RowEncoder, SubjectSchema, Transaction,
    TransactionId, unix_millis,
};
use tokio::sync::OwnedSemaphorePermit;

use super::skip::{Failed, FailedChange};

#[derive(Default)]
pub struct Job {
    steps: VecDeque<Step>,
    /// How many of the first steps have their messages.
    ready: usize,
    pub rows: Messages,
    /// Those of DDL and markers, which are written as the steps are planned.
    pub others: Messages,
}

/// `at` is the index of the step's first change among its job's messages.
pub enum Step {
    Note(Note),
    Marker { transaction: Transaction, at: usize },
    Ddl { transaction: Transaction, ddl: Box<Ddl>, at: usize },
    Rows(Rows),
    Failed(Box<Failed>),
}

/// A step that sends nothing.
pub enum Note {
    Heard {
        clock_ahead_millis: i64,
        warnings: Vec<String>,
    },
    Begin(TransactionId, Transaction),
    /// The next changes are these of the transaction.
    Offer {
        first_ordinal: u64,
        count: u64,
    },
    OfferCopied {
        count: u64,
        after_rows: Option<AfterRows>,
    },
    Commit(Boundary),
    Progress(Boundary),
    Milestone(Boundary),
    Meeting(Box<Meeting>),
    /// Nothing is planned behind this until these have their ids.
    Register(Vec<Arc<SubjectSchema>>),
    /// All that one read of the source gave is gone.
    Release(OwnedSemaphorePermit),
    End,
    Fail(Fault),
}

#[derive(Clone)]
pub struct Rows {
    pub transaction: Transaction,
    pub batch: Arc<RowBatch>,
    pub encoder: Arc<dyn RowEncoder>,
    pub range: Range<usize>,
    pub at: usize,
}

impl Rows {
    pub fn change(&self) -> Change<'_> {
        Change::Rows { batch: &self.batch, first: self.range.start, count: self.range.len() }
    }

    /// Keeps the first `count`, and returns the others.
    pub fn split_off(&mut self, count: usize) -> Self {
        let rest = Self { range: self.range.start + count..self.range.end, ..self.clone() };
        self.range.end = rest.range.start;
        rest
    }
}

impl Job {
    pub fn push(&mut self, step: Step) {
        self.steps.push_back(step);
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// Encodes rows until the buffer is full. If steps are left once those are taken, call it again.
    pub fn encode(&mut self) {
        self.rows.clear();
        let now = unix_millis();
        for index in 0..self.steps.len() {
            let Step::Rows(rows) = &mut self.steps[index] else { continue };
            rows.at = self.rows.change_count();
            let outcome = rows.encoder.encode(&rows.transaction, &rows.batch, rows.range.clone(), now, &mut self.rows);
            let encoded = self.rows.change_count() - rows.at;
            if outcome.is_ok() && encoded == rows.range.len() {
                continue;
            }
            let mut rest = rows.split_off(encoded);
            self.ready = index + 1 + usize::from(outcome.is_err());
            let next = match outcome {
                Ok(()) => Step::Rows(rest),
                Err(fault) if rest.range.is_empty() => Step::Note(Note::Fail(fault)),
                Err(fault) => {
                    self.steps.insert(index + 1, Step::Rows(rest.split_off(1)));
                    FailedChange::Row { batch: rest.batch, index: rest.range.start, is_counted: true }.because(fault)
                }
            };
            return self.steps.insert(index + 1, next);
        }
        self.ready = self.steps.len();
    }

    pub fn next_step(&mut self) -> Option<Step> {
        self.ready = self.ready.checked_sub(1)?;
        self.steps.pop_front().and_then(|step| match step {
            Step::Rows(rows) if rows.range.is_empty() => self.next_step(),
            step => Some(step),
        })
    }
}
