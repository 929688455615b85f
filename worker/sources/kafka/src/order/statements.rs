//! Places DDL among the rows of its own `commit_ts`, and keeps each statement once.
//!
//! Few statements share one with rows: `CREATE TABLE ... SELECT`, the truncate that begins a table's copy, and whatever
//! follows copied rows in the same millisecond. Within a partition their order is kept. A partition that lacks the
//! statement has its rows after a create or a truncate, and before any other.

use std::collections::{HashMap, HashSet};

use changefeed_model::{Ddl, DdlKind, TableName};

use super::entry::{Entry, digest};

/// Of rows that no statement precedes. Stage 0 has the DDL before those.
pub(super) const FIRST_STAGE: u64 = 1;

#[derive(Default)]
pub(super) struct Statements {
    /// In the order in which they were first met.
    pub list: Vec<Statement>,
    /// Their positions, by digest and occurrence.
    positions: HashMap<(u64, u64), usize>,
    walk: Walk,
    /// The tables whose truncate has come again in a partition that has none of their rows in between.
    truncated_again: HashMap<u64, (TableName, i32)>,
}

pub(super) struct Statement {
    pub stage: u64,
    pub entry: Entry,
    /// Above 0 for a truncate that comes again after rows of its table, as when a copy starts over.
    pub occurrence: u64,
    kind: DdlKind,
    table: u64,
}

/// What the present partition has had.
#[derive(Default)]
struct Walk {
    later_stages: u64,
    has_rows_since_ddl: bool,
    /// Digests of the tables that have had rows since their last truncate.
    filled: HashSet<u64>,
    occurrences: HashMap<u64, u64>,
}

impl Statements {
    pub(super) fn begin_partition(&mut self) {
        self.walk = Walk::default();
    }

    /// Returns the row's stage.
    pub(super) fn note_row(&mut self, table: u64) -> u64 {
        self.walk.filled.insert(table);
        self.walk.has_rows_since_ddl = true;
        FIRST_STAGE + self.walk.later_stages
    }

    /// Returns whether it is new.
    pub(super) fn note_ddl(&mut self, entry: Entry, statement: u64, ddl: &Ddl, is_late: bool) -> bool {
        let (walk, table, kind) = (&mut self.walk, digest(&ddl.name), ddl.kind);
        let is_truncate = kind == DdlKind::TruncateTable;
        let follows_rows = if is_truncate { walk.filled.remove(&table) } else { walk.filled.contains(&table) };
        let occurrence = match walk.occurrences.get(&statement) {
            None => 0,
            Some(last) if is_truncate && follows_rows => last + 1,
            Some(_) => {
                self.truncated_again.extend(is_truncate.then(|| (table, (ddl.name.clone(), entry.partition))));
                return false;
            }
        };
        walk.occurrences.insert(statement, occurrence);
        let opens = (is_truncate || kind == DdlKind::CreateTable) && !follows_rows;
        let is_earlier = |known: &Statement| known.table == table && known.entry.partition == entry.partition;
        let stays_behind = |known: &Statement| is_earlier(known) && known.stage > 0 && known.kind != DdlKind::DropTable;
        let stage = if is_late || (opens && !self.list.iter().any(stays_behind)) {
            // `CREATE OR REPLACE` begins with a drop.
            self.list.iter_mut().filter(|known| is_earlier(known)).for_each(|known| known.stage = 0);
            0
        } else {
            walk.later_stages += u64::from(std::mem::take(&mut walk.has_rows_since_ddl) || walk.later_stages == 0);
            FIRST_STAGE + walk.later_stages
        };
        let at = *self.positions.entry((statement, occurrence)).or_insert(self.list.len());
        match self.list.get_mut(at) {
            Some(known) => {
                // Only rows of its own table show that it is later than another partition has it.
                known.stage = if follows_rows { known.stage.max(stage) } else { known.stage };
                false
            }
            None => {
                self.list.push(Statement { stage, entry, occurrence, kind, table });
                true
            }
        }
    }

    /// The tables with rows that may belong before a truncate or after it. `homes` has a partition with each table's.
    pub(super) fn doubts<'a>(&'a self, homes: &'a HashMap<u64, i32>) -> impl Iterator<Item = &'a TableName> {
        let is_settled = |table: u64| self.list.iter().any(|known| known.table == table && known.occurrence > 0);
        self.truncated_again.iter().filter_map(move |(table, (name, partition))| {
            (homes.get(table)? != partition && !is_settled(*table)).then_some(name)
        })
    }
}
