//! The end-to-end tests. They are one binary, so that they link once and share their servers.

mod cluster;
mod debezium;
mod harness;
mod install;
