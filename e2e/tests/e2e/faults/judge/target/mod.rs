//! Judges a database as the sink, by every state that a reader of it could have seen.
//!
//! The target's own binlog gives each of its transactions, and each checkpoint in its place among them. The sink
//! may collapse changes, so versions may have gaps. What a checkpoint must cover is known from the clock instead:
//! a version that either server had at some time was committed by then.

mod log;
mod tests;

use std::collections::{BTreeMap, HashMap, VecDeque};

pub use self::log::Log;
use super::message::Row;
use super::{Allowance, Arbiter, Finding, Table, Tables, Tally, Verdict};
use crate::faults::bank::{MARKER, PORTER};
use crate::faults::fault::Mode;

type Key = (Table, i64);
pub type Versions = HashMap<Key, i64>;

/// No key is used twice, so this is the last version of a row.
const DELETED: i64 = i64::MAX;

#[derive(Clone)]
pub enum Entry {
    /// `checkpoint` is the time of the one that it stores, in Unix milliseconds as all times here.
    Transaction {
        writes: Vec<Write>,
        checkpoint: Option<u64>,
    },
    Statement(String),
}

#[derive(Clone, Copy)]
pub struct Write {
    table: Table,
    before: Option<Row>,
    after: Option<Row>,
}

#[derive(Default)]
pub struct Examiner {
    is_exactly_once: bool,
    may_repeat: bool,
    rows: HashMap<Key, Row>,
    /// The highest version that each row has had on the target.
    reached: Versions,
    /// The versions that a stored checkpoint covers, and those that wait for one, with their times.
    settled: Versions,
    unsettled: VecDeque<(u64, Key, i64)>,
    samples: VecDeque<(u64, Versions)>,
    checkpoint: u64,
    mark: usize,
    total: i64,
    /// Known once the copy is complete.
    true_total: Option<i64>,
    tally: Tally,
}

impl Examiner {
    pub fn new(mode: Mode) -> Self {
        Self { is_exactly_once: mode == Mode::ExactlyOnce, ..Self::default() }
    }

    /// Takes what the target has committed by `now`. `sample` was read from the source after that, and before `now`.
    pub fn hear(&mut self, entries: Vec<Entry>, sample: Option<Versions>, now: u64) -> Result<(), Finding> {
        for entry in entries {
            match entry {
                Entry::Statement(sql) => self.statement(&sql)?,
                Entry::Transaction { writes, checkpoint } => {
                    self.transaction(&writes, now)?;
                    checkpoint.map_or(Ok(()), |time| self.checkpoint(time, sample.as_ref()))?;
                }
            }
        }
        self.samples.extend(sample.map(|sample| (now, sample)));
        Ok(())
    }

    fn statement(&mut self, sql: &str) -> Result<(), Finding> {
        let number = |rest: &str| rest.split(|letter: char| !letter.is_ascii_digit()).next()?.parse::<usize>().ok();
        let mark = sql.split("mark_").skip(1).filter_map(number).max();
        match mark {
            _ if sql.contains("TRUNCATE") && (self.true_total.is_some() || !sql.contains(Table::Journal.name())) => {
                return Err(Verdict::Lost.because(format!("no copy needs {sql}")));
            }
            _ if sql.contains("TRUNCATE") => self.rows.retain(|(table, _), _| *table != Table::Journal),
            Some(mark) if sql.contains("CREATE TABLE") => self.mark = mark,
            Some(mark) if sql.contains("ADD") && mark != self.mark + 1 => {
                let verdict = if mark > self.mark { Verdict::Lost } else { Verdict::Repeated };
                return Err(verdict.because(format!("the table had the mark {} at {sql}", self.mark)));
            }
            Some(mark) => self.mark = mark,
            None => {}
        }
        Ok(())
    }

    /// Only its outcome counts, since an update may be written as a delete and an insert.
    fn transaction(&mut self, writes: &[Write], now: u64) -> Result<(), Finding> {
        let mut earlier = BTreeMap::new();
        for &Write { table, before, after } in writes {
            let counted = |row: Row| if table == Table::Accounts { row.amount } else { 0 };
            if let Some(row) = before {
                earlier.entry((table, row.id)).or_insert(self.rows.remove(&(table, row.id)));
                self.total -= counted(row);
            }
            let Some(row) = after else { continue };
            if row.mark != (table == Table::Accounts).then_some(self.mark) {
                return Err(Verdict::Altered.because(format!("{row:?} was written under the mark {}", self.mark)));
            }
            if self.rows.insert((table, row.id), row).is_some() {
                return Err(Verdict::Repeated.because(format!("{table:?} has {row:?} twice")));
            }
            earlier.entry((table, row.id)).or_insert(None);
            self.total += counted(row);
        }
        earlier.iter().try_for_each(|(&key, &old)| self.weigh(key, old, now))?;
        if self.is_exactly_once && !writes.is_empty() { self.check_whole(&earlier) } else { Ok(()) }
    }

