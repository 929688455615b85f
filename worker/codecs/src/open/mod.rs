//! The protocol `open-protocol`: events in JSON, framed so that a message can hold several.
//!
//! Each row is written as a whole message, and the sink joins them, since only it knows partitions and limits.

mod column;
mod decoder;
mod encoder;
mod framing;
pub mod quoting;
mod table;
mod typed;

pub use decoder::OpenReader;
pub use encoder::Open;
pub use typed::TypedOpen;

/// The `t` of an event's key.
const ROW: u8 = 1;
const DDL: u8 = 2;
const WATERMARK: u8 = 3;
