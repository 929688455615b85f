//! Feeds that read a Kafka topic.

mod acceptance;
mod order;
mod reading;
mod recovery;
pub mod rig;