    fn weigh(&mut self, key: Key, old: Option<Row>, now: u64) -> Result<(), Finding> {
        let new = self.rows.get(&key).copied();
        let version = new.map_or(DELETED, |row| row.version);
        let say =
            |verdict: Verdict, why: &str| Err(verdict.because(format!("{key:?} went from {old:?} to {new:?}, {why}")));
        if old.zip(new).is_some_and(|(old, new)| old.version == new.version && old.seal != new.seal) {
            return say(Verdict::Altered, "which has the same version");
        }
        // Its copy may start over.
        if key.0 == Table::Journal && self.true_total.is_none() {
            self.tally.copied += 1;
            return Ok(());
        }
        if self.settled.get(&key).is_some_and(|&settled| version < settled) {
            return say(Verdict::Regressed, "and a stored checkpoint covers a later change");
        }
        match self.reached.get(&key) {
            Some(&reached) if version < reached && !self.may_repeat => {
                return say(Verdict::Repeated, "with no fault to blame");
            }
            Some(&reached) if version <= reached => self.tally.repeats += u64::from(version < reached),
            _ => {
                self.reached.insert(key, version);
                self.unsettled.push_back((now, key, version));
                *(if version == 0 { &mut self.tally.copied } else { &mut self.tally.changes }) += 1;
                self.tally.copied_accounts += u64::from(version == 0 && key.0 == Table::Accounts);
            }
        }
        Ok(())
    }

    /// Whole transactions of the source keep the sum, and have as many parcels as their porter says.
    fn check_whole(&mut self, earlier: &BTreeMap<Key, Option<Row>>) -> Result<(), Finding> {
        let Some(total) = self.true_total else { return Ok(()) };
        if self.total != total {
            return Err(Verdict::Unbalanced.because(format!("a commit left the sum at {}, not {total}", self.total)));
        }
        self.tally.balances += 1;
        let parcels =
            earlier.iter().filter(|((table, _), old)| *table == Table::Parcels && old.is_none()).count() as i64;
        let porter = (Table::Tellers, PORTER as i64);
        let (loads, last_load) = match (earlier.get(&porter), self.rows.get(&porter)) {
            (Some(old), Some(new)) => (new.version - old.map_or(0, |old| old.version), new.amount),
            _ => (0, 0),
        };
        if parcels == loads * last_load || (loads > 1 && parcels > last_load) {
            return Ok(());
        }
        Err(Verdict::Torn.because(format!("a commit has {parcels} parcels of {loads} loads, the last of {last_load}")))
    }

    /// A row that the target lacks may have been deleted meanwhile, unless it is among the `present`.
    fn checkpoint(&mut self, time: u64, present: Option<&Versions>) -> Result<(), Finding> {
        if time < std::mem::replace(&mut self.checkpoint, time) {
            return Err(Verdict::Regressed.because(format!("the checkpoint went back to {time}")));
        }
        let mut covered = Vec::new();
        while let Some((_, key, version)) = self.unsettled.pop_front_if(|(seen, ..)| *seen < time) {
            covered.push((key, version));
        }
        while let Some((seen, sample)) = self.samples.pop_front_if(|(seen, _)| *seen < time) {
            for (key, version) in sample {
                let held = self.rows.get(&key).map(|row| row.version);
                if held.map_or(present.is_some_and(|present| present.contains_key(&key)), |held| held < version) {
                    let text =
                        format!("{key:?} had version {version} at {seen}, and has {held:?} at checkpoint {time}");
                    return Err(Verdict::Late.because(text));
                }
                covered.push((key, version));
            }
        }
        for (key, version) in covered {
            self.settled.entry(key).and_modify(|settled| *settled = version.max(*settled)).or_insert(version);
        }
        Ok(())
    }
}

impl Arbiter for Examiner {
    fn tally(&self) -> Tally {
        self.tally
    }

    /// An overlap is excused nothing more: a superseded worker must write nothing.
    fn allow(&mut self, allowance: Allowance) {
        self.may_repeat = allowance.repeats && !self.is_exactly_once;
    }

    fn note_copy_complete(&mut self) {
        self.true_total.get_or_insert(self.total);
    }

    fn covers(&self, mark: i64) -> bool {
        self.settled.get(&(Table::Tellers, MARKER as i64)).is_some_and(|&version| version >= mark)
    }

    /// At least once, the feed leaves out the journal, which has no key.
    fn conclude(&self, source: &Tables) -> Result<Tally, Finding> {
        let is_captured = |key: &&Key| self.is_exactly_once || key.0 != Table::Journal;
        for key in source.rows.keys().filter(is_captured).chain(self.rows.keys()) {
            let (held, found) = (source.rows.get(key).copied(), self.rows.get(key).map(|row| (row.version, row.seal)));
            let verdict = match (held, found) {
                _ if held == found => continue,
                (Some(held), Some(found)) if held.0 == found.0 => Verdict::Altered,
                (Some(held), found) if found.is_none_or(|found| found.0 < held.0) => Verdict::Lost,
                _ => Verdict::Invented,
            };
            return Err(
                verdict.because(format!("{key:?} has the version and seal {held:?}, and on the target {found:?}"))
            );
        }
        if self.mark != source.mark {
            return Err(Verdict::Lost.because(format!("the target has {} of {} ALTERs", self.mark, source.mark)));
        }
        Ok(self.tally)
    }
}
