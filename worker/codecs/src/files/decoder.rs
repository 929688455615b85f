//! Reads a data file while it arrives.

use changefeed_crds::settings::{CodecSettings, Protocol};

use super::StoredSchema;
use super::lines::Lines;
use crate::canal::CanalReader;
use crate::csv::CsvReader;
use crate::decode::{Reader as _, Result};
use crate::{DecodeError, Decoded};

/// For one file. It keeps no more than the last piece and the record that reaches into it.
pub struct FileDecoder {
    lines: Lines,
    records: Records,
    /// The rest of the last record's events.
    waiting: std::vec::IntoIter<Decoded>,
    count: u64,
}

enum Records {
    Csv(Box<CsvReader>),
    Canal(CanalReader),
}

impl FileDecoder {
    /// A CSV file does not say with which options it was written, so `protocol` must have those.
    pub fn new(protocol: &Protocol, codec: &CodecSettings, schema: &StoredSchema) -> Result<Self> {
        let (records, quote) = match protocol {
            Protocol::Csv(settings) => {
                (Records::Csv(CsvReader::new(settings, schema.columns())?.into()), settings.quote)
            }
            Protocol::CanalJson(_) => (Records::Canal(CanalReader::new(codec)), None),
            _ => return Err(DecodeError::malformed("only csv and canal-json are written to files")),
        };
        Ok(Self { lines: Lines::new(quote), records, waiting: Default::default(), count: 0 })
    }

    /// The file's next bytes. They may end anywhere.
    pub fn push(&mut self, bytes: &[u8]) {
        self.lines.push(bytes);
    }

    /// `None` once all whole records that were pushed are read.
    pub fn next_event(&mut self) -> Result<Option<Decoded>> {
        loop {
            if let Some(event) = self.waiting.next() {
                return Ok(Some(event));
            }
            let Some(record) = self.lines.take() else { return Ok(None) };
            self.count += 1;
            let events = match &mut self.records {
                Records::Csv(reader) => reader.read(record).map(Vec::from_iter),
                Records::Canal(reader) => reader.read(None, Some(record)),
            };
            self.waiting = events.map_err(|error| self.locate(error))?.into_iter();
        }
    }

    /// Fails if the file ends inside a record or an update. Call it once `next_event` has given `None`.
    pub fn finish(self) -> Result<()> {
        match &self.records {
            _ if !self.lines.is_empty() => {
                Err(DecodeError::malformed(format!("the file ends inside record {}", self.count + 1)))
            }
            Records::Csv(reader) => reader.finish().map_err(|error| self.locate(error)),
            Records::Canal(_) => Ok(()),
        }
    }

    fn locate(&self, error: DecodeError) -> DecodeError {
        match error {
            DecodeError::Malformed(why) => DecodeError::Malformed(format!("in record {}, {why}", self.count)),
            other => other,
        }
    }
}
