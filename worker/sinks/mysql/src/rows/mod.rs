//! From changed rows to the statements that apply them. Nothing here does I/O.
//!
//! Why a repeat is harmless: a change says only that its old key is gone, and what its new key holds. It never depends
//! on what the target held before, so applying a stretch of the log again ends in the same rows. A table without a key
//! is the exception, which is why it needs exactly-once.
//!
//! Why no other row is destroyed: only `Style::Replace` lets the server remove a row that is in the way, and a table
//! has that style only if the source could not hold both rows either. Such a row is from later in the log, so its own
//! change comes again and brings it back. Every other style names rows by the bytes of their keys, and meets a
//! duplicate as an error.

mod change;
mod collapse;
mod conflict;
mod encoder;
mod matching;
mod plan;
mod statements;
#[cfg(test)]
mod tests;

pub use change::RowChange;
pub use collapse::collapse;
pub use conflict::{Claim, digest};
pub use encoder::encoder;
pub use plan::{Facts, Plan};
pub use statements::{Expect, Statement, Writer};
