//! The tests of every format. They are one binary, so that they link once.

mod avro;
mod canal;
mod cautions;
mod connect_avro;
mod debezium;
mod debezium_avro;
mod files;
mod open;
mod outbox;
mod properties;
mod simple;
mod support;
mod typed;
