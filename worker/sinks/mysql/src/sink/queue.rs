//! The changes that wait for a lane, and the keys of those under way. Nothing here does I/O.
//!
//! Why order is kept: a batch takes a change only if no batch under way and no earlier change that still waits has
//! one of its keys. So two changes with a common key are in one batch, in order, or the first is done before the second
//! begins.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use changefeed_model::meters::METERS;

use crate::rows::Claim;

pub trait Queued {
    fn claim(&self) -> &Claim;
    fn weight(&self) -> usize;
}

#[derive(Clone, Copy)]
pub struct Size {
    pub changes: usize,
    /// A single change may weigh more.
    pub bytes: usize,
}

impl Size {
    fn reaches(self, limit: Self) -> bool {
        self.changes >= limit.changes || self.bytes >= limit.bytes
    }

    pub fn scaled(self, times: usize, divided_by: usize) -> Self {
        Self { changes: self.changes * times / divided_by, bytes: self.bytes * times / divided_by }
    }
}

pub struct Queue<T> {
    waiting: VecDeque<Entry<T>>,
    waiting_bytes: usize,
    held: Held,
    /// The number of the first change of each batch under way.
    under_way: BTreeSet<u64>,
    bytes_under_way: usize,
}

struct Entry<T> {
    number: u64,
    change: T,
    has_waited: bool,
}

pub struct Batch<T> {
    first: u64,
    bytes: usize,
    pub changes: Vec<T>,
}

impl<T: Queued> Queue<T> {
    pub fn new() -> Self {
        let (waiting, waiting_bytes, held, under_way, bytes_under_way) = Default::default();
        Self { waiting, waiting_bytes, held, under_way, bytes_under_way }
    }

    /// Numbers rise.
    pub fn push(&mut self, number: u64, change: T) {
        self.waiting_bytes += change.weight();
        self.waiting.push_back(Entry { number, change, has_waited: false });
    }

    pub fn holds(&self, size: Size) -> bool {
        Size { changes: self.waiting.len(), bytes: self.waiting_bytes }.reaches(size)
    }

    pub fn batches_under_way(&self) -> usize {
        self.under_way.len()
    }

    pub fn bytes(&self) -> usize {
        self.waiting_bytes + self.bytes_under_way
    }

    /// The lowest number that is not done.
    pub fn first_unfinished(&self) -> Option<u64> {
        self.waiting.front().map(|entry| entry.number).into_iter().chain(self.under_way.first().copied()).min()
    }

    /// The earliest changes that may be applied now, unless they are none or fall short of `least`.
    pub fn take(&mut self, least: Size, most: Size) -> Option<Batch<T>> {
        let (mut passed, mut is_chosen) = (Held::default(), Vec::new());
        let (mut size, mut conflicts) = (Size { changes: 0, bytes: 0 }, 0);
        for entry in &mut self.waiting {
            if size.reaches(most) {
                break;
            }
            let claim = entry.change.claim();
            let must_wait = self.held.meets(claim) || passed.meets(claim);
            if must_wait {
                passed.add(claim);
                conflicts += u64::from(!std::mem::replace(&mut entry.has_waited, true));
            } else {
                size = Size { changes: size.changes + 1, bytes: size.bytes + entry.change.weight() };
            }
            is_chosen.push(!must_wait);
        }
        METERS.target.conflicts.add(conflicts);
        if size.changes == 0 || !size.reaches(least) {
            return None;
        }

        let (mut changes, mut left, mut first) = (Vec::with_capacity(size.changes), Vec::new(), u64::MAX);
        for (entry, is_chosen) in self.waiting.drain(..is_chosen.len()).zip(is_chosen) {
            if is_chosen {
                self.held.add(entry.change.claim());
                first = first.min(entry.number);
                changes.push(entry.change);
            } else {
                left.push(entry);
            }
        }
        left.into_iter().rev().for_each(|entry| self.waiting.push_front(entry));
        self.waiting_bytes -= size.bytes;
        self.bytes_under_way += size.bytes;
        self.under_way.insert(first);
        Some(Batch { first, bytes: size.bytes, changes })
    }

    /// A batch that fails is never finished, so nothing that depends on it begins.
    pub fn finish(&mut self, batch: &Batch<T>) {
        batch.changes.iter().for_each(|change| self.held.remove(change.claim()));
        self.under_way.remove(&batch.first);
        self.bytes_under_way -= batch.bytes;
    }
}

