//! A real server judges the binlog decoder: what is decoded from its log must be what SELECT returns.

mod charsets;
mod definitions;
mod events;
pub mod json;
pub mod kinds;
pub mod oracle;
mod paging;
pub mod random;
mod server;
mod stream;
mod values;
