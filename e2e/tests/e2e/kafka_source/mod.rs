//! Feeds that read a Kafka topic.

mod acceptance;
mod reading;
mod recovery;
mod rig;
