//! Judges a feed from its sink and the source's final tables alone.
//!
//! It relies on what [the bank](super::bank) puts in its rows: a version that rises by one, a seal over the values,
//! and a teller's count of each transaction's changes. It hears each message once, and keeps 24 bytes of a change.

mod books;
mod chain;
mod files;
mod message;
pub mod target;
mod tests;

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::ops::Range;

use self::books::Books;
use self::chain::{Chain, News};
pub use self::files::Inspector;
pub use self::message::Table;
use self::message::{Change, Event};
use super::fault::Mode;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// A change is missing, or a later one of its key has overtaken it.
    Lost,
    Invented,
    Altered,
    Disordered,
    Repeated,
    /// A watermark came before a change that it covers.
    Late,
    Unbalanced,
    /// A source transaction became visible in parts.
    Torn,
    /// A stored file has changed, or is gone.
    Rewritten,
    /// A file was seen before it was whole.
    Partial,
    /// An index, `metadata` or the checkpoint has moved back, or a row has gone back behind the checkpoint.
    Regressed,
}

impl Verdict {
    fn because(self, text: String) -> Finding {
        Finding { verdict: self, text }
    }
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub verdict: Verdict,
    text: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the judge says {:?}: {}", self.verdict, self.text)
    }
}

impl std::error::Error for Finding {}

/// What a fault excuses until the feed has recovered from it.
#[derive(Clone, Copy, Default)]
pub struct Allowance {
    /// Never holds under exactly-once.
    pub repeats: bool,
    /// Nor does this: a superseded worker may send the copied rows that it had in hand, behind its successor's stream.
    pub overlaps: bool,
}

/// The largest unit that a feed keeps in order. It depends on what its workers share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unit {
    /// One worker has it all.
    #[default]
    Transaction,
    /// Tables are dealt out, so a transaction may be committed in parts.
    Table,
    /// A topic's partitions are dealt out, so a row may also pass other keys' rows, and its table's DDL.
    Key,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub changes: u64,
    pub copied: u64,
    pub copied_accounts: u64,
    pub repeats: u64,
    /// Known only at the end.
    pub balances: usize,
}

/// What the source holds.
#[derive(Default)]
pub struct Tables {
    /// The version and seal of each row.
    pub rows: BTreeMap<(Table, i64), (i64, i64)>,
    /// The sum of all accounts.
    pub total: i64,
    /// The N of the column `mark_N`.
    pub mark: usize,
}

/// What the rig asks of the judge of any sink.
pub trait Arbiter: Send + 'static {
    fn tally(&self) -> Tally;

    fn allow(&mut self, allowance: Allowance);

    /// From now on, nothing may be copied again.
    fn note_copy_complete(&mut self);

    /// Whether the sink vouches for everything up to that version of teller 0, which `Bank::mark` returns.
    fn covers(&self, mark: i64) -> bool;

    /// The copy must be complete, and the last write to the source covered.
    fn conclude(&self, source: &Tables) -> Result<Tally, Finding>;
}

#[derive(Default)]
struct Partition {
    next_offset: i64,
    gaps: u64,
    watermark: u64,
    latest: BTreeMap<Table, u64>,
    /// The `commit_ts` of each ALTER.
    alters: Vec<u64>,
    truncated_at: u64,
}

pub struct Judge {
    mode: Mode,
    unit: Unit,
    /// No repeat crosses DDL, and no DDL is repeated. So its place tells which rows follow it, whatever its time.
    ddl_stands_alone: bool,
    allowance: Allowance,
    /// The times of copied rows that a crash may have left without a checkpoint. The copy reads those again
    /// when it comes to them, which may be long after the stream has recovered.
    in_doubt: Vec<Range<u64>>,
    /// The watermark before the fault. Its checkpoint was stored by then, so no repeat may reach back to it.
    settled_until: u64,
    is_copy_complete: bool,
    partitions: Vec<Partition>,
    /// How many of them the feed writes to.
    in_use: usize,
    chains: HashMap<(Table, i64), Chain>,
    books: Books,
    pub tally: Tally,
}

