//! A queue of bytes over the store's blocks. It has no buffer of its own, so any number may exist.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use changefeed_model::Result;

use super::store::{BLOCK_BYTES, Block, Store, damaged};

const BLOCK: u64 = BLOCK_BYTES as u64;

/// Positions count every byte since the tape was made.
pub(super) struct Tape {
    store: Arc<Mutex<Store>>,
    /// From the one that holds `start` to the one that holds the last byte.
    blocks: VecDeque<Block>,
    start: u64,
    end: u64,
}

impl Tape {
    pub(super) fn new(store: Arc<Mutex<Store>>) -> Self {
        Self { store, blocks: VecDeque::new(), start: 0, end: 0 }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.start == self.end
    }

    pub(super) fn end(&self) -> u64 {
        self.end
    }

    /// Appends all of `bytes`, or none.
    pub(super) fn append(&mut self, bytes: &[u8]) -> Result<()> {
        let end = self.end;
        self.write(bytes).inspect_err(|_| self.cut(end))
    }

    fn write(&mut self, mut bytes: &[u8]) -> Result<()> {
        let mut store = lock(&self.store);
        while !bytes.is_empty() {
            let (index, at) = ((self.end / BLOCK - self.start / BLOCK) as usize, (self.end % BLOCK) as usize);
            if index == self.blocks.len() {
                self.blocks.push_back(store.allocate()?);
            }
            let (part, rest) = bytes.split_at(bytes.len().min(BLOCK_BYTES - at));
            store.write(&mut self.blocks[index], at, part)?;
            self.end += part.len() as u64;
            bytes = rest;
        }
        Ok(())
    }

    pub(super) fn take(&mut self, length: usize) -> Result<Vec<u8>> {
        if length as u64 > self.end - self.start {
            return Err(damaged());
        }
        let mut store = lock(&self.store);
        let (mut bytes, mut done) = (vec![0; length], 0);
        while done < length {
            let at = (self.start % BLOCK) as usize;
            let part = (length - done).min(BLOCK_BYTES - at);
            store.read(&self.blocks[0], at, &mut bytes[done..][..part])?;
            done += part;
            self.start += part as u64;
            if at + part == BLOCK_BYTES || self.start == self.end {
                store.release(self.blocks.pop_front().into_iter());
            }
        }
        Ok(bytes)
    }

    /// Drops the bytes from `position` on.
    pub(super) fn cut(&mut self, position: u64) {
        self.end = position.clamp(self.start, self.end);
        let kept = if self.is_empty() { 0 } else { self.end.div_ceil(BLOCK) - self.start / BLOCK };
        lock(&self.store).release(self.blocks.drain(kept as usize..));
    }
}

impl Drop for Tape {
    fn drop(&mut self) {
        self.cut(0);
    }
}

fn lock(store: &Mutex<Store>) -> MutexGuard<'_, Store> {
    store.lock().unwrap_or_else(PoisonError::into_inner)
}
