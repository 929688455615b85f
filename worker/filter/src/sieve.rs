//! The transform.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use changefeed_crds::settings::SourceMode;
use changefeed_model::{
    AfterRows, Boundary, CopyState, Ddl, DdlKind, Event, Events, Fault, Findings, Result, RowBatch, RowOp, TableDef,
    TableName, Transaction, Transform, UnfitChange,
};

use crate::advice::{self, Advice};
use crate::cut;
use crate::entries::Entries;
use crate::verdict::{Circumstances, TableRules, Verdict};

pub struct Sieve {
    entries: Entries,
    /// Of the version of each table that had rows last.
    rules: HashMap<TableName, (Arc<TableDef>, TableRules)>,
    /// As of the last boundary.
    copy: Arc<CopyState>,
    /// A table that the current transaction has created, and that so needs no copy.
    created: Option<TableName>,
    is_transaction_ignored: bool,
    /// The marks of first rows that were left out, which the next rows take.
    owes_first_of_copy: bool,
    owes_first_of_table: HashSet<TableName>,
    /// For the rows of the batch last judged.
    verdicts: Vec<Verdict>,
    /// Those of them that an expression failed on, by index.
    unjudged: Vec<(usize, Fault)>,
}

impl Transform for Sieve {
    fn start(&mut self, at: &Boundary, tables: Vec<Arc<TableDef>>, findings: &mut Findings) -> Vec<Arc<TableDef>> {
        self.reach(at);
        let mut advice = Advice::default();
        for table in &tables {
            match self.entries.rules_for(table) {
                Ok(rules) => advice.consider(&self.entries, table, &rules, self.awaits_copy(&table.name)),
                Err(fault) => findings.problems.push(fault),
            }
        }
        findings.warnings.extend(advice.warnings());
        tables
    }

    fn pass(&mut self, event: Event, out: &mut Events) -> Result<()> {
        let stays = match event {
            Event::Rows { first_ordinal, batch } => return self.changes(first_ordinal, batch, out),
            Event::Copied { stamp, batch, after_rows } => return self.copied(stamp, batch, after_rows, out),
            Event::Begin(_, Transaction { start_ts, .. }) => {
                self.is_transaction_ignored = self.entries.settings.changes.ignored_start_ts.contains(&start_ts.0);
                true
            }
            Event::Ddl { ref ddl, .. } => {
                self.follow(ddl, out);
                !self.is_transaction_ignored && !self.entries.ignores(ddl)
            }
            Event::CopyDdl { ref ddl, .. } => !(ddl.is_announcement() && self.entries.ignores(ddl)),
            Event::Commit(ref boundary) | Event::Progress(ref boundary) | Event::Milestone(ref boundary) => {
                self.reach(boundary);
                true
            }
            Event::Unfit(ref unfit) => {
                if let UnfitChange::Ddl(ddl) = &unfit.change {
                    self.follow(ddl, out);
                }
                true
            }
            Event::Rejected(_) | Event::Meeting(_) | Event::End => true,
        };
        if stays {
            out.events.push(event);
        }
        Ok(())
    }
}

impl Sieve {
    pub fn new(entries: Entries) -> Self {
        Self {
            entries,
            rules: HashMap::new(),
            copy: Arc::default(),
            created: None,
            is_transaction_ignored: false,
            owes_first_of_copy: false,
            owes_first_of_table: HashSet::new(),
            verdicts: Vec::new(),
            unjudged: Vec::new(),
        }
    }

    fn reach(&mut self, boundary: &Boundary) {
        self.copy = boundary.copy.clone();
        self.created = None;
    }

    fn awaits_copy(&self, name: &TableName) -> bool {
        let copies_all = self.entries.settings.source.mode() != SourceMode::Follow;
        self.copy.awaits(name, copies_all) && self.created.as_ref() != Some(name)
    }

    /// A table that no longer suits an expression fails at its next row. The checkpoint is then past the statement,
    /// so the corrected expression meets the new definition.
    fn follow(&mut self, ddl: &Ddl, out: &mut Events) {
        match ddl.kind {
            DdlKind::DropDatabase => self.rules.retain(|name, _| name.schema != ddl.name.schema),
            DdlKind::CreateTable => self.created = Some(ddl.name.clone()),
            _ => {}
        }
        self.rules.remove(ddl.renamed_from.as_ref().unwrap_or(&ddl.name));
        out.warnings.extend(advice::after(ddl, &self.entries));
    }

