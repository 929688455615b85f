//! The rows that the target has objected to. They outlive the run that found out.
//!
//! A lane finds out after the sink has taken the row, and others behind it. So that run ends, and the next applies the
//! row alone, with all before it done and none after it taken. There the pipeline can wait, or skip it.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use changefeed_model::Tso;

use crate::rows::{RowChange, digest};

/// One that is forgotten too soon only costs another run.
const REMEMBERED: usize = 64;

#[derive(Clone, Default)]
pub struct Suspects(Arc<Mutex<Memory>>);

#[derive(Default)]
struct Memory {
    rows: VecDeque<Suspect>,
    last_lesson: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Suspect {
    fingerprint: u64,
    /// `None` for a copied row.
    commit_ts: Option<Tso>,
}

impl Suspect {
    pub fn of(change: &RowChange) -> Self {
        Self { fingerprint: change.fingerprint(), commit_ts: change.commit_ts }
    }

    /// Earlier changes of the row count too: another server of the source may give this one another time.
    pub fn covers(self, change: Self) -> bool {
        self.fingerprint == change.fingerprint
    }

    /// Once that change has gone through.
    pub fn is_cleared_by(self, change: Self) -> bool {
        self.covers(change) && (self.commit_ts.is_none() || change.commit_ts > self.commit_ts)
    }
}

impl Suspects {
    /// Returns a digest of it.
    pub fn add(&self, change: &RowChange) -> u64 {
        let (mut memory, suspect) = (self.memory(), Suspect::of(change));
        memory.rows.retain(|known| *known != suspect);
        memory.rows.truncate(REMEMBERED - 1);
        memory.rows.push_front(suspect);
        digest((suspect.fingerprint, suspect.commit_ts.map(|Tso(number)| number)))
    }

    pub fn all(&self) -> Vec<Suspect> {
        self.memory().rows.iter().copied().collect()
    }

    /// Whether the last run to end for a lesson had another. If not, starting again at once would only spin.
    pub fn is_news(&self, lesson: u64) -> bool {
        self.memory().last_lesson.replace(lesson) != Some(lesson)
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
