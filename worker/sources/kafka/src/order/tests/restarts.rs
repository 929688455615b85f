//! Reads a topic in any interleaving, stops after any event, and goes on from the position with any number of workers.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use changefeed_model::{
    Event, Events, Layout, Origin, Part, Partial, Position, Reading, RowBatch, RowOp, Share, TableName, TransactionId,
    Tso, Value,
};
use proptest::prelude::*;

use super::rig::{first_position, options, origin};
use super::writer::{Dice, Written, write};
use crate::cursor::{KafkaCursor, join};
use crate::order::{Merge, Options, Order};

/// A row's partition, offset, `id`, operation and `commit_ts`.
type RowName = (i32, i64, i64, RowOp, Tso);

/// Applies each change at once, by `DELETE` and `REPLACE`.
#[derive(Default)]
struct Sink {
    rows: Vec<RowName>,
    statements: Vec<Tso>,
    table: BTreeMap<i64, i64>,
    /// The last `commit_ts` of each partition's rows.
    latest: BTreeMap<i32, Tso>,
}

fn name_of(partition: i32, offset: i64, batch: &RowBatch, commit_ts: Tso) -> (RowName, i64) {
    let image = batch.row(0).latest();
    let (Value::Int(id), Value::Int(u)) = (image.get(0), image.get(1)) else { panic!("a value has changed") };
    ((partition, offset, id, batch.op(), commit_ts), u)
}

impl Sink {
    fn apply(&mut self, batch: &RowBatch, commit_ts: Tso) -> i32 {
        let Origin::Kafka(at) = batch.origin() else { panic!("a row has lost its origin") };
        let (name @ (_, _, id, ..), u) = name_of(at.partition, at.offset, batch, commit_ts);
        self.rows.push(name);
        self.table.remove(&id);
        if batch.op() != RowOp::Delete {
            self.table.retain(|_, taken| *taken != u);
            self.table.insert(id, u);
        }
        at.partition
    }
}

struct Case<'a> {
    written: &'a Written,
    merge: Merge,
    dice: Dice,
    sink: Sink,
}

