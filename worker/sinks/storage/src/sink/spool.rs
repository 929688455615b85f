//! Room on disk for the lines of all tables: a few files without names, each written from start to end.
//!
//! A file's room comes back once all that lies in it is stored. Nothing here needs to outlive the process, since no
//! checkpoint covers it.

use std::fs::File;
use std::io::{self, ErrorKind, IoSlice, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use changefeed_store::Payload;

/// About this many files make up the quota.
const SEGMENTS: u64 = 32;

pub(super) struct Spool {
    directory: PathBuf,
    quota: u64,
    used: Arc<AtomicU64>,
    current: Weak<Segment>,
}

struct Segment {
    file: Arc<File>,
    len: AtomicU64,
    used_by_all: Arc<AtomicU64>,
}

pub(super) struct Extent {
    segment: Arc<Segment>,
    offset: u64,
    len: u64,
}

impl Spool {
    pub(super) fn new(directory: PathBuf, quota: u64) -> Self {
        Self { directory, quota, used: Arc::default(), current: Weak::new() }
    }

    pub(super) fn directory(&self) -> &Path {
        &self.directory
    }

    pub(super) fn used(&self) -> u64 {
        self.used.load(Relaxed)
    }

    pub(super) fn has_room_for(&self, bytes: u64) -> bool {
        self.used() + bytes <= self.quota
    }

    /// What comes next will not keep what came so far on disk.
    pub(super) fn begin_segment(&mut self) {
        self.current = Weak::new();
    }

    /// Ask `has_room_for` first.
    pub(super) fn write<'a>(&mut self, pieces: impl Iterator<Item = &'a [u8]>) -> io::Result<Extent> {
        // Taken, so that nothing is appended to a write that failed halfway.
        let segment = match std::mem::take(&mut self.current).upgrade() {
            Some(segment) if segment.len.load(Relaxed) < self.quota / SEGMENTS => segment,
            _ => {
                let file = Arc::new(tempfile::tempfile_in(&self.directory)?);
                Arc::new(Segment { file, len: AtomicU64::new(0), used_by_all: self.used.clone() })
            }
        };
        let mut slices: Vec<_> = pieces.filter(|piece| !piece.is_empty()).map(IoSlice::new).collect();
        let len = slices.iter().map(|slice| slice.len() as u64).sum();
        let offset = segment.len.fetch_add(len, Relaxed);
        self.used.fetch_add(len, Relaxed);

        let mut rest = &mut slices[..];
        while !rest.is_empty() {
            match (&*segment.file).write_vectored(rest) {
                Ok(0) => return Err(ErrorKind::WriteZero.into()),
                Ok(written) => IoSlice::advance_slices(&mut rest, written),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        self.current = Arc::downgrade(&segment);
        Ok(Extent { segment, offset, len })
    }
}

impl Drop for Segment {
    fn drop(&mut self) {
        self.used_by_all.fetch_sub(*self.len.get_mut(), Relaxed);
    }
}

impl Extent {
    pub(super) fn len(&self) -> u64 {
        self.len
    }

    /// Grows by `next` if that lies right behind it.
    pub(super) fn absorb(&mut self, next: &Self) -> bool {
        let is_adjacent = Arc::ptr_eq(&self.segment, &next.segment) && self.offset + self.len == next.offset;
        if is_adjacent {
            self.len += next.len;
        }
        is_adjacent
    }

    /// The store reads by offset, which leaves the file's own position to `write`.
    pub(super) fn add_to(&self, payload: &mut Payload) {
        payload.push_file(self.segment.file.clone(), self.offset, self.len);
    }
}
