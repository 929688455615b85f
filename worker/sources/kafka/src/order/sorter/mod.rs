//! A priority queue of records that holds a fixed amount in memory, and the rest in sorted runs on disk.

mod run;

use std::collections::BTreeMap;

use changefeed_model::Result;
use changefeed_model::tripwire::{self, Step};

pub(super) use self::run::{Disk, damaged};
use self::run::{Run, RunWriter};

pub(super) type Key = [u64; 3];
pub(super) type Record = (Key, Vec<u8>);

/// What a record takes besides its bytes: its part of a tree node, which is often half empty.
const OVERHEAD_BYTES: usize = 112;
/// Each has a file and a buffer. Above this many, the smaller half are merged into one.
const MOST_RUNS: usize = 32;

pub(super) struct Sorter {
    memory: BTreeMap<Key, Vec<u8>>,
    memory_bytes: usize,
    most_memory_bytes: usize,
    runs: Vec<Run>,
    disk: Disk,
}

impl Sorter {
    pub(super) fn new(most_memory_bytes: usize, disk: Disk) -> Self {
        Self { memory: BTreeMap::new(), memory_bytes: 0, most_memory_bytes, runs: Vec::new(), disk }
    }

    /// Of records with one key, any number but none may come out. After an error the sorter must be dropped.
    pub(super) fn push(&mut self, key: Key, record: Vec<u8>) -> Result<()> {
        self.memory_bytes += weight(&record);
        self.memory_bytes -= self.memory.insert(key, record).as_ref().map_or(0, weight);
        if self.memory_bytes > self.most_memory_bytes { self.spill() } else { Ok(()) }
    }

    pub(super) fn lowest(&self) -> Option<Key> {
        self.memory.keys().next().copied().into_iter().chain(self.runs.iter().map(Run::head)).min()
    }

    pub(super) fn pop(&mut self) -> Result<Option<Record>> {
        let on_disk = self.runs.iter().map(Run::head).min();
        let Some(first) = self.memory.first_entry().filter(|first| on_disk.is_none_or(|key| *first.key() < key)) else {
            return pop_lowest(&mut self.runs);
        };
        self.memory_bytes -= weight(first.get());
        Ok(Some(first.remove_entry()))
    }

    pub(super) fn clear(&mut self) {
        self.memory.clear();
        self.runs.clear();
        self.memory_bytes = 0;
    }

    pub(super) fn memory_bytes(&self) -> usize {
        self.memory_bytes
    }

    pub(super) fn runs(&self) -> usize {
        self.runs.len()
    }

    fn spill(&mut self) -> Result<()> {
        let mut writer = RunWriter::new(&self.disk)?;
        self.memory_bytes = 0;
        std::mem::take(&mut self.memory).into_iter().try_for_each(|record| writer.append(&record))?;
        self.runs.extend(writer.finish()?);
        tripwire::pass(Step::SorterSpilled);
        if self.runs.len() > MOST_RUNS { self.merge_smaller_runs() } else { Ok(()) }
    }

    fn merge_smaller_runs(&mut self) -> Result<()> {
        self.runs.sort_by_key(|run| std::cmp::Reverse(run.bytes_left()));
        let (mut smaller, mut writer) = (self.runs.split_off(MOST_RUNS / 2), RunWriter::new(&self.disk)?);
        while let Some(record) = pop_lowest(&mut smaller)? {
            writer.append(&record)?;
        }
        self.runs.extend(writer.finish()?);
        Ok(())
    }
}

#[allow(clippy::ptr_arg, reason = "the capacity counts")]
fn weight(record: &Vec<u8>) -> usize {
    record.capacity() + OVERHEAD_BYTES
}

fn pop_lowest(runs: &mut Vec<Run>) -> Result<Option<Record>> {
    let Some(at) = (0..runs.len()).min_by_key(|at| runs[*at].head()) else { return Ok(None) };
    let record = runs[at].pop()?;
    if runs[at].bytes_left() == 0 {
        runs.swap_remove(at);
    }
    Ok(Some(record))
}

#[cfg(test)]
mod tests {
    use changefeed_model::Reason;

    use super::*;

    fn scattered(n: u64) -> Record {
        let key = n.wrapping_mul(0x9E37_79B9_7F4A_7C15);
        ([key, n, 0], key.to_le_bytes().repeat(n as usize % 9))
    }

    #[test]
    fn a_backlog_of_many_times_the_memory_leaves_in_order_and_frees_the_disk() {
        let disk = Disk::new(std::env::temp_dir(), 1 << 30);
        let (mut sorter, mut model) = (Sorter::new(8 << 10, disk.clone()), BTreeMap::new());
        for n in 0..20_000 {
            let (key, record) = scattered(n);
            model.insert(key, record.clone());
            sorter.push(key, record).unwrap();
            if n % 5 == 0 {
                assert_eq!(sorter.pop().unwrap(), model.pop_first());
            }
            assert!(sorter.memory_bytes() <= 8 << 10 && sorter.runs() <= MOST_RUNS);
        }
        assert!(disk.used_bytes() > 100 * (8 << 10));
        while let Some(expected) = model.pop_first() {
            assert_eq!(sorter.lowest(), Some(expected.0));
            assert_eq!(sorter.pop().unwrap(), Some(expected));
        }
        assert_eq!((sorter.pop().unwrap(), sorter.memory_bytes(), disk.used_bytes()), (None, 0, 0));
    }

    #[test]
    fn a_full_quota_and_a_missing_directory_are_errors_that_name_them() {
        for (directory, named) in [(std::env::temp_dir(), "spill-quota"), ("/nowhere/at/all".into(), "/nowhere/at/all")]
        {
            let mut sorter = Sorter::new(1 << 10, Disk::new(directory, 16 << 10));
            let fault = (0..1000).map(scattered).try_for_each(|(key, record)| sorter.push(key, record)).unwrap_err();
            assert_eq!(fault.reason, Reason::ErrSpillFull);
            assert!(fault.message.contains(named), "{fault}");
        }
    }
}