#[derive(Default)]
struct Held {
    keys: HashSet<u64>,
    /// How many claims each table has, and how many of them are for all of it.
    tables: HashMap<u64, (usize, usize)>,
}

impl Held {
    fn meets(&self, claim: &Claim) -> bool {
        let Some(&(_, whole)) = self.tables.get(&claim.table) else { return false };
        whole > 0 || claim.keys.as_ref().is_none_or(|keys| keys.iter().any(|key| self.keys.contains(key)))
    }

    fn add(&mut self, claim: &Claim) {
        let (all, whole) = self.tables.entry(claim.table).or_default();
        *all += 1;
        *whole += usize::from(claim.keys.is_none());
        self.keys.extend(claim.keys.iter().flatten());
    }

    /// Only together with all other claims of its batch, which alone can have the same keys.
    fn remove(&mut self, claim: &Claim) {
        claim.keys.iter().flatten().for_each(|key| _ = self.keys.remove(key));
        let Some((all, whole)) = self.tables.get_mut(&claim.table) else { return };
        *all -= 1;
        *whole -= usize::from(claim.keys.is_none());
        if *all == 0 {
            self.tables.remove(&claim.table);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ANY: Size = Size { changes: 0, bytes: 0 };

    impl Queued for (u64, Claim) {
        fn claim(&self) -> &Claim {
            &self.1
        }

        fn weight(&self) -> usize {
            1
        }
    }

    fn conflict(a: &Claim, b: &Claim) -> bool {
        let share_a_key = |(a, b): (&Vec<u64>, &Vec<u64>)| a.iter().any(|key| b.contains(key));
        a.table == b.table && a.keys.as_ref().zip(b.keys.as_ref()).is_none_or(share_a_key)
    }

    #[test]
    fn changes_with_a_common_key_keep_their_order_whichever_batch_ends_first() {
        let mut state = 1_u64;
        let mut random = move |below: u64| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (state >> 33) % below
        };
        let mut most_at_once = 0;
        for _ in 0..50 {
            let mut claim = |_| {
                let table = random(3);
                let keys = (random(20) > 0).then(|| (0..=random(2)).map(|_| table * 100 + random(30)).collect());
                Claim { table, keys }
            };
            let claims: Vec<_> = (0..200).map(&mut claim).collect();
            let (mut queue, mut under_way, mut done) = (Queue::new(), Vec::new(), vec![false; claims.len()]);
            for (number, Claim { table, keys }) in (0..).zip(&claims) {
                queue.push(number, (number, Claim { table: *table, keys: keys.clone() }));
            }
            while queue.first_unfinished().is_some() {
                under_way.extend(std::iter::from_fn(|| queue.take(ANY, Size { changes: 5, bytes: 99 })));
                most_at_once = most_at_once.max(under_way.len());
                let batch = under_way.swap_remove(random(under_way.len() as u64) as usize);
                for (number, claim) in &batch.changes {
                    let overtaken = (0..*number as usize).find(|&at| !done[at] && conflict(&claims[at], claim));
                    assert_eq!(overtaken, None, "by {number}");
                    done[*number as usize] = true;
                }
                queue.finish(&batch);
                assert_eq!(queue.first_unfinished(), done.iter().position(|done| !done).map(|at| at as u64));
            }
            assert_eq!((queue.bytes(), queue.held.keys.len(), queue.held.tables.len()), (0, 0, 0));
        }
        assert!(most_at_once > 3, "{most_at_once}");
    }

    #[test]
    fn a_hot_key_waits_alone_and_is_then_taken_in_one_batch() {
        let mut queue = Queue::new();
        for (number, key) in (0..).zip([7, 1, 7, 2, 7, 3]) {
            queue.push(number, (number, Claim { table: 0, keys: Some(vec![key]) }));
        }
        let numbers = |batch: &Batch<(u64, Claim)>| Vec::from_iter(batch.changes.iter().map(|change| change.0));
        let two = Size { changes: 2, bytes: 99 };
        let first = queue.take(ANY, two).unwrap();
        assert!(queue.take(two.scaled(2, 1), two.scaled(4, 1)).is_none(), "too few are free");
        assert_eq!(numbers(&queue.take(ANY, two).unwrap()), [3, 5]);
        queue.finish(&first);
        assert_eq!(numbers(&queue.take(ANY, two).unwrap()), [2, 4]);
    }
}
