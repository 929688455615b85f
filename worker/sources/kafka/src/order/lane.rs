//! How far one partition has been read, and from where it would have to be read again.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use changefeed_model::Tso;

use crate::cursor::Place;

/// A restart reads up to this many messages in vain, besides those that lie among undelivered ones.
const STRETCH_MESSAGES: i64 = 1024;
/// Above this many, neighbours are joined.
const MOST_STRETCHES: usize = 1024;

pub(super) struct Lane {
    /// The offset after the last message.
    pub next: i64,
    /// The highest so far.
    pub watermark: Tso,
    /// The highest Kafka timestamp so far, and the highest `commit_ts` among the messages since it was reached.
    pub time: (u64, Tso),
    /// How many entries wait, where watermarks do not merge them.
    pub waiting: u64,
    /// The broker has said that it has no more, and no message has come since.
    pub is_at_end: bool,
    /// Since when it is known to be so.
    pub idle_since: Option<Instant>,
    /// The broker has had a message of it, which may not have been fetched yet.
    pub is_written: bool,
    /// Those that have entries waiting for a watermark, and all later ones.
    stretches: VecDeque<Stretch>,
}

/// Messages that follow each other.
struct Stretch {
    offset: i64,
    /// As it was before the first.
    watermark: Tso,
    highest_rank: Tso,
}

impl Lane {
    pub(super) fn new(place: &Place) -> Self {
        let (next, watermark) = (place.offset, place.watermark);
        let (time, waiting, is_at_end, idle_since, is_written, stretches) = Default::default();
        Self { next, watermark, time, waiting, is_at_end, idle_since, is_written, stretches }
    }

    /// Notes an entry of the message at `offset`, before which `watermark` held.
    pub(super) fn hold(&mut self, offset: i64, watermark: Tso, rank: Tso) {
        match self.stretches.back_mut() {
            Some(last) if last.watermark == watermark && offset - last.offset < STRETCH_MESSAGES => {
                last.highest_rank = last.highest_rank.max(rank);
            }
            _ => self.stretches.push_back(Stretch { offset, watermark, highest_rank: rank }),
        }
        if self.stretches.len() > MOST_STRETCHES {
            let joined = self.stretches.make_contiguous().chunks(2).map(|pair| Stretch {
                highest_rank: pair[0].highest_rank.max(pair[pair.len() - 1].highest_rank),
                ..pair[0]
            });
            self.stretches = joined.collect();
        }
    }

    /// Moves the place past the messages that have nothing left to deliver.
    pub(super) fn settle(&mut self, place: &mut Place) {
        while self.stretches.pop_front_if(|first| first.highest_rank <= place.delivered).is_some() {}
        let first = self.stretches.front();
        let (offset, watermark) = first.map_or((self.next, self.watermark), |first| (first.offset, first.watermark));
        if self.waiting == 0 && offset > place.offset {
            *place = Place { offset, index: 0, watermark, ..*place };
        }
    }

    pub(super) fn is_unused(&self) -> bool {
        self.next == 0 && self.is_at_end && !self.is_written
    }

    pub(super) fn has_idled(&self, time: Duration, now: Instant) -> bool {
        self.idle_since.is_some_and(|since| now.duration_since(since) >= time)
    }
}
