//! Puts the changes of one `commit_ts` in their order, in bounded memory however many they are.
//!
//! While each table's rows lie in one partition, partitions follow each other as they are. Otherwise the order between
//! partitions is unknown, and a target's `REPLACE` of a passing image could remove another row for good, through a
//! second unique key. So first come the deletes of rows as they were before the transaction, and last each key's final
//! image. Those images cannot collide, since the source holds them all at once. Each key keeps its order:
//! where a table's messages in one partition differ in the columns of their key, all of them stay in the middle.

use std::collections::HashMap;

use changefeed_model::meters::METERS;
use changefeed_model::{Result, RowOp, TableName, Tso};

use super::entry::{Entry, Subject};
use super::ordinal::{PART_BITS, Phase, is_spread, ordinal};
use super::shelf::Shelf;
use super::sorter::{Disk, Key, Sorter};
use super::statements::Statements;
use crate::cursor::Cut;

/// In the last part of a key of `Benches::changes`, after a row's number. The notes about a row come right before it.
const IS_FOLLOWED: u64 = 0;
const IS_PRECEDED: u64 = 1;
const ITSELF: u64 = 2;
const TAGS: u64 = 4;

/// Both are empty between groups.
pub(super) struct Benches {
    /// By stage, partition and number. Statements stand before the first partition.
    pub changes: Sorter,
    /// The rows' keys, and afterwards the changes of a spread transaction by their ordinals.
    pub spare: Sorter,
}

impl Benches {
    pub(super) fn new(memory_bytes: usize, disk: &Disk) -> Self {
        Self {
            changes: Sorter::new(memory_bytes / 2, disk.clone()),
            spare: Sorter::new(memory_bytes / 2, disk.clone()),
        }
    }
}

pub(super) struct Group {
    pub rank: Tso,
    /// How much of it earlier runs have delivered.
    pub cuts: Vec<Cut>,
    /// How many entries it has taken.
    pub gathered: u64,
    task: Task,
    is_spread: bool,
    statements: Statements,
    /// The first partition with rows of each table.
    homes: HashMap<u64, i32>,
    /// For each table and partition, the columns that its rows have as their key. `None` if they differ.
    key_columns: HashMap<(u64, i32), Option<u64>>,
    /// The partition that is being gathered, and how many rows it has had.
    walked: Option<(i32, u64)>,
    /// The last key that was compared, and the row that has it.
    last_key: Option<([u64; 2], Key)>,
    /// The notes about the next row, by their tags.
    notes: [bool; 2],
}

#[derive(Clone, Copy)]
enum Task {
    Gathering,
    ComparingKeys,
    Dealing,
    Giving,
}

pub(super) enum Step {
    Worked,
    /// A statement's ordinal is that of its first part. A row is one that no cut covers.
    Change {
        ordinal: u64,
        record: Vec<u8>,
    },
    Done,
}

impl Group {
    pub(super) fn new(rank: Tso, cuts: &[Cut]) -> Self {
        let cuts = Vec::from_iter(cuts.iter().filter(|cut| cut.commit_ts == rank).cloned());
        let is_spread = cuts.iter().any(|cut| is_spread(cut.below));
        let (task, (gathered, statements, homes, key_columns, walked, last_key, notes)) =
            (Task::Gathering, Default::default());
        Self { rank, cuts, gathered, task, is_spread, statements, homes, key_columns, walked, last_key, notes }
    }

    pub(super) fn replaced_early(&self) -> &[TableName] {
        &self.statements.replaced_early
    }

    /// Whether some rows stay in the middle since their keys cannot be compared.
    pub(super) fn has_unlinked_rows(&self) -> bool {
        self.is_spread && self.key_columns.values().any(Option::is_none)
    }

    /// Handles one record at most. Until it is done, `waiting` must get no entry.
    pub(super) fn step(&mut self, waiting: &mut Sorter, benches: &mut Benches, shelf: &Shelf) -> Result<Step> {
        match self.task {
            Task::Gathering if waiting.lowest().is_some_and(|key| key[0] == self.rank.0) => {
                waiting.pop()?.map_or(Ok(()), |(_, record)| self.gather(record, benches, shelf))?;
            }
            Task::Gathering => self.finish_gathering(benches)?,
            Task::ComparingKeys => match benches.spare.pop()? {
                Some((key, _)) => self.compare(key, &mut benches.changes)?,
                None => self.task = Task::Dealing,
            },
            Task::Dealing => match benches.changes.pop()? {
                Some((key, record)) => match self.judge(key, &record, shelf)? {
                    Some(ordinal) if self.is_spread => benches.spare.push([ordinal, 0, 0], record)?,
                    Some(ordinal) => return Ok(Step::Change { ordinal, record }),
                    None => {}
                },
                None => self.task = Task::Giving,
            },
            Task::Giving => {
                let next = benches.spare.pop()?;
                return Ok(next.map_or(Step::Done, |([ordinal, ..], record)| Step::Change { ordinal, record }));
            }
        }
        Ok(Step::Worked)
    }

