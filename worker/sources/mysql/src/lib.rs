//! Follows a MySQL or MariaDB server's binlog, and copies its existing rows (`copy`).
//!
//! Why nothing is lost or changed:
//!
//! - The cursor moves only at the end of a transaction, so a resumed feed reads a cut one again whole.
//! - Before resuming, the server must show that it holds everything after the cursor (`resume`).
//! - Rows are decoded by the definition in force at their place in the log. Definitions are read from
//!   the server only when the log shows no DDL for them since the cursor (`definitions`), follow every
//!   later statement, and are checked against each table map.
//! - An event that might change a captured table and cannot be read stops the feed (`assembler`).
//! - Among several workers, each change is exactly one's (`share`).

mod assembler;
mod control;
mod copy;
mod cursor;
mod definitions;
mod distance;
mod errors;
mod follower;
mod handback;
mod labels;
mod lookup;
mod managed;
mod place;
mod preflight;
mod replication;
mod reread;
mod resume;
mod retention;
mod scan;
mod server;
mod settings;
mod share;
mod shown;
mod source;
mod spill;
mod start;
mod trail;
mod xa;

pub use copy::is_copied_by_key;
pub use distance::bytes_after;
pub use handback::debezium_offset;
pub use preflight::{captures_a_table, check_readable, check_server, check_tables};
pub use resume::check_position;
pub use retention::Retention;
pub use server::Server;
pub use share::{Holder, join, workers_met};
pub use shown::source_schema;
pub use source::MysqlSource;
pub use start::{Located, locate};
pub use trail::{Trail, has_reached};
