//! Takes a message's changes into the sorter, but for repeats.

use changefeed_model::meters::METERS;
use changefeed_model::{Fault, KafkaOrigin, Origin, ReadRows, Reading, Reason, Result, Row, Tso, unix_millis};

use super::entry::{self, Entry, Subject};
use super::sorter::Key;
use super::{Merge, Order};
use crate::cursor::INDEX_BITS;

/// A statement takes this many indexes of its message, one for each table that it may name.
pub(super) const STATEMENT_WIDTH: u64 = 1 << 14;
/// A later timestamp counts as this far ahead, so that one wrong clock holds up its partition no longer.
const FURTHEST_AHEAD_MILLIS: u64 = 60_000;
/// A watermark further ahead of the worker's clock is wrong, and would make repeats of all rows that follow it.
const WATERMARK_LEEWAY_MILLIS: u64 = 24 * 3600 * 1000;
/// The buffer that packs rows keeps no more than this.
const SCRATCH_BYTES: usize = 1 << 20;

/// What the entries of one message share.
struct Message<'a> {
    origin: &'a KafkaOrigin,
    lane: usize,
    /// The lane's, before this message.
    watermark: Tso,
    /// The index after its last change.
    width: u64,
}

impl Order {
    /// Takes the next message of a partition. One that is filtered has no readings. Call it only once `drain` has
    /// no more.
    ///
    /// `ErrMessageRejected` leaves no trace of it, and the order may go on.
    pub(crate) fn push(&mut self, origin: &KafkaOrigin, readings: Vec<Reading>) -> Result<()> {
        let unknown = |_| Fault::new(Reason::ErrInternal, format!("{origin} is not of this worker's partitions"));
        let at = self.outlet.cursor.find(origin.partition).map_err(unknown)?;
        if self.merging.is_within_transaction() {
            return Err(Fault::new(Reason::ErrInternal, format!("{origin} was read while a transaction was leaving")));
        }
        // After a pause, a client may hand out a message again.
        if origin.offset < self.lanes[at].next {
            return Ok(());
        }
        let width = readings.iter().map(width).sum();
        self.check(origin, &readings, width)?;

        let lane = &mut self.lanes[at];
        (lane.next, lane.is_at_end, lane.idle_since) = (origin.offset + 1, false, None);
        let millis = origin.timestamp_millis.map_or(0, |millis| millis.max(0).cast_unsigned());
        if millis > lane.time.0 {
            lane.time = lane.time.max((millis.min(unix_millis() + FURTHEST_AHEAD_MILLIS), Tso(0)));
        }
        let (message, mut index) = (Message { origin, lane: at, watermark: lane.watermark, width }, 0);
        for reading in &readings {
            match reading {
                Reading::Rows(rows) => {
                    (index..)
                        .zip(rows.batch.rows())
                        .try_for_each(|(index, row)| self.take_row(&message, index, rows, row))?;
                }
                Reading::Ddl { commit_ts, millis, ddl } => {
                    let stamp = commit_ts.unwrap_or_else(|| Tso::from_millis(millis.unwrap_or(0)));
                    let mut entry = message.entry(index, STATEMENT_WIDTH, [stamp; 2], commit_ts.is_some());
                    if let Some(key) = self.admit(&message, &entry, STATEMENT_WIDTH) {
                        entry.subject = Subject::Ddl { digest: self.shelf.keep_statement(ddl, stamp, key[0]) };
                        self.hold(&message, key, &entry, None)?;
                    }
                }
                Reading::Watermark(watermark) => self.lanes[at].watermark = self.lanes[at].watermark.max(*watermark),
                Reading::Definition { .. } => {}
            }
            index += self::width(reading);
        }
        self.scratch.clear();
        self.scratch.shrink_to(SCRATCH_BYTES);
        Ok(())
    }

    /// Passes over a message that was rejected.
    pub(crate) fn skip(&mut self, origin: &KafkaOrigin) -> Result<()> {
        let cursor = &self.outlet.cursor;
        if let Some(cut) = cursor.cuts.iter().find(|cut| cut.partitions.contains(&origin.partition)) {
            self.outlet.warn(format!(
                "A message of partition {} was skipped while transaction {} was delivered in part. If an earlier run \
                 could read it, and it is of that transaction, as many other rows of it are left out: compare the tables.",
                origin.partition, cut.commit_ts.0
            ));
        }
        self.push(origin, Vec::new())
    }

