//! Shows the source's events to the encoder in order, and lays them out as the steps of jobs.
//!
//! It leaves out only what an earlier run delivered: the changes of that very transaction, read from that very
//! server, below the stored ordinal. After a failover the identity differs, and they are sent again.

use std::convert::Infallible;
use std::sync::Arc;

use changefeed_model::{
    Ddl, Encoder, Event, Fault, Messages, Partial, Reason, Result, RowBatch, SubjectSchema, Transaction, Unfit,
    UnfitChange, Upcoming,
};

use super::job::{Job, Note, Rows, Step};
use super::skip::{Failed, FailedChange};

pub struct Planner {
    pub encoder: Box<dyn Encoder>,
    transaction: Option<Transaction>,
    /// Where the checkpoint is, until a transaction other than that one begins.
    resumed: Option<Partial>,
    has_begun: bool,
}

impl Planner {
    pub fn new(encoder: Box<dyn Encoder>, resumed: Option<Partial>) -> Self {
        Self { encoder, transaction: None, resumed, has_begun: false }
    }

    /// The schemas that must get their ids before the event is planned, if any. Ask again once they have.
    /// An error is left for planning to find, which knows whether the event is still to be delivered.
    pub fn unregistered(&mut self, event: &Event) -> Option<Vec<Arc<SubjectSchema>>> {
        let mut lacking = |of| {
            let schemas = self.encoder.schemas(of).ok()?.iter().filter(|schema| schema.id.get().is_none());
            Some(schemas.cloned().collect::<Vec<_>>()).filter(|schemas| !schemas.is_empty())
        };
        if !std::mem::replace(&mut self.has_begun, true)
            && let Some(schemas) = lacking(Upcoming::Notices)
        {
            return Some(schemas);
        }
        match event {
            Event::Rows { batch, .. } | Event::Copied { batch, .. } if !batch.is_empty() => {
                lacking(Upcoming::Rows(batch.table(), batch.origin()))
            }
            Event::Ddl { ddl, .. } | Event::CopyDdl { ddl, .. } => lacking(Upcoming::Ddl(ddl)),
            _ => None,
        }
    }

    /// Adds the event's steps to `job`, but for its rows, which it returns so that several jobs can share them.
    pub fn plan(&mut self, event: Event, now_millis: u64, job: &mut Job) -> Result<Option<Rows>> {
        match event {
            Event::Begin(id, transaction) => {
                self.resumed.take_if(|partial| partial.transaction != id);
                self.transaction = Some(transaction);
                let marker = marker(job, transaction, |out| self.encoder.begin(&id, &transaction, now_millis, out));
                job.push(Step::Note(Note::Begin(id, transaction)));
                if let Some(marker) = marker.filter(|_| self.resumed.is_none()) {
                    job.push(marker);
                }
            }
            Event::Rows { first_ordinal, batch } => {
                let delivered = self.delivered(first_ordinal, batch.len());
                let count = (batch.len() - delivered) as u64;
                let rows = self.rows(self.begun()?, batch, delivered);
                if count > 0 {
                    rows.iter().for_each(|rows| self.introduce(rows, now_millis, job));
                    job.push(Step::Note(Note::Offer { first_ordinal: first_ordinal + delivered as u64, count }));
                    return rows.map(Some);
                }
            }
            Event::Ddl { ordinal, ddl } => {
                let step = self.ddl(self.begun()?, ddl, now_millis, job);
                if self.delivered(ordinal, 1) == 0 {
                    job.push(Step::Note(Note::Offer { first_ordinal: ordinal, count: 1 }));
                    job.push(step);
                }
            }
            Event::Commit(boundary) => {
                let transaction = self.begun()?;
                (self.transaction, self.resumed) = (None, None);
                if let Some(marker) = marker(job, transaction, |out| self.encoder.commit(&transaction, now_millis, out))
                {
                    job.push(marker);
                }
                job.push(Step::Note(Note::Commit(boundary)));
            }
            Event::Progress(boundary) => job.push(Step::Note(Note::Progress(boundary))),
            Event::Milestone(boundary) => job.push(Step::Note(Note::Milestone(boundary))),
            Event::Meeting(meeting) => job.push(Step::Note(Note::Meeting(meeting))),
            Event::Copied { stamp, batch, after_rows } => {
                let count = batch.len() as u64;
                if count == 0 {
                    job.push(Step::Note(Note::OfferCopied { count, after_rows }));
                    return Ok(None);
                }
                let rows = self.rows(stamp, batch, 0)?;
                self.introduce(&rows, now_millis, job);
                job.push(Step::Note(Note::OfferCopied { count, after_rows }));
                return Ok(Some(rows));
            }
            Event::CopyDdl { stamp, ddl } => {
                let step = self.ddl(stamp, ddl, now_millis, job);
                job.push(step);
            }
            Event::Unfit(unfit) => self.unfit(*unfit, job),
            Event::Rejected(rejected) => {
                job.push(Step::Note(Note::OfferCopied { count: 1, after_rows: None }));
                let (fault, change) = (rejected.fault.clone(), FailedChange::Message(rejected));
                job.push(Step::Failed(Box::new(Failed { fault, change })));
            }
            Event::End => job.push(Step::Note(Note::End)),
        }
        Ok(None)
    }

