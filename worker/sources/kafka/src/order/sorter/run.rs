//! Sorted records in a file without a name, which goes with the process.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::{Buf, BufMut};
use changefeed_model::meters::METERS;
use changefeed_model::{Fault, Reason, Result};

use super::{Key, Record};

const READ_BUFFER_BYTES: usize = 16 << 10;
const WRITE_BUFFER_BYTES: usize = 64 << 10;
/// The key, the record's length and its checksum, and a checksum of those.
const FRAME_BYTES: usize = 40;

/// One quota, for all runs of a source.
#[derive(Clone)]
pub(in crate::order) struct Disk(Arc<Account>);

struct Account {
    directory: PathBuf,
    quota_bytes: u64,
    used_bytes: AtomicU64,
}

impl Disk {
    pub(in crate::order) fn new(directory: PathBuf, quota_bytes: u64) -> Self {
        Self(Arc::new(Account { directory, quota_bytes, used_bytes: AtomicU64::new(0) }))
    }

    pub(in crate::order) fn used_bytes(&self) -> u64 {
        self.0.used_bytes.load(Relaxed)
    }

    pub(in crate::order) fn is_half_full(&self) -> bool {
        self.used_bytes() > self.0.quota_bytes / 2
    }

    fn unusable(&self, error: &io::Error) -> Fault {
        let (directory, used) = (self.0.directory.display(), self.used_bytes());
        let message =
            format!("rows that wait in the sorter cannot be kept in {directory}, after {used} bytes: {error}");
        Fault::new(Reason::ErrSpillFull, message).with_remedy(format!(
            "Make {directory} writable and give it room for the spill quota of {} bytes, or name another directory \
             in TMPDIR. Nothing is lost while the topic keeps its messages.",
            self.0.quota_bytes
        ))
    }
}

/// A part of the quota, until it is dropped.
struct Room {
    disk: Disk,
    bytes: u64,
}

impl Room {
    fn grow(&mut self, bytes: u64) -> Result<()> {
        let Account { quota_bytes, used_bytes, .. } = &*self.disk.0;
        self.bytes += bytes;
        if used_bytes.fetch_add(bytes, Relaxed) + bytes <= *quota_bytes {
            return Ok(());
        }
        let message = format!("rows that wait in the sorter need more than the spill-quota of {quota_bytes} bytes");
        Err(Fault::new(Reason::ErrSpillFull, message).with_remedy(
            "Raise source.spill-quota above what the topic's writer sends between two watermarks. If it sends none, \
             set source.watermarks to false. Nothing is lost while the topic keeps its messages.",
        ))
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        self.disk.0.used_bytes.fetch_sub(self.bytes, Relaxed);
    }
}

pub(super) struct RunWriter {
    file: BufWriter<File>,
    room: Room,
}

impl RunWriter {
    pub(super) fn new(disk: &Disk) -> Result<Self> {
        let file = tempfile::tempfile_in(&disk.0.directory).map_err(|error| disk.unusable(&error))?;
        let room = Room { disk: disk.clone(), bytes: 0 };
        Ok(Self { file: BufWriter::with_capacity(WRITE_BUFFER_BYTES, file), room })
    }

    pub(super) fn append(&mut self, (key, record): &Record) -> Result<()> {
        self.room.grow((FRAME_BYTES + record.len()) as u64)?;
        let mut frame = [0; FRAME_BYTES];
        let (facts, checksum) = frame.split_at_mut(FRAME_BYTES - 4);
        let mut rest = &mut *facts;
        key.iter().for_each(|part| rest.put_u64_le(*part));
        rest.put_u64_le(record.len() as u64);
        rest.put_u32_le(crc32fast::hash(record));
        checksum.copy_from_slice(&crc32fast::hash(facts).to_le_bytes());
        let written = self.file.write_all(&frame).and_then(|()| self.file.write_all(record));
        written.map_err(|error| self.room.disk.unusable(&error))
    }

    /// `None` if it has no record.
    pub(super) fn finish(self) -> Result<Option<Run>> {
        let Self { file, room } = self;
        METERS.sorter.written_bytes.add(room.bytes);
        let rewound = file.into_inner().map_err(io::Error::from).and_then(|mut file| file.rewind().map(|()| file));
        let file = BufReader::with_capacity(READ_BUFFER_BYTES, rewound.map_err(|error| room.disk.unusable(&error))?);
        let mut run = Run { file, bytes_left: room.bytes, head: Key::default(), length: 0, checksum: 0, room };
        run.read_frame()?;
        Ok((run.bytes_left > 0).then_some(run))
    }
}

/// Only the next record's frame is in memory, since a record may be large.
pub(super) struct Run {
    file: BufReader<File>,
    bytes_left: u64,
    head: Key,
    length: u64,
    checksum: u32,
    room: Room,
}

impl Run {
    pub(super) fn head(&self) -> Key {
        self.head
    }

    pub(super) fn bytes_left(&self) -> u64 {
        self.bytes_left
    }

    /// Some bytes must be left.
    pub(super) fn pop(&mut self) -> Result<Record> {
        let (key, mut record) = (self.head, vec![0; self.length as usize]);
        self.read(&mut record)?;
        if crc32fast::hash(&record) != self.checksum {
            return Err(damaged());
        }
        self.bytes_left = self.bytes_left.checked_sub(FRAME_BYTES as u64 + self.length).ok_or_else(damaged)?;
        self.read_frame()?;
        Ok((key, record))
    }

    fn read_frame(&mut self) -> Result<()> {
        if self.bytes_left == 0 {
            return Ok(());
        }
        let mut frame = [0; FRAME_BYTES];
        self.read(&mut frame)?;
        let mut rest = &frame[..];
        self.head = [(); 3].map(|()| rest.get_u64_le());
        (self.length, self.checksum) = (rest.get_u64_le(), rest.get_u32_le());
        if rest.get_u32_le() == crc32fast::hash(&frame[..FRAME_BYTES - 4]) { Ok(()) } else { Err(damaged()) }
    }

    fn read(&mut self, bytes: &mut [u8]) -> Result<()> {
        self.file.read_exact(bytes).map_err(|error| self.room.disk.unusable(&error))
    }
}

pub(in crate::order) fn damaged() -> Fault {
    Fault::new(Reason::ErrSpillFull, "rows that waited on disk came back damaged")
        .with_remedy("Check the disk under the worker's temporary directory. The rows are read from the topic again.")
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::FileExt;

    use super::*;

    #[test]
    fn a_changed_byte_of_a_key_or_a_record_is_noticed() {
        for at in [3, FRAME_BYTES as u64 + 1] {
            let mut writer = RunWriter::new(&Disk::new(std::env::temp_dir(), 1 << 20)).unwrap();
            writer.append(&([1, 2, 3], b"row".to_vec())).unwrap();
            writer.file.flush().unwrap();
            writer.file.get_ref().write_all_at(&[0xff], at).unwrap();
            assert_eq!(writer.finish().and_then(|run| run.unwrap().pop()).unwrap_err(), damaged());
        }
    }
}