impl Judge {
    pub fn new(mode: Mode, partitions: usize) -> Self {
        let (allowance, in_doubt, settled_until, is_copy_complete, chains, books, tally) = Default::default();
        let all = (0..partitions).map(|_| Partition::default()).collect();
        Self {
            mode,
            unit: Unit::default(),
            ddl_stands_alone: false,
            allowance,
            in_doubt,
            settled_until,
            is_copy_complete,
            partitions: all,
            in_use: partitions,
            chains,
            books,
            tally,
        }
    }

    pub fn keeping(self, unit: Unit) -> Self {
        Self { unit, ..self }
    }

    /// For a sink that keeps each table in one order, with DDL that stands alone. It is told by [`Judge::hear_event`].
    pub fn of_tables() -> Self {
        Self { ddl_stands_alone: true, ..Self::new(Mode::AtLeastOnce, 1) }
    }

    /// Takes the messages of each partition in their order.
    pub fn hear(&mut self, partition: usize, offset: i64, key: &[u8], value: &[u8]) -> Result<(), Finding> {
        let place = |Finding { verdict, text }| verdict.because(format!("{text}, at {partition}@{offset}"));
        if partition >= self.partitions.len() {
            self.partitions.resize_with(partition + 1, Partition::default);
        }
        let state = &mut self.partitions[partition];
        state.gaps += u64::from(offset != state.next_offset);
        state.next_offset = offset + 1;
        let (event, commit_ts) = message::parse(key, value).map_err(place)?;
        self.hear_on(partition, event, commit_ts).map_err(place)
    }

    /// Takes each table's events in their order. A copied row comes as an insert.
    pub fn hear_event(&mut self, mut event: Event, commit_ts: u64) -> Result<(), Finding> {
        if let Event::Change(table, Change::Insert(row)) = event {
            event = Event::Change(table, Chain::copy_or_insert(self.chains.get(&(table, row.id)), row, commit_ts));
        }
        self.hear_on(0, event, commit_ts)
    }

    /// Counts events that have turned up at a place which their table has passed.
    fn overlap(&mut self, events: usize) -> Result<(), Finding> {
        self.tally.repeats += events as u64;
        let misplaced = || Verdict::Disordered.because("it lies at a place that its table has passed".to_owned());
        self.allowance.overlaps.then_some(()).ok_or_else(misplaced)
    }

    fn hear_on(&mut self, partition: usize, event: Event, commit_ts: u64) -> Result<(), Finding> {
        self.weigh(partition, event, commit_ts).map_err(|Finding { verdict, text }| {
            verdict.because(format!("{text}; on hearing {event:?} of commit_ts {commit_ts}"))
        })
    }

