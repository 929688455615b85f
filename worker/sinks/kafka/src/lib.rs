//! The Kafka sink: changes go to the feed's topic, and the checkpoint to a compacted topic beside it.

mod admin;
mod awaited;
mod caution;
mod checkpoint;
mod client;
mod destination;
mod reader;
mod sender;
mod sink;
mod size;
mod stream;
mod topic;
mod window;

pub use destination::KafkaDestination;
pub use reader::{Fetched, tail};
