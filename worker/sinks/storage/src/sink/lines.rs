//! The content of one data file: first what is on disk, then chunks of memory. It grows without moving what it holds.

use std::io;

use bytes::Bytes;
use changefeed_store::Payload;

use super::spool::{Extent, Spool};

/// Small, since each table with a line in memory has one that is partly empty.
const CHUNK_BYTES: usize = 16 << 10;

#[derive(Default)]
pub(super) struct Lines {
    spooled: Vec<Extent>,
    full: Vec<Bytes>,
    last: Vec<u8>,
    len: u64,
}

impl Lines {
    pub(super) fn len(&self) -> u64 {
        self.len
    }

    /// What it has allocated.
    pub(super) fn memory(&self) -> u64 {
        (self.full.len() * CHUNK_BYTES + self.last.capacity()) as u64
    }

    pub(super) fn spooled_bytes(&self) -> u64 {
        self.spooled.iter().map(Extent::len).sum()
    }

    #[inline]
    pub(super) fn append(&mut self, bytes: &[u8]) {
        self.len += bytes.len() as u64;
        if bytes.len() <= self.last.capacity() - self.last.len() {
            self.last.extend_from_slice(bytes);
        } else {
            self.append_across_chunks(bytes);
        }
    }

    fn append_across_chunks(&mut self, bytes: &[u8]) {
        let (fitting, rest) = bytes.split_at(self.last.capacity() - self.last.len());
        self.last.extend_from_slice(fitting);
        for piece in rest.chunks(CHUNK_BYTES) {
            let filled = std::mem::replace(&mut self.last, Vec::with_capacity(CHUNK_BYTES));
            if !filled.is_empty() {
                self.full.push(filled.into());
            }
            self.last.extend_from_slice(piece);
        }
    }

    /// Moves what is in memory to disk, with `more` behind it. After an error nothing has changed.
    pub(super) fn spill(&mut self, spool: &mut Spool, more: &[u8]) -> io::Result<()> {
        let extent = spool.write(self.full.iter().map(|chunk| &chunk[..]).chain([&self.last[..], more]))?;
        if !self.spooled.last_mut().is_some_and(|previous| previous.absorb(&extent)) {
            self.spooled.push(extent);
        }
        (self.full, self.last) = Default::default();
        self.len += more.len() as u64;
        Ok(())
    }

    /// `self` must outlive it, or the spool gives out room that is still in use.
    pub(super) fn payload(&mut self) -> Payload {
        if self.last.capacity() > 0 {
            self.full.push(std::mem::take(&mut self.last).into());
        }
        let mut payload = Payload::default();
        self.spooled.iter().for_each(|extent| extent.add_to(&mut payload));
        self.full.iter().for_each(|chunk| payload.push(chunk.clone()));
        payload
    }
}
