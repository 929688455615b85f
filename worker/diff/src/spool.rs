//! A temporary file for what must not be held in memory.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU64, Ordering};

use changefeed_model::{Fault, Reason, Result};

pub struct Spool {
    file: File,
    length: AtomicU64,
}

impl Spool {
    pub fn new() -> Result<Self> {
        Ok(Self { file: tempfile::tempfile().map_err(failed)?, length: AtomicU64::new(0) })
    }

    /// Returns the record's place. The first one's is 0.
    pub fn push(&self, record: &[u8]) -> Result<u64> {
        let length = record.len() as u64;
        let place = self.length.fetch_add(8 + length, Ordering::Relaxed);
        self.file.write_all_at(&length.to_le_bytes(), place).map_err(failed)?;
        self.file.write_all_at(record, place + 8).map_err(failed)?;
        Ok(place)
    }

    pub fn read(&self, place: u64) -> Result<Vec<u8>> {
        let mut length = [0; 8];
        self.file.read_exact_at(&mut length, place).map_err(failed)?;
        let mut record = vec![0; u64::from_le_bytes(length) as usize];
        self.file.read_exact_at(&mut record, place + 8).map_err(failed)?;
        Ok(record)
    }

    pub fn for_each(&self, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let mut place = 0;
        while place < self.length.load(Ordering::Relaxed) {
            let record = self.read(place)?;
            take(&record)?;
            place += 8 + record.len() as u64;
        }
        Ok(())
    }
}

fn failed(error: std::io::Error) -> Fault {
    let folder = std::env::temp_dir();
    Fault::new(Reason::ErrInternal, format!("the fix SQL cannot be kept in {}: {error}", folder.display()))
        .with_remedy("Make room there, or name another folder in TMPDIR.")
}
