//! The `Changefeed` resource, and the report through which a worker tells the operator how it fares.
//! Nothing here does I/O.

pub mod filter;
pub mod reason;
pub mod report;
pub mod settings;
