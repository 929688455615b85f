//! Chooses versions and dates, which decide the order of a replay.
//!
//! Each choice is stored through the checkpoint before a file uses it. A stale worker can therefore use only what its
//! successor knows of, and the successor chooses nothing lower, whatever its clock says.
//!
//! Versions rise over the whole prefix. A DDL has one to itself, and a version that rows begin lies between those of the
//! DDL before and after. So sorting by version gives the source's order, for renames and databases too.
//!
//! With several workers that holds among each one's tables. Where a DDL concerns more than one, they take in each
//! other's highest version before and after it, so it holds for whatever depends on each other.

use std::sync::OnceLock;

use changefeed_crds::settings::{DateSeparator, StorageSettings};
use changefeed_model::{Checkpoint, Ddl, DdlKind, Fault, Origin, Reason, Result, TableName, Tso};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use tokio::sync::Mutex;

use super::ddl::includes;
use crate::checkpoint::state::{Closed, DdlPart, DdlTransaction};
use crate::checkpoint::{Keeper, State};

/// More than time zones differ by.
const FAR_AHEAD: SignedDuration = SignedDuration::from_hours(48);

pub(super) struct Choices {
    keeper: Keeper,
    /// Of `YYYY-MM-DD`.
    date_length: usize,
    time_zone: TimeZone,
    naming: String,
    made: Mutex<Made>,
    /// A stored date that the clock was far behind.
    future_date: OnceLock<String>,
}

struct Made {
    state: State,
    /// The lowest version that may begin now. Known from the first barrier on.
    floor: Option<Tso>,
    /// As of the last barrier, an earlier worker had come further, and its last DDL may lie that far ahead.
    is_catching_up: bool,
    /// The others' states at the last meeting.
    met: Vec<State>,
}

pub(super) struct DdlChoice {
    pub(super) version: Tso,
    /// An earlier part of its transaction has the same statement, whole.
    pub(super) repeats_text: bool,
    /// Its place among the parts of its transaction. The copy's DDL has none.
    part: Option<usize>,
}

impl Choices {
    pub(super) fn new(settings: &StorageSettings, extension: &str, keeper: Keeper, state: State) -> Self {
        let date = match settings.date_separator {
            DateSeparator::None => "",
            DateSeparator::Year => "YYYY",
            DateSeparator::Month => "YYYY-MM",
            DateSeparator::Day => "YYYY-MM-DD",
        };
        Self {
            keeper,
            date_length: date.len(),
            time_zone: settings.time_zone.clone(),
            naming: format!("{date}/{}.{extension}", settings.file_index_digits),
            made: Mutex::new(Made { state, floor: None, is_catching_up: false, met: Vec::new() }),
            future_date: OnceLock::new(),
        }
    }

    /// Stores the checkpoint, and all choices with it. `has_copied`: a copy was under way since the last one.
    ///
    /// Returns `State::copied_until`.
    pub(super) async fn store_with(&self, checkpoint: &Checkpoint, has_copied: bool) -> Result<Option<Tso>> {
        let Made { state, floor, is_catching_up, .. } = &mut *self.made.lock().await;
        *is_catching_up = !checkpoint.position.boundary.floors.is_empty();
        let floor = *floor.get_or_insert(checkpoint.position.boundary.clock.commit_ts.max(after(state.highest)));
        // Also without a state, since nothing is known then of the files that are there.
        if state.naming != self.naming {
            (state.naming, state.closed_below, state.date) = (self.naming.clone(), floor, None);
        }
        if has_copied && !checkpoint.seat.share.is_whole() {
            state.copied_until = state.copied_until.max(Some(checkpoint.position.boundary.clock.commit_ts));
        }
        self.keeper.store(checkpoint, state).await?;
        Ok(state.copied_until)
    }

    /// For a file that is stored now.
    pub(super) async fn date(&self) -> Result<Option<String>> {
        if self.date_length == 0 {
            return Ok(None);
        }
        let (mut made, now) = (self.made.lock().await, Timestamp::now());
        let today = Some(self.date_at(now));
        if made.state.date < today {
            self.promise(&mut made, |state| state.date = today).await?;
        } else if made.state.date > today && made.state.date > Some(self.date_at(now + FAR_AHEAD)) {
            self.future_date.get_or_init(|| made.state.date.clone().unwrap_or_default());
        }
        Ok(made.state.date.clone())
    }