    fn check(&self, origin: &KafkaOrigin, readings: &[Reading], width: u64) -> Result<()> {
        let rejected = |why| Fault::new(Reason::ErrMessageRejected, format!("the message at {origin} {why}"));
        if width >= 1 << INDEX_BITS {
            return Err(rejected("has more than a million rows, or more than 63 statements"));
        }
        let lacks_tso = |reading: &Reading| {
            matches!(reading, Reading::Rows(ReadRows { has_tso: false, .. }) | Reading::Ddl { commit_ts: None, .. })
        };
        if self.options.merge == Merge::Watermarks && readings.iter().any(lacks_tso) {
            return Err(rejected("has no commit_ts, which merging by watermarks needs")
                .with_remedy("If the topic's writer sends no watermarks, set source.watermarks to false."));
        }
        let is_in_future = |reading: &Reading| match reading {
            Reading::Watermark(watermark) => watermark.millis() > unix_millis() + WATERMARK_LEEWAY_MILLIS,
            _ => false,
        };
        if self.options.merge == Merge::Watermarks && readings.iter().any(is_in_future) {
            return Err(rejected("has a watermark that is over a day ahead of the worker's clock")
                .with_remedy("Check the clocks of the worker and of the topic's writer, or skip the message."));
        }
        Ok(())
    }

    fn take_row(&mut self, message: &Message<'_>, index: u64, rows: &ReadRows, row: Row<'_>) -> Result<()> {
        let mut entry = message.entry(index, 1, [rows.start_ts, rows.commit_ts], rows.has_tso);
        let Some(key) = self.admit(message, &entry, 1) else { return Ok(()) };
        let table = self.shelf.keep_table(row.table(), key[0], &self.options.filter);
        let (is_captured, is_merged) = (table.is_captured, self.options.merge == Merge::Watermarks);
        entry.subject = Subject::Row { table: table.number, op: row.op() };
        entry.is_declared = rows.is_declared;
        entry.is_key_only = rows.is_key_only || matches!(row.origin(), Origin::Kafka(origin) if origin.is_key_only);
        if is_captured && is_merged {
            entry.keys = entry::keys(row, table.digest, &mut self.scratch);
        }
        // A merged transaction's ordinals count the rows that the filter leaves out.
        if is_captured || is_merged { self.hold(message, key, &entry, is_captured.then_some(row)) } else { Ok(()) }
    }

    /// The key to wait under, unless the change is a repeat.
    fn admit(&mut self, message: &Message<'_>, entry: &Entry, width: u64) -> Option<Key> {
        let (lane, place) = (&mut self.lanes[message.lane], &self.outlet.cursor.partitions[message.lane]);
        let is_merged = self.options.merge == Merge::Watermarks;
        // TiCDC may send the watermark of a statement's own `commit_ts` before the statement.
        let is_late = is_merged && width == STATEMENT_WIDTH && entry.commit_ts == lane.watermark;
        let rank = Tso(entry.commit_ts.0.saturating_add(is_late.into()));
        let passed = if is_merged { place.delivered.max(lane.watermark) } else { place.delivered };
        let is_behind = entry.offset == place.offset && entry.index + width <= place.index;
        if is_behind || (entry.has_tso && passed > Tso(0) && rank <= passed) {
            METERS.sorter.repeats.add(1);
            return None;
        }
        self.arrivals += 1;
        lane.time.1 = lane.time.1.max(entry.commit_ts);
        Some(match self.options.merge {
            Merge::Watermarks => [rank.0, entry.partition as u64, self.arrivals],
            Merge::Timestamps { .. } => [lane.time.0, lane.time.1.0, self.arrivals],
            Merge::Arrival => [0, 0, self.arrivals],
        })
    }

    fn hold(&mut self, message: &Message<'_>, key: Key, entry: &Entry, row: Option<Row<'_>>) -> Result<()> {
        let lane = &mut self.lanes[message.lane];
        match self.options.merge {
            Merge::Watermarks => lane.hold(entry.offset, message.watermark, Tso(key[0])),
            Merge::Timestamps { .. } | Merge::Arrival => lane.waiting += 1,
        }
        self.held += 1;
        METERS.sorter.entered.add(1);
        self.waiting.push(key, entry.pack(row, &mut self.scratch))
    }
}

impl Message<'_> {
    /// Its subject is still to be set.
    fn entry(&self, index: u64, width: u64, [start_ts, commit_ts]: [Tso; 2], has_tso: bool) -> Entry {
        let KafkaOrigin { partition, offset, timestamp_millis, .. } = *self.origin;
        Entry {
            subject: Subject::Ddl { digest: 0 },
            partition,
            offset,
            timestamp_millis,
            index,
            commit_ts,
            start_ts,
            keys: [0; 2],
            has_tso,
            is_declared: false,
            is_key_only: false,
            ends_message: index + width == self.width,
        }
    }
}

fn width(reading: &Reading) -> u64 {
    match reading {
        Reading::Rows(rows) => rows.batch.len() as u64,
        Reading::Ddl { .. } => STATEMENT_WIDTH,
        Reading::Watermark(_) | Reading::Definition { .. } => 0,
    }
}
