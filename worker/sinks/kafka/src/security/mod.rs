//! What the sink does about refusals, missing ACLs and changed Secrets.

mod guard;
mod rights;
mod rotation;

pub(crate) use changefeed_kafka_client::{PolledAdmin, Session, denied};
pub use guard::destination;