    /// Whether rows may still go to that version, which is the table's latest.
    pub(super) async fn takes_rows(&self, table: &TableName, version: Tso) -> bool {
        let state = &self.made.lock().await.state;
        let is_closed = |closed: &Closed| version < closed.below && includes(&closed.subject, table);
        // A higher one is another writer's.
        (state.closed_below..=state.highest).contains(&version) && !state.closed.iter().any(is_closed)
    }

    /// A new version for a table without DDL. Call `note_begun` once its schema file is stored.
    pub(super) async fn version_for_rows(&self, table: &TableName, latest: Option<Tso>) -> Result<Tso> {
        let mut made = self.made.lock().await;
        let version = made.lowest_after(latest)?;
        // A successor must not go on with `latest` while this worker may still store the new schema file.
        let replaces = latest.is_some_and(|latest| latest >= made.state.closed_below);
        if replaces || version > made.state.highest {
            self.promise(&mut made, |state| {
                state.highest = state.highest.max(version);
                if replaces {
                    state.close(table, version);
                }
            })
            .await?;
        }
        Ok(version)
    }

    pub(super) async fn note_begun(&self, table: &TableName) {
        self.made.lock().await.state.closed.retain(|closed| closed.subject != *table);
    }

    /// The version that it got before, if it has come before, and else a new one. Call `note_ddl_stored` next.
    ///
    /// The copy's truncate always gets a new one, since rows may have followed the last.
    pub(super) async fn version_for_ddl(&self, ddl: &Ddl, commit_ts: Tso, latest: Option<Tso>) -> Result<DdlChoice> {
        let mut made = self.made.lock().await;
        let version = made.lowest_after(latest)?.max(after(made.state.highest)).max(commit_ts);
        let mut choice = DdlChoice { version, repeats_text: false, part: None };
        let is_catching_up = made.is_catching_up;
        self.promise(&mut made, |state| {
            if let Some((name, _)) = ddl.statement.as_ref().and_then(|statement| identify(&statement.origin)) {
                state.inherited.retain(|earlier| is_catching_up || earlier.name == name);
                state.take_up(&name, &ddl.name, digest(&ddl.sql));
            }
            if let Some(transaction) = ddl.statement.as_ref().and_then(|statement| enter(state, &statement.origin)) {
                choice = choose_part(transaction, ddl, version);
            }
            state.highest = state.highest.max(choice.version);
            // Rows under a name that has been given up belong to another table, whose DDL may be filtered.
            let given_up = ddl.renamed_from.as_ref();
            let own = (!ddl.name.table.is_empty() || ddl.kind == DdlKind::DropDatabase).then_some(&ddl.name);
            given_up.into_iter().chain(own).for_each(|subject| state.close(subject, choice.version));
            state.limit_closed();
        })
        .await?;
        made.floor = Some(after(made.state.highest));
        Ok(choice)
    }

    pub(super) async fn note_ddl_stored(&self, ddl: &Ddl, choice: &DdlChoice, has_file: bool) {
        let state = &mut self.made.lock().await.state;
        if let Some((transaction, part)) = state.last_ddl.as_mut().zip(choice.part) {
            transaction.done = part + 1;
        }
        // The file itself keeps rows from the table's earlier versions.
        if has_file && !ddl.name.table.is_empty() {
            state.closed.retain(|closed| closed.subject != ddl.name || closed.below > choice.version);
        }
    }

    /// Returns whether DDL is still remembered. After other transactions' rows it comes again only by a rewind, and
    /// must then follow those rows anew.
    pub(super) async fn note_rows(&self, origin: &Origin) -> bool {
        let Made { state, is_catching_up, .. } = &mut *self.made.lock().await;
        let is_of_it = |ddl: &DdlTransaction| identify(origin).is_some_and(|(name, _)| name == ddl.name);
        state.last_ddl.take_if(|last| !is_of_it(last));
        state.inherited.retain(|earlier| *is_catching_up || is_of_it(earlier));
        state.last_ddl.is_some() || !state.inherited.is_empty()
    }

    /// From now on, each new version lies above all that those workers have given out.
    pub(super) async fn meet(&self, others: Vec<State>) -> Result<()> {
        let mut made = self.made.lock().await;
        if let Some(highest) = others.iter().map(|other| other.highest).max().filter(|it| *it > made.state.highest) {
            self.promise(&mut made, |state| state.highest = highest).await?;
        }
        made.floor = Some(made.lowest_after(Some(made.state.highest))?);
        made.met = others;
        Ok(())
    }

