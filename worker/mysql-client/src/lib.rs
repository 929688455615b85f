//! The connection to MySQL, MariaDB and TiDB that the source, the sink and the comparison share, with the one place
//! where names and values become SQL.
//!
//! `mysql_async` has a connection too, but it copies and parses each binlog event itself, silently drops a compressed
//! transaction that it cannot inflate, and cannot verify a certificate without its host name. This one hands over rows
//! and events as the bytes that arrived.

mod client;
pub mod code;
mod connection;
mod credentials;
mod endpoint;
mod json;
mod refusal;
pub mod shape;
mod side;
pub mod sql;
mod tls;

pub use client::{Batch, Client, Warning};
pub use connection::{Connection, Done, Flavor, QueryError, Rows, Statements, cells, packets};
pub use endpoint::{Endpoint, PATIENCE};
pub use mysql_common::Row;
pub use mysql_common::prelude::FromRow;
pub use refusal::Refusal;
pub use side::Side;
