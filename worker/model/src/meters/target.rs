//! What a sink that writes to a database counts.

use super::{Histogram, Meter, QUICK};

/// Why a transaction on the target is tried again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setback {
    /// Also TiDB's write conflicts.
    Deadlock,
    /// It gave up waiting for a lock.
    LockWait,
    /// The target says that it is overloaded, or has no connection to spare.
    Busy,
    /// The connection was lost, or gave no answer in time.
    Connection,
}

impl Setback {
    pub const ALL: [Self; 4] = [Self::Deadlock, Self::LockWait, Self::Busy, Self::Connection];

    pub fn name(self) -> &'static str {
        match self {
            Self::Deadlock => "deadlock",
            Self::LockWait => "lock_wait",
            Self::Busy => "busy",
            Self::Connection => "connection",
        }
    }
}

/// What the congestion controller is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// It doubles concurrency for as long as throughput follows.
    Starting,
    Steady,
    /// It tries a little more concurrency, or a little less.
    Probing,
    /// It has cut concurrency, because the target refused work or became slow.
    Recovering,
    /// It is turned off.
    Fixed,
}

impl Phase {
    pub const ALL: [Self; 5] = [Self::Starting, Self::Steady, Self::Probing, Self::Recovering, Self::Fixed];

    pub fn name(self) -> &'static str {
        match self {
            Self::Starting => "starting",
            Self::Steady => "steady",
            Self::Probing => "probing",
            Self::Recovering => "recovering",
            Self::Fixed => "fixed",
        }
    }
}

pub struct TargetMeters {
    /// How many transactions may run at once. Zero until a sink has been opened.
    pub concurrency_limit: Meter,
    phase: Meter,
    /// The summed time of all transactions, failed ones too. Its rate is the mean number that run at once.
    pub busy_nanos: Meter,
    /// Of each committed transaction.
    pub transaction_micros: Histogram<QUICK>,
    setbacks: [Meter; Setback::ALL.len()],
    /// Changes that were folded into another of the same row.
    pub collapsed: Meter,
    /// Changes that had to wait for another transaction with one of their keys.
    pub conflicts: Meter,
    /// Of each DDL statement that the target has run.
    pub ddl_micros: Histogram<QUICK>,
}

impl TargetMeters {
    pub(super) const fn new() -> Self {
        Self {
            concurrency_limit: Meter::new(),
            phase: Meter::new(),
            busy_nanos: Meter::new(),
            transaction_micros: Histogram::new(),
            setbacks: [const { Meter::new() }; Setback::ALL.len()],
            collapsed: Meter::new(),
            conflicts: Meter::new(),
            ddl_micros: Histogram::new(),
        }
    }

    pub fn note_setback(&self, setback: Setback) {
        self.setbacks[setback as usize].add(1);
    }

    pub fn setbacks(&self, setback: Setback) -> u64 {
        self.setbacks[setback as usize].get()
    }

    pub fn set_phase(&self, phase: Phase) {
        self.phase.set(phase as u64);
    }

    pub fn is_in(&self, phase: Phase) -> bool {
        self.phase.get() == phase as u64
    }
}