impl Case<'_> {
    /// Stops after `budget` events, as the pipeline would.
    fn run(&mut self, share: &Share, mut position: Position, budget: usize) -> Position {
        let assigned = Vec::from_iter((0..self.written.log.len() as i32).filter(|at| share.owns_partition(*at)));
        let (memory_bytes, is_first) = ([1 << 20, 1500][self.dice.roll(2)], share.index == 0);
        let options = Options { memory_bytes, passes_ddl: is_first, sees_all_ddl: is_first, ..options(self.merge) };
        let options = Options { is_ddl_everywhere: self.written.is_ddl_everywhere, ..options };
        let mut order = Order::new(options, &position, &assigned).unwrap();
        position.boundary = order.start();
        let (mut out, mut now, mut unread) = (Events::default(), Instant::now(), assigned);
        while !unread.is_empty() {
            let at = self.dice.roll(unread.len());
            let (partition, offset) = (unread[at], order.offset(unread[at]).unwrap());
            match self.written.log[partition as usize].get(offset as usize) {
                Some(readings) => order.push(&origin(partition, offset, offset), readings.clone()).unwrap(),
                None => order.at_end(unread.swap_remove(at), offset),
            }
            while self.dice.roll(3) == 2 && order.drain_at(&mut out, now).unwrap() {}
        }
        for _ in 0..2 {
            while order.drain_at(&mut out, now).unwrap() {}
            now += Duration::from_secs(1);
        }
        let mut open = None;
        out.events.into_iter().take(budget).for_each(|event| self.take(event, &mut position, &mut open));
        // All that a successor knows has been through a checkpoint.
        position.boundary.cursor = std::sync::Arc::new(KafkaCursor::of(&*position.boundary.cursor).unwrap());
        position
    }

    fn take(&mut self, event: Event, position: &mut Position, open: &mut Option<(TransactionId, Tso)>) {
        let is_merged = self.merge == Merge::Watermarks;
        let ordinal = match event {
            Event::Begin(id, transaction) => {
                assert!(transaction.commit_ts >= position.boundary.clock.commit_ts, "a watermark was false");
                position.partial.take_if(|partial| partial.transaction != id);
                return assert!(open.replace((id, transaction.commit_ts)).is_none());
            }
            Event::Progress(boundary) | Event::Commit(boundary) => {
                assert!(boundary.clock.commit_ts >= position.boundary.clock.commit_ts);
                if open.take().is_some() {
                    position.partial = None;
                }
                return position.boundary = boundary;
            }
            Event::Rows { first_ordinal, batch } => {
                let commit_ts = open.as_ref().unwrap().1;
                assert!(commit_ts > position.boundary.clock.commit_ts, "a watermark was false");
                let partition = self.sink.apply(&batch, commit_ts);
                assert!(self.sink.latest.insert(partition, commit_ts) <= Some(commit_ts) || !is_merged);
                first_ordinal
            }
            Event::Ddl { ordinal, ddl } => {
                self.sink.statements.push(open.as_ref().unwrap().1);
                self.sink.table.retain(|_, _| ddl.sql.starts_with("ALTER"));
                ordinal
            }
            other => panic!("{other:?}"),
        };
        let partial = Partial { transaction: open.as_ref().unwrap().0.clone(), ordinal: ordinal + 1 };
        // The pipeline would leave such a change out.
        assert!(position.partial.replace(partial).is_none_or(|last| last.ordinal <= ordinal), "an ordinal went back");
    }

    /// Returns the last position.
    fn finish(&mut self, most_workers: usize) -> Position {
        let mut seed = first_position(self.written.log.len() as i32);
        for is_last in (0..=self.dice.roll(6)).rev().map(|left| left == 0) {
            let workers = 1 + self.dice.roll(most_workers.min(self.written.log.len())) as u32;
            let mut parts = Vec::new();
            for index in 0..workers {
                let (share, mut position) =
                    (Share { index, layout: Layout { workers, ..Layout::default() } }, seed.clone());
                for _ in 0..self.dice.roll(4) {
                    let budget = self.dice.roll(12);
                    position = self.run(&share, position, budget);
                }
                position = if is_last { self.run(&share, position, usize::MAX) } else { position };
                parts.push(Part { share, position });
            }
            seed = join(&parts).unwrap();
        }
        seed
    }

    /// Each row of the log is delivered once, but for repeats behind a watermark, and so is each statement.
    fn check(mut self, end: &Position) {
        let mut expected = Vec::new();
        for (partition, messages) in (0..).zip(&self.written.log) {
            let mut watermark = Tso(0);
            for (offset, reading) in
                (0..).zip(messages).flat_map(|(offset, all)| all.iter().map(move |it| (offset, it)))
            {
                match reading {
                    Reading::Watermark(next) if self.merge == Merge::Watermarks => watermark = watermark.max(*next),
                    Reading::Rows(rows) if rows.commit_ts > watermark && rows.batch.table().name.table == "t" => {
                        expected.push(name_of(partition, offset, &rows.batch, rows.commit_ts).0);
                    }
                    _ => {}
                }
            }
        }
        if self.merge == Merge::Watermarks {
            // The sort is stable, so a key's changes at one `commit_ts` must have kept their order.
            let rank = |(partition, _, id, _, commit_ts): &RowName| (*partition, *id, *commit_ts);
            self.sink.rows.sort_by_key(rank);
            expected.sort_by_key(rank);
        } else {
            self.sink.rows.sort_by_key(|(partition, ..)| *partition);
            self.sink.statements.sort_unstable();
        }
        assert_eq!(self.sink.rows, expected);
        assert_eq!(self.sink.statements, self.written.statements);
        let ends = (0..).zip(self.written.log.iter().map(|messages| messages.len() as i64));
        let cursor = KafkaCursor::at(end).unwrap();
        assert_eq!((Vec::from_iter(cursor.offsets()), cursor.cuts), (Vec::from_iter(ends), Vec::new()));
    }
}

fn choices() -> impl Strategy<Value = Dice> {
    prop::collection::vec(any::<u8>(), 0..1500).prop_map(|choices| Dice(choices.into_iter()))
}

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_time: 5000, ..ProptestConfig::default() })]

    #[test]
    fn a_target_ends_equal_to_the_source_wherever_the_feed_restarts(
        mut writing in choices(), dice in choices(), partitions in 1..5_usize,
    ) {
        let written = write(&mut writing, partitions, true);
        let mut case = Case { written: &written, merge: Merge::Watermarks, dice, sink: Sink::default() };
        let end = case.finish(1);
        assert_eq!(case.sink.table, written.table);
        assert_eq!(end.boundary.catalog.known(&TableName::new("d", "t")).unwrap().indexes.len(), written.indexes);
        case.check(&end);
    }

    #[test]
    fn each_change_takes_effect_once_whatever_the_number_of_workers_becomes(
        mut writing in choices(), dice in choices(), partitions in 1..5_usize, is_merged in any::<bool>(),
    ) {
        let written = write(&mut writing, partitions, is_merged);
        let merge = if is_merged { Merge::Watermarks } else { Merge::Arrival };
        let mut case = Case { written: &written, merge, dice, sink: Sink::default() };
        let end = case.finish(4);
        case.check(&end);
    }

    #[test]
    fn merging_by_time_keeps_each_partition_in_order_across_restarts(
        mut writing in choices(), dice in choices(), partitions in 1..5_usize,
    ) {
        let written = write(&mut writing, partitions, false);
        let merge = Merge::Timestamps { idle: Duration::from_secs(1) };
        let mut case = Case { written: &written, merge, dice, sink: Sink::default() };
        let end = case.finish(1);
        case.check(&end);
    }
}
