//! Places DDL among the rows of its own `commit_ts`, and keeps each statement once.
//!
//! Few statements share one with rows: `CREATE TABLE ... SELECT`, and whatever follows copied rows in the same
//! millisecond. So a create comes before the rows, and any other statement after them. That needs no look at another
//! partition, and most partitions may lack the statement. Rows that do follow it in their own partition stay behind it.

use std::collections::{HashMap, HashSet};

use changefeed_model::{Ddl, DdlKind, TableName, Tso};

use super::entry::{Entry, digest};

/// Of statements that belong to the `commit_ts` before.
const LATE_STAGE: u64 = 0;
/// Of creates, and of the rows that nothing else precedes. Within a stage, statements come first.
const FIRST_STAGE: u64 = 1;

#[derive(Default)]
pub(super) struct Statements {
    /// In the order in which they were first met.
    pub list: Vec<Statement>,
    /// The tables that are replaced before rows which they had until then.
    pub replaced_early: Vec<TableName>,
    positions: HashMap<(Tso, u64), usize>,
    /// The positions that the present partition has had.
    met: HashSet<usize>,
    /// What it has had of each table or database, by the digest of the name.
    tracks: HashMap<u64, Track>,
}

pub(super) struct Statement {
    pub stage: u64,
    pub entry: Entry,
}

#[derive(Default)]
struct Track {
    later_stages: u64,
    has_rows_since_ddl: bool,
    /// If its only statement is a drop: the position of that, and whether rows precede it.
    dropped: Option<(usize, bool)>,
}

impl Statements {
    pub(super) fn begin_partition(&mut self) {
        self.met.clear();
        self.tracks.clear();
    }

    /// Returns the row's stage.
    pub(super) fn note_row(&mut self, table: u64) -> u64 {
        let track = self.tracks.entry(table).or_default();
        track.has_rows_since_ddl = true;
        FIRST_STAGE + track.later_stages
    }

    /// Returns whether it is new.
    pub(super) fn note_ddl(&mut self, entry: Entry, statement: u64, ddl: &Ddl, is_late: bool) -> bool {
        let at = *self.positions.entry((entry.commit_ts, statement)).or_insert(self.list.len());
        let is_new = at == self.list.len();
        self.list.extend(is_new.then_some(Statement { stage: LATE_STAGE, entry }));
        if self.met.insert(at) && !is_late {
            self.list[at].stage = self.list[at].stage.max(self.stage_in_partition(at, ddl));
        }
        is_new
    }

    fn stage_in_partition(&mut self, at: usize, ddl: &Ddl) -> u64 {
        let track = self.tracks.entry(digest(&ddl.name)).or_default();
        let creates = matches!(ddl.kind, DdlKind::CreateTable | DdlKind::CreateDatabase);
        // `CREATE OR REPLACE` begins with a drop.
        if let Some((drop, follows_rows)) = track.dropped.take().filter(|_| creates) {
            (self.list[drop].stage, track.later_stages) = (FIRST_STAGE, 0);
            self.replaced_early.extend(follows_rows.then(|| ddl.name.clone()));
        }
        let is_first = track.later_stages == 0;
        if !(creates && is_first) {
            let follows_rows = std::mem::take(&mut track.has_rows_since_ddl);
            let drops = matches!(ddl.kind, DdlKind::DropTable | DdlKind::DropDatabase);
            track.dropped = (drops && is_first).then_some((at, follows_rows));
            track.later_stages += u64::from(follows_rows || is_first);
        }
        FIRST_STAGE + track.later_stages
    }
}
