//! Writes changes as files, in TiCDC's layout.

mod checkpoint;
mod destination;
pub mod layout;
pub mod reader;
mod sink;

pub use destination::destination;
