//! Finds the records in bytes that come in any pieces.

use crate::format::scan::clean_run;

/// A record ends at a line feed outside quotes. It holds what it was given until that is taken, and looks at each byte once.
pub struct Lines {
    quote: Option<u8>,
    buffer: Vec<u8>,
    /// Of the next record.
    start: usize,
    scanned: usize,
    is_quoted: bool,
}

impl Lines {
    pub fn new(quote: Option<u8>) -> Self {
        Self { quote, buffer: Vec::new(), start: 0, scanned: 0, is_quoted: false }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.drain(..self.start);
        self.scanned -= std::mem::take(&mut self.start);
        self.buffer.extend_from_slice(bytes);
    }

    /// Without its terminator, of either kind.
    pub fn take(&mut self) -> Option<&[u8]> {
        let quote = self.quote.unwrap_or(b'\n');
        loop {
            let at = self.scanned + clean_run(&self.buffer[self.scanned..], |byte| (byte == b'\n') | (byte == quote));
            self.scanned = self.buffer.len().min(at + 1);
            match *self.buffer.get(at)? {
                b'\n' if self.is_quoted => {}
                b'\n' => {
                    let record = &self.buffer[std::mem::replace(&mut self.start, self.scanned)..at];
                    return Some(record.strip_suffix(b"\r").unwrap_or(record));
                }
                // A doubled quote closes and opens again.
                _ => self.is_quoted = !self.is_quoted,
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.start == self.buffer.len()
    }
}