    fn gather(&mut self, record: Vec<u8>, benches: &mut Benches, shelf: &Shelf) -> Result<()> {
        let (entry, _) = Entry::unpack(&record)?;
        self.gathered += 1;
        if self.walked.is_some_and(|(partition, _)| partition != entry.partition) {
            self.walked = None;
            self.statements.begin_partition();
        }
        let (_, rows) = self.walked.get_or_insert((entry.partition, 0));
        match entry.subject {
            Subject::Ddl { digest } => {
                let ddl = shelf.statement(entry.commit_ts, digest)?;
                let is_new = self.statements.note_ddl(entry, digest, ddl, entry.commit_ts < self.rank);
                METERS.sorter.repeats.add((!is_new).into());
            }
            Subject::Row { table, .. } => {
                let (table, number) = (shelf.table(table)?, *rows);
                *rows += 1;
                let (stage, lane) = (self.statements.note_row(table.digest), entry.partition as u64 + 1);
                self.is_spread |= *self.homes.entry(table.digest).or_insert(entry.partition) != entry.partition;
                if table.is_captured {
                    let known =
                        self.key_columns.entry((table.digest, entry.partition)).or_insert(Some(table.key_digest));
                    known.take_if(|known| *known != table.key_digest);
                    // Fails now if the parts do not fit.
                    ordinal(stage, Phase::InPlace, entry.partition, number)?;
                    for key in entry.keys.into_iter().filter(|key| *key != 0) {
                        benches.spare.push([lane << 8 | stage, key, number], Vec::new())?;
                    }
                    benches.changes.push([stage, lane, number * TAGS + ITSELF], record)?;
                }
            }
        }
        Ok(())
    }

    fn finish_gathering(&mut self, benches: &mut Benches) -> Result<()> {
        for (at, statement) in (0_u64..).zip(&self.statements.list) {
            let key = [statement.stage, 0, (at << PART_BITS) * TAGS + ITSELF];
            benches.changes.push(key, statement.entry.pack(None, &mut Vec::new()))?;
        }
        if !self.is_spread {
            benches.spare.clear();
        }
        self.task = Task::ComparingKeys;
        Ok(())
    }

    fn compare(&mut self, [scope, key, number]: Key, changes: &mut Sorter) -> Result<()> {
        let row = [scope & 0xff, scope >> 8, number * TAGS];
        let Some((_, earlier)) = self.last_key.replace(([scope, key], row)).filter(|(last, _)| *last == [scope, key])
        else {
            return Ok(());
        };
        let tagged = |[stage, lane, number]: Key, tag| [stage, lane, number + tag];
        changes.push(tagged(earlier, IS_FOLLOWED), Vec::new())?;
        changes.push(tagged(row, IS_PRECEDED), Vec::new())
    }

    /// The ordinal of a change that is still to be delivered.
    fn judge(&mut self, [stage, _, tagged]: Key, record: &[u8], shelf: &Shelf) -> Result<Option<u64>> {
        let (number, tag) = (tagged / TAGS, tagged % TAGS);
        if tag != ITSELF {
            self.notes[tag as usize] = true;
            return Ok(None);
        }
        let ([is_followed, is_preceded], (entry, _)) = (std::mem::take(&mut self.notes), Entry::unpack(record)?);
        let when_spread = match entry.subject {
            Subject::Ddl { .. } => return ordinal(stage, Phase::Ddl, 0, number).map(Some),
            Subject::Row { table, .. }
                if self.key_columns.get(&(shelf.table(table)?.digest, entry.partition)) == Some(&None) =>
            {
                Phase::Middle
            }
            Subject::Row { op: RowOp::Delete, .. } if !is_preceded => Phase::FirstDelete,
            Subject::Row { op, .. } if op != RowOp::Delete && !is_followed => Phase::LastImage,
            Subject::Row { .. } => Phase::Middle,
        };
        let own =
            |is_spread| ordinal(stage, if is_spread { when_spread } else { Phase::InPlace }, entry.partition, number);
        for cut in self.cuts.iter().filter(|cut| cut.partitions.contains(&entry.partition)) {
            if own(is_spread(cut.below))? < cut.below {
                METERS.sorter.repeats.add(1);
                return Ok(None);
            }
        }
        own(self.is_spread).map(Some)
    }
}