    fn weigh(&mut self, at: usize, event: Event, commit_ts: u64) -> Result<(), Finding> {
        let partition = &mut self.partitions[at];
        match event {
            Event::Watermark => {
                partition.watermark = partition.watermark.max(commit_ts);
                let everywhere = self.partitions[..self.in_use].iter().map(|it| it.watermark).min().unwrap_or(0);
                self.books.close(
                    commit_ts,
                    everywhere,
                    self.mode == Mode::ExactlyOnce && self.unit == Unit::Transaction,
                )
            }
            Event::Truncate | Event::Change(_, Change::Copy(_)) if self.is_copy_complete => {
                Err(Verdict::Repeated.because("the copy was complete".to_owned()))
            }
            Event::Alter(mark) if self.ddl_stands_alone && mark <= partition.alters.len() => {
                Err(Verdict::Repeated.because("the table has had it".to_owned()))
            }
            Event::Alter(mark) if self.ddl_stands_alone && mark == partition.alters.len() + 1 => {
                // It is in force for every row that follows.
                partition.alters.push(0);
                partition.check_watermark(commit_ts)
            }
            Event::Truncate if self.ddl_stands_alone => {
                self.chains.retain(|(table, _), _| *table != Table::Journal);
                partition.latest.remove(&Table::Journal);
                Ok(())
            }
            Event::Alter(mark) if mark == partition.alters.len() + 1 => {
                partition.alters.push(commit_ts);
                partition.advance(Table::Accounts, commit_ts, self.unit)
            }
            Event::Alter(mark) if mark > partition.alters.len() => Err(partition.lacks_alter()),
            Event::Truncate if commit_ts > partition.truncated_at => {
                partition.truncated_at = commit_ts;
                self.chains.retain(|(table, _), chain| *table != Table::Journal || chain.partition != at);
                partition.advance(Table::Journal, commit_ts, self.unit)
            }
            Event::Alter(mark) if mark.checked_sub(1).map(|nth| partition.alters[nth]) != Some(commit_ts) => {
                Err(Verdict::Altered.because("it came before with another commit_ts".to_owned()))
            }
            Event::Alter(_) => self.streamed_repeat(commit_ts),
            Event::Truncate => self.repeat(),
            Event::Change(Table::Journal, _) if commit_ts < partition.truncated_at => self.repeat(),
            Event::Change(table, change) => self.change(at, table, change, commit_ts),
        }
    }

    fn change(&mut self, at: usize, table: Table, change: Change, commit_ts: u64) -> Result<(), Finding> {
        let (partition, row) = (&mut self.partitions[at], change.row());
        let in_force = (table == Table::Accounts).then(|| partition.alters.partition_point(|&at| at < commit_ts));
        if row.mark > Some(partition.alters.len()) {
            if self.unit != Unit::Key || in_force != Some(partition.alters.len()) {
                return Err(partition.lacks_alter());
            }
        } else if row.mark != in_force {
            return Err(Verdict::Altered.because(format!("the table had the mark {in_force:?} then")));
        }
        let news = match self.chains.entry((table, row.id)) {
            Entry::Occupied(chain) if chain.get().partition != at => {
                return Err(Verdict::Disordered.because(format!("the key was on partition {}", chain.get().partition)));
            }
            Entry::Occupied(mut chain) => chain.get_mut().follow(change, commit_ts)?,
            Entry::Vacant(place) => {
                let (chain, news) = Chain::begin(table, change, at, commit_ts)?;
                place.insert(chain);
                news
            }
        };
        let is_copied = matches!(change, Change::Copy(_));
        match news {
            News::Recopied { last_copied_at } if self.in_doubt.iter().any(|times| times.contains(&last_copied_at)) => {
                self.tally.repeats += 1;
                return Ok(());
            }
            News::Repeated if !is_copied && table != Table::Journal => return self.streamed_repeat(commit_ts),
            News::Repeated | News::Recopied { .. } => return self.repeat(),
            News::Fresh { .. } | News::Restated => {}
        }
        // The chain has shown the row to be current.
        let is_excused = is_copied && self.allowance.overlaps;
        partition
            .advance(table, commit_ts, self.unit)
            .or_else(|finding| if is_excused { Ok(()) } else { Err(finding) })?;
        *(if is_copied { &mut self.tally.copied } else { &mut self.tally.changes }) += 1;

        // The journal's changes wait for its copy, and then leave their transactions.
        let (News::Fresh { gain, finds_seeded_row }, false) = (news, table == Table::Journal) else { return Ok(()) };
        let entry = self.books.entry(commit_ts);
        if table == Table::Accounts {
            entry.gain += gain;
            entry.finds_seeded_account |= finds_seeded_row;
            self.tally.copied_accounts += u64::from(is_copied);
        }
        if !is_copied {
            entry.place(at, partition.gaps);
            match table {
                Table::Tellers => entry.declared = Some(row.amount),
                _ => entry.changes += 1,
            }
        }
        Ok(())
    }

    fn streamed_repeat(&mut self, commit_ts: u64) -> Result<(), Finding> {
        self.repeat()?;
        if commit_ts > self.settled_until {
            return Ok(());
        }
        Err(Verdict::Repeated.because(format!("the checkpoint was at {} before the fault", self.settled_until)))
    }

