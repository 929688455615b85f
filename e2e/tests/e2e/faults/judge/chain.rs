//! All that the sink has said of one key. Its versions rise by one, so a gap shows even after a later change.

use super::message::{Change, Row, Table};
use super::{Finding, Verdict};

/// The version of a row that was there before the feed. An insert begins at the next.
const SEEDED: i64 = 0;

pub struct Chain {
    pub partition: usize,
    first_version: i64,
    links: Vec<Link>,
    amount: i64,
    deleted_at: Option<u64>,
    copied_at: Option<u64>,
}

struct Link {
    seal: i64,
    /// Unknown for the version in which the row was found.
    commit_ts: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum News {
    /// The table's sum, as a consumer has it, rises by `gain`.
    Fresh {
        gain: i64,
        finds_seeded_row: bool,
    },
    /// The first copy of a row that the stream has delivered, as a restart may cause.
    Restated,
    /// Another copy of the row as it is now.
    Recopied {
        last_copied_at: u64,
    },
    Repeated,
}

impl Chain {
    /// Starts with the first message of a key.
    pub fn begin(table: Table, change: Change, partition: usize, commit_ts: u64) -> Result<(Self, News), Finding> {
        let (first, is_whole) = match change {
            // What happens to the journal before its copy is part of the copied rows, and nothing comes before those.
            Change::Copy(row) => (row, row.version == SEEDED || table == Table::Journal),
            Change::Insert(row) => (row, row.version == SEEDED + 1),
            Change::Update { before: row, .. } | Change::Delete(row) => {
                (row, row.version == SEEDED && table != Table::Journal)
            }
        };
        if !is_whole {
            return Err(Verdict::Lost.because("what came before it never came".to_owned()));
        }
        let is_insert = matches!(change, Change::Insert(_));
        let mut chain = Self {
            partition,
            first_version: first.version,
            links: vec![Link { seal: first.seal, commit_ts: is_insert.then_some(commit_ts) }],
            amount: first.amount,
            deleted_at: None,
            copied_at: matches!(change, Change::Copy(_)).then_some(commit_ts),
        };
        if matches!(change, Change::Update { .. } | Change::Delete(_)) {
            chain.follow(change, commit_ts)?;
        }
        let news = News::Fresh { gain: chain.amount, finds_seeded_row: !is_insert };
        Ok((chain, news))
    }

    pub fn follow(&mut self, change: Change, commit_ts: u64) -> Result<News, Finding> {
        let amount_before = self.amount;
        match change {
            Change::Copy(row) => return self.copy(row, commit_ts),
            Change::Insert(row) => return repeat(self.link(row)?.commit_ts, commit_ts),
            Change::Update { before, after } => {
                self.link(before)?;
                if (after.id, after.version) != (before.id, before.version + 1) {
                    return Err(Verdict::Altered.because("its images do not follow each other".to_owned()));
                }
                if after.version <= self.version() {
                    return repeat(self.link(after)?.commit_ts, commit_ts);
                }
                if self.deleted_at.is_some() {
                    return Err(Verdict::Invented.because("the row is deleted".to_owned()));
                }
                self.links.push(Link { seal: after.seal, commit_ts: Some(commit_ts) });
                self.amount = after.amount;
            }
            Change::Delete(row) => {
                self.link(row)?;
                if row.version < self.version() {
                    return Err(Verdict::Invented.because(format!("the row lived on to version {}", self.version())));
                }
                if self.deleted_at.is_some() {
                    return repeat(self.deleted_at, commit_ts);
                }
                (self.deleted_at, self.amount) = (Some(commit_ts), 0);
            }
        }
        Ok(News::Fresh { gain: self.amount - amount_before, finds_seeded_row: false })
    }

    /// The version and seal of the row, unless it is deleted.
    pub fn state(&self) -> Option<(i64, i64)> {
        self.links.last().filter(|_| self.deleted_at.is_none()).map(|link| (self.version(), link.seal))
    }

    pub fn commit_ts_of(&self, version: i64) -> Option<u64> {
        self.link_of(version)?.commit_ts
    }

    /// For a format that has both as an insert. An inserted row has the first version, and begins its chain.
    pub fn copy_or_insert(chain: Option<&Self>, row: Row, commit_ts: u64) -> Change {
        let begins = chain.is_none_or(|chain| chain.commit_ts_of(row.version) == Some(commit_ts));
        if row.version == SEEDED + 1 && begins { Change::Insert(row) } else { Change::Copy(row) }
    }

    fn copy(&mut self, row: Row, commit_ts: u64) -> Result<News, Finding> {
        self.link(row)?;
        let outdated_at = self.commit_ts_of(row.version + 1).or(self.deleted_at);
        match outdated_at {
            // A consumer that knows repeats by their timestamps would take it for news.
            Some(at) if commit_ts > at => Err(Verdict::Disordered.because(format!("it was outdated at {at}"))),
            Some(_) => Ok(News::Repeated),
            None => {
                let last = self.copied_at.replace(commit_ts);
                Ok(last.map_or(News::Restated, |last_copied_at| News::Recopied { last_copied_at }))
            }
        }
    }

    /// Fails unless the image is one that the chain holds.
    fn link(&self, row: Row) -> Result<&Link, Finding> {
        match self.link_of(row.version) {
            Some(link) if link.seal == row.seal => Ok(link),
            Some(_) => Err(Verdict::Altered.because(format!("version {} had other values before", row.version))),
            None if row.version < self.first_version => {
                Err(Verdict::Disordered.because(format!("the key began with version {}", self.first_version)))
            }
            None => Err(Verdict::Lost.because(format!("version {} never came before it", self.version() + 1))),
        }
    }

    fn link_of(&self, version: i64) -> Option<&Link> {
        self.links.get(usize::try_from(version - self.first_version).ok()?)
    }

    fn version(&self) -> i64 {
        self.first_version + self.links.len() as i64 - 1
    }
}

fn repeat(original: Option<u64>, commit_ts: u64) -> Result<News, Finding> {
    if original == Some(commit_ts) {
        return Ok(News::Repeated);
    }
    Err(Verdict::Altered.because(format!("it came before with the commit_ts {original:?}")))
}
