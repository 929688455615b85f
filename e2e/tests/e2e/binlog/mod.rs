//! A real server judges the binlog decoder: what is decoded from its log must be what SELECT returns.

mod charsets;
mod definitions;
mod events;
mod json;
mod oracle;
mod random;
mod server;
mod stream;
mod values;