    fn repeat(&mut self) -> Result<(), Finding> {
        self.tally.repeats += 1;
        if self.allowance.repeats { Ok(()) } else { Err(Verdict::Repeated.because("it came before".to_owned())) }
    }
}

impl Arbiter for Judge {
    fn tally(&self) -> Tally {
        self.tally
    }

    fn allow(&mut self, allowance: Allowance) {
        let (repeats, now) = (allowance.repeats && self.mode == Mode::AtLeastOnce, self.books.closed_until + 1);
        match (self.allowance.repeats, repeats, self.in_doubt.last_mut()) {
            (false, true, _) => self.in_doubt.push(now..u64::MAX),
            (true, false, Some(latest)) => latest.end = now,
            _ => {}
        }
        self.allowance = Allowance { repeats, overlaps: repeats && allowance.overlaps };
        self.settled_until = self.books.closed_until;
    }

    fn note_copy_complete(&mut self) {
        self.is_copy_complete = true;
    }

    /// Every partition must have a watermark behind it.
    fn covers(&self, mark: i64) -> bool {
        let commit_ts = self.chains.get(&(Table::Tellers, 0)).and_then(|chain| chain.commit_ts_of(mark));
        commit_ts.is_some_and(|commit_ts| commit_ts <= self.books.closed_until)
    }

    fn conclude(&self, source: &Tables) -> Result<Tally, Finding> {
        for key in source.rows.keys().chain(self.chains.keys()) {
            let (held, replayed) = (source.rows.get(key).copied(), self.chains.get(key).map(Chain::state));
            let verdict = match (held, replayed) {
                _ if held == replayed.flatten() => continue,
                (Some(held), Some(Some(replayed))) if held.0 == replayed.0 => Verdict::Altered,
                (Some(held), Some(replayed)) if replayed.is_none_or(|it| it.0 > held.0) => Verdict::Invented,
                // Unless its delete is lost, which looks the same from here.
                (None, _) => Verdict::Invented,
                _ => Verdict::Lost,
            };
            let text = format!("{key:?} has the version and seal {held:?}, and in the sink {:?}", replayed.flatten());
            return Err(verdict.because(text));
        }
        let in_use = &self.partitions[..self.in_use];
        if let Some(heard) = in_use.iter().map(|it| it.alters.len()).find(|&heard| heard != source.mark) {
            let verdict = if heard < source.mark { Verdict::Lost } else { Verdict::Invented };
            return Err(verdict.because(format!("a partition has {heard} of {} ALTERs", source.mark)));
        }
        if self.mode == Mode::ExactlyOnce && in_use.iter().any(|partition| partition.gaps == 0) {
            return Err(Verdict::Torn.because("a partition was not written in Kafka transactions".to_owned()));
        }
        Ok(Tally { balances: self.books.balance(source.total)?, ..self.tally })
    }
}

impl Partition {
    /// Takes the time of a message that is no repeat.
    fn advance(&mut self, table: Table, commit_ts: u64, unit: Unit) -> Result<(), Finding> {
        self.check_watermark(commit_ts)?;
        // The chains hold each key to its order.
        if unit == Unit::Key {
            return Ok(());
        }
        let latest = self.latest.entry(table).or_default();
        if commit_ts < *latest {
            return Err(Verdict::Disordered.because(format!("it follows a change of its table at {latest}")));
        }
        *latest = commit_ts;
        Ok(())
    }

    fn check_watermark(&self, commit_ts: u64) -> Result<(), Finding> {
        if commit_ts <= self.watermark {
            return Err(Verdict::Late.because(format!("it follows the watermark {}", self.watermark)));
        }
        Ok(())
    }

    fn lacks_alter(&self) -> Finding {
        Verdict::Lost.because(format!("ALTER {} never came before it", self.alters.len() + 1))
    }
}