    /// The encoder never sees it.
    fn unfit(&self, Unfit { fault, change }: Unfit, job: &mut Job) {
        let row = |batch| FailedChange::Row { batch: Arc::new(batch), index: 0, is_counted: false };
        let change = match change {
            UnfitChange::Row { ordinal, .. } if self.delivered(ordinal, 1) > 0 => return,
            UnfitChange::Row { ordinal, batch } => {
                job.push(Step::Note(Note::Offer { first_ordinal: ordinal, count: 1 }));
                row(batch)
            }
            UnfitChange::Copied { batch, after_rows } => {
                job.push(Step::Note(Note::OfferCopied { count: 1, after_rows }));
                row(batch)
            }
            UnfitChange::Ddl(ddl) => FailedChange::Ddl(ddl),
        };
        job.push(Step::Failed(Box::new(Failed { fault, change })));
    }

    fn introduce(&mut self, rows: &Rows, now_millis: u64, job: &mut Job) {
        if let Some(marker) = marker(job, rows.transaction, |out| self.encoder.introduce(&rows.batch, now_millis, out))
        {
            job.push(marker);
        }
    }

    fn begun(&self) -> Result<Transaction> {
        self.transaction.ok_or_else(|| Fault::new(Reason::ErrInternal, "a change came before its begin"))
    }

    fn delivered(&self, first_ordinal: u64, count: usize) -> usize {
        self.resumed.as_ref().map_or(0, |partial| partial.covers(first_ordinal, count))
    }

    fn rows(&mut self, transaction: Transaction, batch: RowBatch, from: usize) -> Result<Rows> {
        let encoder = self.encoder.rows(&transaction, &batch)?;
        Ok(Rows { transaction, encoder, range: from..batch.len(), batch: Arc::new(batch), at: 0 })
    }

    fn ddl(&mut self, transaction: Transaction, ddl: Box<Ddl>, now_millis: u64, job: &mut Job) -> Step {
        let at = job.others.change_count();
        match job.others.add_change(|out| self.encoder.ddl(&transaction, &ddl, now_millis, out)) {
            Ok(()) => Step::Ddl { transaction, ddl, at },
            Err(fault) => FailedChange::Ddl(ddl).because(fault),
        }
    }
}

/// The step that sends what `write` adds, if it adds anything.
fn marker(job: &mut Job, transaction: Transaction, write: impl FnOnce(&mut Messages)) -> Option<Step> {
    let at = job.others.change_count();
    let Ok(()) = job.others.add_change(|out| {
        write(out);
        Ok::<(), Infallible>(())
    });
    (job.others.change(at).len() > 0).then_some(Step::Marker { transaction, at })
}
