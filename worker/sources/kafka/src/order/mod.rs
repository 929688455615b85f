//! From the messages of several partitions to one stream of events. Nothing here talks to Kafka.
//!
//! ```text
//! push --intake--> sorter --merged (by watermarks) | unmerged (by time, or as they came)--> outlet --> drain
//! ```
//!
//! Why nothing is lost, and nothing takes effect twice:
//!
//! - A partition's offset in the cursor never passes a message that has a change still to deliver, so no run of the
//!   sorter is needed after a restart.
//! - Whether a change that is read again has been delivered follows from its own partition's place: by its index in
//!   the first message, by its `commit_ts`, or by its ordinal. Ordinals are the same on every reading.
//! - Nothing else is dropped but a repeat: a row at or below an earlier watermark of its own partition, or a statement
//!   that has come before. A row that is merely late for the merge is delivered, with a warning.
//! - The clock, from which the feed's own watermarks come, moves only by the lowest watermark of the partitions.

mod entry;
mod group;
mod intake;
mod lane;
mod merged;
mod ordinal;
mod outlet;
mod shelf;
mod sorter;
mod statements;
#[cfg(test)]
mod tests;
mod unmerged;

use std::sync::Arc;
use std::time::{Duration, Instant};

use changefeed_crds::filter::TableFilter;
use changefeed_model::meters::METERS;
use changefeed_model::tripwire::{self, Step};
use changefeed_model::{Boundary, Events, MessageFormat, Position, Result};

use self::group::Benches;
use self::lane::Lane;
use self::merged::Merging;
use self::outlet::Outlet;
use self::shelf::Shelf;
use self::sorter::{Disk, Sorter};
use crate::cursor::KafkaCursor;

/// One call of `drain` stops at this much, or after this many records.
const DRAIN_BYTES: usize = 512 << 10;
const DRAIN_STEPS: usize = 16_384;
/// The definitions of waiting rows may take this much, or as much again as the sorter.
const LEAST_SHELF_BYTES: usize = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Merge {
    /// In commit order.
    Watermarks,
    /// By Kafka's timestamps. A partition that has been at its end for `idle` holds up no other.
    Timestamps { idle: Duration },
    /// Each partition in its own order.
    Arrival,
}

#[derive(Clone)]
pub(crate) struct Options {
    pub merge: Merge,
    pub memory_bytes: usize,
    pub disk_bytes: u64,
    pub filter: TableFilter,
    pub format: Arc<dyn MessageFormat>,
    /// True for one worker of a feed: the owner of its lowest partition.
    pub passes_ddl: bool,
    /// The protocol sends each statement that has a TSO to every partition.
    pub is_ddl_everywhere: bool,
    /// Otherwise no definition is learnt from DDL, since it could go stale unnoticed.
    pub sees_all_ddl: bool,
    /// Every worker of the feed can follow DDL. Otherwise none types rows by it, so that a table has one form in the sink.
    pub types_rows: bool,
    /// The sink is a database or a store, where DDL must keep its place among the rows.
    pub applies_ddl: bool,
}

/// After an error other than `ErrMessageRejected` it must be dropped.
pub(crate) struct Order {
    options: Options,
    /// One for each of the cursor's partitions, in their order.
    lanes: Vec<Lane>,
    /// By `commit_ts` and partition, or by time; and then in the order of arrival.
    waiting: Sorter,
    arrivals: u64,
    shelf: Shelf,
    benches: Benches,
    disk: Disk,
    merging: Merging,
    outlet: Outlet,
    start: Boundary,
    scratch: Vec<u8>,
    /// How many entries are in `waiting`, or have gone from there to the benches.
    held: u64,
}

impl Order {
    /// The cursor's other partitions are forgotten. Those of `assigned` that it lacks need `add_partition`.
    pub(crate) fn new(options: Options, start: &Position, assigned: &[i32]) -> Result<Self> {
        let mut cursor = KafkaCursor::at(start)?;
        cursor.keep_only(|partition| assigned.contains(&partition));
        let disk = Disk::new(std::env::temp_dir(), options.disk_bytes);
        let for_benches = if options.merge == Merge::Watermarks { options.memory_bytes / 4 } else { 0 };
        let merging = Merging::resuming(&cursor, start.boundary.clock.commit_ts);
        let (lanes, outlet) = (cursor.partitions.iter().map(Lane::new).collect(), Outlet::new(&options, cursor, start));
        Ok(Self {
            lanes,
            waiting: Sorter::new(options.memory_bytes - for_benches, disk.clone()),
            arrivals: 0,
            shelf: Shelf::default(),
            benches: Benches::new(for_benches, &disk),
            disk,
            merging,
            start: outlet.last_boundary().clone(),
            outlet,
            options,
            scratch: Vec::new(),
            held: 0,
        })
    }

    /// Where the first event follows: the start, for these partitions alone.
    pub(crate) fn start(&self) -> Boundary {
        self.start.clone()
    }

    /// Where a partition is to be read from.
    #[cfg(test)]
    fn offset(&self, partition: i32) -> Option<i64> {
        self.outlet.cursor.find(partition).ok().map(|at| self.lanes[at].next)
    }

