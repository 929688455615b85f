//! Reads a change stream from a Kafka topic.
//!
//! ```text
//! intake (fetch, decode) --Item--> source --Reading--> order --> events --Event--> pipeline
//! ```
//!
//! Why nothing is lost or changed:
//!
//! - The offsets are in the feed's own checkpoint, and a start makes sure that the topic still has them (`topic`).
//! - Each committed message from there on is fetched, and taken whole or rejected whole (`intake`).
//! - No watermark counts while there may be a partition that is not being read (`lookout`).
//! - A partition's offset moves past a message only once all of it has been given out (`order`, `cursor`).

mod cursor;
mod events;
mod intake;
mod lookout;
mod order;
mod source;
mod topic;
mod warm_up;

pub use cursor::{KafkaCursor, join};
pub use events::source_schema;
pub use intake::{KeyOnly, of_source_registry};
pub use source::{KafkaSource, Wiring};
pub use topic::{Retention, Topic, describe_share, is_in_topic};