    fn changes(&mut self, first_ordinal: u64, batch: RowBatch, out: &mut Events) -> Result<()> {
        let circumstances = Circumstances {
            is_ignored: self.is_transaction_ignored,
            stands_in_for_copy: self.awaits_copy(&batch.table().name),
        };
        if circumstances.is_ignored && !circumstances.stands_in_for_copy {
            return Ok(());
        }
        if self.judge(&batch, circumstances)? {
            out.events.push(Event::Rows { first_ordinal, batch });
        } else if !self.unjudged.is_empty() {
            return self.pass_apart(Event::Rows { first_ordinal, batch }, out);
        } else {
            self.push_runs(&batch, out, |first, batch| Event::Rows {
                first_ordinal: first_ordinal + first as u64,
                batch,
            });
        }
        Ok(())
    }

    fn copied(
        &mut self,
        stamp: Transaction,
        batch: RowBatch,
        after: Option<AfterRows>,
        out: &mut Events,
    ) -> Result<()> {
        let (mut batch, after_rows) = if self.judge(&batch, Circumstances::default())? {
            (batch, after)
        } else if !self.unjudged.is_empty() {
            return self.pass_apart(Event::Copied { stamp, batch, after_rows: after }, out);
        } else if batch.op() != RowOp::Read {
            // The changes that follow the rows of a table without a key. The copy has left out no row for them.
            self.push_runs(&batch, out, |_, batch| Event::Copied { stamp, batch, after_rows: None });
            return Ok(());
        } else if let Some(thinned) = cut::thin(&batch, &self.verdicts, after) {
            out.weight += thinned.0.weight();
            thinned
        } else {
            self.owe_edges(batch);
            return Ok(());
        };
        self.settle_edges(&mut batch);
        out.events.push(Event::Copied { stamp, batch, after_rows });
        Ok(())
    }

    /// Returns whether every row stays as it is. If not, `verdicts` says what becomes of each but the `unjudged`.
    fn judge(&mut self, batch: &RowBatch, circumstances: Circumstances) -> Result<bool> {
        let table = batch.table();
        let rules = match self.rules.get(&table.name) {
            Some((version, rules)) if Arc::ptr_eq(version, table) => rules,
            _ => {
                let fresh = (table.clone(), self.entries.rules_for(table)?);
                &self.rules.entry(table.name.clone()).insert_entry(fresh).into_mut().1
            }
        };
        if rules.is_empty() && !circumstances.is_ignored {
            return Ok(true);
        }
        self.verdicts.clear();
        for row in batch.rows() {
            self.verdicts.push(rules.judge(row, circumstances).unwrap_or_else(|fault| {
                self.unjudged.push((self.verdicts.len(), fault));
                Verdict::Drop
            }));
        }
        Ok(self.verdicts.iter().all(|verdict| *verdict == Verdict::Deliver(batch.op())))
    }

    /// Each row that cannot be judged stops the feed in its own place, where a request can skip it.
    #[cold]
    fn pass_apart(&mut self, rows: Event, out: &mut Events) -> Result<()> {
        /// About what an error and a batch of one row take.
        const UNFIT_BYTES: usize = 1024;
        out.weight += self.unjudged.len() * UNFIT_BYTES;
        rows.isolate(std::mem::take(&mut self.unjudged)).into_iter().try_for_each(|part| self.pass(part, out))
    }

    fn push_runs(&self, batch: &RowBatch, out: &mut Events, event: impl Fn(usize, RowBatch) -> Event) {
        let before = out.events.len();
        out.events.extend(cut::runs(batch, &self.verdicts).map(|(first, run)| event(first, run)));
        // The runs share one buffer, and hold no more cells than the batch that they replace.
        out.weight += (out.events.len() - before) * size_of::<Event>();
    }

    fn owe_edges(&mut self, mut dropped: RowBatch) {
        let Some(edges) = cut::edges(&mut dropped).copied() else { return };
        let name = &dropped.table().name;
        self.owes_first_of_copy |= edges.first_of_copy;
        if edges.last_of_table {
            self.owes_first_of_table.remove(name);
        } else if edges.first_of_table {
            self.owes_first_of_table.insert(name.clone());
        }
    }

    fn settle_edges(&mut self, batch: &mut RowBatch) {
        let table = batch.table().clone();
        if !batch.is_empty()
            && let Some(edges) = cut::edges(batch)
        {
            edges.first_of_copy |= std::mem::take(&mut self.owes_first_of_copy);
            edges.first_of_table |= self.owes_first_of_table.remove(&table.name);
        }
    }
}
