//! The contract of a message format. Codecs do no I/O.

use crate::{Ddl, Result, Row, Transaction, Tso};

/// Turns changes into messages. Each call appends to `out` all the messages of one change, which a
/// sink acknowledges together, or none if the format leaves that change out. After an error, what was
/// appended must be discarded.
pub trait Encoder: Send {
    /// `now_millis` is the encoding time, for formats that carry one.
    fn row(&mut self, transaction: &Transaction, row: Row<'_>, now_millis: u64, out: &mut Messages) -> Result<()>;

    fn ddl(&mut self, transaction: &Transaction, ddl: &Ddl, now_millis: u64, out: &mut Messages) -> Result<()>;

    /// Says that every transaction up to `watermark` has been sent.
    fn watermark(&mut self, watermark: Tso, now_millis: u64, out: &mut Messages);

    /// What this format loses of the tables and values encoded so far. Few, and in a stable order.
    fn warnings(&self) -> Vec<String>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Message<'a> {
    pub key: &'a [u8],
    pub value: &'a [u8],
}

/// A buffer of encoded messages, meant to be cleared and used again.
#[derive(Debug, Default)]
pub struct Messages {
    bytes: Vec<u8>,
    /// Where each message's key starts, its value starts, and it ends.
    bounds: Vec<[usize; 3]>,
}

impl Messages {
    /// Above this, `clear` gives memory back, so that one huge row does not stay for good.
    const RETAINED_BYTES: usize = 4 << 20;

    /// Adds a message. Each function appends its part to the buffer that it is given.
    #[inline]
    pub fn push<E>(
        &mut self,
        key: impl FnOnce(&mut Vec<u8>) -> Result<(), E>,
        value: impl FnOnce(&mut Vec<u8>) -> Result<(), E>,
    ) -> Result<(), E> {
        let key_start = self.bytes.len();
        key(&mut self.bytes)?;
        let value_start = self.bytes.len();
        value(&mut self.bytes)?;
        self.bounds.push([key_start, value_start, self.bytes.len()]);
        Ok(())
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Message<'_>> + Clone {
        self.bounds
            .iter()
            .map(|&[key, value, end]| Message { key: &self.bytes[key..value], value: &self.bytes[value..end] })
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.bytes.shrink_to(Self::RETAINED_BYTES);
        self.bounds.clear();
    }
}
