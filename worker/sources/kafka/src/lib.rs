//! Reads a change stream from a Kafka topic.