    pub(crate) fn add_partition(&mut self, partition: i32, offset: i64) {
        if let Err(at) = self.outlet.cursor.find(partition) {
            self.outlet.add_partition(partition, offset);
            self.lanes.insert(at, Lane::new(&self.outlet.cursor.partitions[at]));
        }
    }

    /// The partition has no committed message before `next_offset` that was not pushed, and none after it yet.
    pub(crate) fn at_end(&mut self, partition: i32, next_offset: i64) {
        if let Ok(at) = self.outlet.cursor.find(partition) {
            let lane = &mut self.lanes[at];
            (lane.next, lane.is_at_end) = (lane.next.max(next_offset), true);
        }
    }

    /// Where the broker says that the partition ends. Tell it before the watermarks that were sent until then, so that
    /// none of them passes the first rows of a partition that had been unused.
    pub(crate) fn note_end_offset(&mut self, partition: i32, end: i64) {
        if let Ok(at) = self.outlet.cursor.find(partition) {
            self.lanes[at].is_written |= end > 0;
        }
    }

    /// Whether reading more of that partition would only fill the disk.
    pub(crate) fn is_ahead(&self, partition: i32) -> bool {
        let is_ahead = |at| self.reach(at) > self.holding_lanes().map(|at| self.reach(at)).min().unwrap_or(u64::MAX);
        self.disk.is_half_full() && self.outlet.cursor.find(partition).is_ok_and(is_ahead)
    }

    /// Appends what may leave. Returns whether more is ready; if not, no transaction is left open.
    pub(crate) fn drain(&mut self, out: &mut Events) -> Result<bool> {
        self.drain_at(out, Instant::now())
    }

    fn drain_at(&mut self, out: &mut Events, now: Instant) -> Result<bool> {
        let released = METERS.sorter.released.get();
        for lane in &mut self.lanes {
            lane.idle_since = lane.is_at_end.then(|| lane.idle_since.unwrap_or(now));
        }
        self.merging.now = Some(now);
        let outcome = match self.options.merge {
            Merge::Watermarks => self.release_merged(out, now),
            Merge::Timestamps { .. } | Merge::Arrival => self.release_unmerged(out),
        };
        if METERS.sorter.released.get() > released {
            tripwire::pass(Step::SorterReleased);
        }
        self.meter();
        outcome
    }

    /// How far a lane has come, as the first part of a key of `waiting`.
    fn reach(&self, at: usize) -> u64 {
        match self.options.merge {
            Merge::Watermarks => self.lanes[at].watermark.max(self.outlet.cursor.partitions[at].delivered).0,
            Merge::Timestamps { .. } => self.lanes[at].time.0,
            Merge::Arrival => 0,
        }
    }

    /// The lanes that the merge waits for.
    fn holding_lanes(&self) -> impl Iterator<Item = usize> {
        let has_idled = |at: usize, time| self.merging.now.is_some_and(|now| self.lanes[at].has_idled(time, now));
        (0..self.lanes.len()).filter(move |at| match self.options.merge {
            // A writer may never use a partition that was added after its start.
            Merge::Watermarks => !(self.merging.has_waited && self.lanes[*at].is_unused()),
            Merge::Timestamps { idle } => self.lanes.len() > 1 && !has_idled(*at, idle),
            Merge::Arrival => false,
        })
    }

    /// Moves the cursor past all that needs no more reading. No group may be open.
    fn settle(&mut self) {
        let cursor = &mut self.outlet.cursor;
        self.lanes.iter_mut().zip(&mut cursor.partitions).for_each(|(lane, place)| lane.settle(place));
        cursor.drop_passed_cuts();
    }

    fn sweep_shelf(&mut self) -> Result<()> {
        self.shelf.sweep(self.waiting.lowest().map(|key| key[0]), self.options.memory_bytes.max(LEAST_SHELF_BYTES))
    }

    fn sorters(&self) -> [&Sorter; 3] {
        [&self.waiting, &self.benches.changes, &self.benches.spare]
    }

    fn meter(&self) {
        let meters = &METERS.sorter;
        meters.waiting.set(self.held);
        meters.memory_bytes.set(self.sorters().map(Sorter::memory_bytes).iter().sum::<usize>() as u64);
        meters.runs.set(self.sorters().map(Sorter::runs).iter().sum::<usize>() as u64);
        METERS.spilled_bytes.set(self.disk.used_bytes());
        let millis = |at| match self.options.merge {
            Merge::Watermarks => changefeed_model::Tso(self.reach(at)).millis(),
            _ => self.reach(at),
        };
        let times = || self.holding_lanes().map(millis).filter(|millis| *millis > 0);
        meters.skew_millis.set(times().max().unwrap_or(0) - times().min().unwrap_or(0));
    }
}

impl Drop for Order {
    fn drop(&mut self) {
        let meters = &METERS.sorter;
        for gauge in [&meters.waiting, &meters.memory_bytes, &meters.runs, &meters.skew_millis, &METERS.spilled_bytes] {
            gauge.set(0);
        }
    }
}
