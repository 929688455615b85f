//! Passes each event through its table's plan.

use std::sync::Arc;

use changefeed_crds::settings::{Settings, SourceMode};
use changefeed_model::{
    Boundary, Concealment, CopyState, Ddl, Event, Events, Findings, Reason, Result, RowBatch, RowOp, Secrets, TableDef,
    TableName, Transform, Unfit, UnfitChange,
};

use crate::ddl::Statements;
use crate::mask::{Guard, KeyRanges};
use crate::outbox;
use crate::rules::Rules;
use crate::tables::Tables;

pub struct Router {
    rules: Rules,
    tables: Tables,
    statements: Statements,
    guard: Guard,
    key_ranges: KeyRanges,
    /// As of the last boundary.
    copy: Arc<CopyState>,
    copies_all: bool,
    _concealment: Concealment,
}

impl Router {
    pub fn new(settings: &Settings, secrets: &dyn Secrets) -> Result<Self> {
        let rules = Rules::new(settings, secrets)?;
        let masks = rules.masks.clone();
        Ok(Self {
            tables: Tables::new(settings),
            statements: Statements::default(),
            guard: Guard::new(settings),
            key_ranges: KeyRanges::new(masks.clone()),
            copy: Arc::default(),
            copies_all: settings.source.mode() != SourceMode::Follow,
            _concealment: Concealment::of(move |table, column| masks.hides(table, column)),
            rules,
        })
    }

    fn is_still_to_copy(&self, name: &TableName) -> bool {
        self.copy.awaits(name, self.copies_all)
    }

    fn follow(&mut self, boundary: &Boundary) {
        self.tables.follow(&boundary.catalog, &self.rules);
        self.copy.clone_from(&boundary.copy);
    }

    fn boundary(&mut self, boundary: Boundary) -> Boundary {
        self.follow(&boundary);
        self.key_ranges.hide(boundary)
    }

    fn rows(&mut self, batch: RowBatch, is_of_stream: bool, out: &mut Events) -> Result<RowBatch> {
        let weight = batch.weight();
        let plan = self.tables.plan(batch.table(), &self.rules, &mut out.warnings)?;
        let is_outbox_update = plan.is_outbox && is_of_stream && batch.op() == RowOp::Update;
        let mut batch = plan.reshape(batch)?;
        if is_outbox_update && self.is_still_to_copy(batch.table().source_name()) {
            batch = outbox::updates_as_inserts(&batch);
        }
        out.weight += batch.weight().saturating_sub(weight);
        Ok(batch)
    }

    fn ddl(&mut self, ddl: Box<Ddl>, out: &mut Events, event: impl FnOnce(Box<Ddl>) -> Event) -> Result<Option<Event>> {
        self.guard.check(&ddl)?;
        let routed = match self.statements.route(&ddl, &self.rules, &mut self.tables, &mut out.warnings) {
            Err(fault) if fault.reason == Reason::ErrTableRoutingFailed => {
                return Ok(Some(UnfitChange::Ddl(ddl).because(fault)));
            }
            routed => routed?,
        };
        out.weight += routed.as_ref().map_or(0, |routed| 2 * routed.sql.len().saturating_sub(ddl.sql.len()));
        Ok(routed.map(Box::new).map(event))
    }

    /// Such a row is still described in status and in a dead letter.
    fn unfit(&mut self, Unfit { fault, change }: Unfit, out: &mut Events) -> Result<Event> {
        let change = match change {
            UnfitChange::Row { ordinal, batch } => UnfitChange::Row { ordinal, batch: self.rows(batch, true, out)? },
            UnfitChange::Copied { batch, after_rows } => {
                let after_rows = after_rows.map(|after_rows| self.key_ranges.hide_after(after_rows));
                UnfitChange::Copied { batch: self.rows(batch, false, out)?, after_rows }
            }
            ddl @ UnfitChange::Ddl(_) => ddl,
        };
        Ok(change.because(fault))
    }
}

impl Transform for Router {
    fn start(&mut self, at: &Boundary, tables: Vec<Arc<TableDef>>, findings: &mut Findings) -> Vec<Arc<TableDef>> {
        self.follow(at);
        let mut routed = Vec::new();
        for table in &tables {
            match self.tables.plan(table, &self.rules, &mut findings.warnings).cloned() {
                Ok(plan) => {
                    findings.problems.extend(plan.fault.clone());
                    if plan.is_outbox && self.is_still_to_copy(&table.name) {
                        findings.warnings.extend(outbox::keyless_warning(table));
                    }
                    routed.push(plan.table.clone());
                }
                Err(fault) => findings.problems.push(fault),
            }
        }
        routed
    }

    fn pass(&mut self, event: Event, out: &mut Events) -> Result<()> {
        let event = match event {
            Event::Rows { first_ordinal, batch } => {
                Some(Event::Rows { first_ordinal, batch: self.rows(batch, true, out)? })
            }
            Event::Copied { stamp, batch, after_rows } => {
                let after_rows = after_rows.map(|after_rows| self.key_ranges.hide_after(after_rows));
                Some(Event::Copied { stamp, batch: self.rows(batch, false, out)?, after_rows })
            }
            Event::Ddl { ordinal, ddl } => self.ddl(ddl, out, |ddl| Event::Ddl { ordinal, ddl })?,
            Event::CopyDdl { stamp, ddl } => self.ddl(ddl, out, |ddl| Event::CopyDdl { stamp, ddl })?,
            Event::Unfit(unfit) => Some(self.unfit(*unfit, out)?),
            Event::Commit(boundary) => Some(Event::Commit(self.boundary(boundary))),
            Event::Progress(boundary) => Some(Event::Progress(self.boundary(boundary))),
            Event::Milestone(boundary) => Some(Event::Milestone(self.boundary(boundary))),
            Event::Begin(..) | Event::Rejected(_) | Event::Meeting(_) | Event::End => Some(event),
        };
        out.events.extend(event);
        Ok(())
    }
}