    /// Closes what the worker that has stored the DDL has closed for it.
    pub(super) async fn follow(&self, ddl: &Ddl) -> Result<()> {
        let mut made = self.made.lock().await;
        let below = |subject: &TableName| {
            let of = |other: &State| {
                let singly = other.closed.iter().filter(|closed| closed.subject == *subject);
                singly.map(|closed| closed.below).fold(other.closed_below, Tso::max)
            };
            made.met.iter().map(of).max().filter(|below| *below > made.state.closed_below)
        };
        let own = (!ddl.name.table.is_empty() || ddl.kind == DdlKind::DropDatabase).then_some(&ddl.name);
        let closed = Vec::from_iter(ddl.renamed_from.iter().chain(own).filter_map(|it| Some((it, below(it)?))));
        if closed.is_empty() {
            return Ok(());
        }
        self.promise(&mut made, |state| {
            for (subject, below) in closed {
                state.close(subject, below);
                state.highest = state.highest.max(Tso(below.0 - 1));
            }
            state.limit_closed();
        })
        .await?;
        made.floor = Some(made.lowest_after(Some(made.state.highest))?);
        Ok(())
    }

    pub(super) fn warning(&self) -> Option<String> {
        let date = self.future_date.get().filter(|date| **date > self.date_at(Timestamp::now()))?;
        Some(format!(
            "Files are dated {date}, which this worker's clock has not reached, because dates in paths never go back. \
             Correct the clock. If the date is what is wrong, changing file-index-digit starts over from today's."
        ))
    }

    fn date_at(&self, time: Timestamp) -> String {
        let mut date = self.time_zone.to_datetime(time).date().to_string();
        date.truncate(self.date_length);
        date
    }

    /// Nobody sees the change unless it is stored.
    async fn promise(&self, made: &mut Made, change: impl FnOnce(&mut State)) -> Result<()> {
        let mut state = made.state.clone();
        change(&mut state);
        self.keeper.amend(&state).await?;
        made.state = state;
        Ok(())
    }
}

impl Made {
    fn lowest_after(&self, latest: Option<Tso>) -> Result<Tso> {
        let floor = self.floor.ok_or_else(|| Fault::new(Reason::ErrInternal, "a change came before any checkpoint"))?;
        Ok(latest.map_or(floor, |latest| floor.max(after(latest))))
    }
}

fn after(version: Tso) -> Tso {
    Tso(version.0.saturating_add(1))
}

/// The name and the place of a transaction of the log.
fn identify(origin: &Origin) -> Option<(String, String)> {
    let origin = match origin {
        Origin::Binlog(origin) => origin,
        Origin::Kafka(message) => return Some((message.to_string(), message.to_string())),
        Origin::Copy(_) | Origin::Snapshot => return None,
    };
    let place = format!("{}:{}", origin.file, origin.begin.map_or(origin.offset, |begin| begin.offset));
    Some((origin.gtid.as_ref().map_or_else(|| place.clone(), ToString::to_string), place))
}

fn enter<'a>(state: &'a mut State, origin: &Origin) -> Option<&'a mut DdlTransaction> {
    let (name, place) = identify(origin)?;
    Some(state.last_ddl.insert(match state.last_ddl.clone().filter(|last| last.name == name) {
        Some(last) if last.place == place => last,
        // Another server gives the transaction from its start.
        Some(last) => DdlTransaction { place, done: 0, ..last },
        None => DdlTransaction { name, place, parts: Vec::new(), done: 0 },
    }))
}

fn choose_part(transaction: &mut DdlTransaction, ddl: &Ddl, unused: Tso) -> DdlChoice {
    let (DdlTransaction { parts, done, .. }, text) = (transaction, digest(&ddl.sql));
    let known = (*done..parts.len()).find(|&at| parts[at].subject == ddl.name && parts[at].text == text);
    let at = known.unwrap_or_else(|| {
        parts.push(DdlPart { subject: ddl.name.clone(), text, version: unused });
        parts.len() - 1
    });
    let repeats_text = !ddl.is_restated && parts[..at].iter().any(|part| part.text == text && part.subject != ddl.name);
    DdlChoice { version: parts[at].version, repeats_text, part: Some(at) }
}

/// FNV-1a. It is stored, so it cannot be the standard library's.
fn digest(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}
