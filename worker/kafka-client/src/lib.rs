//! Makes the Kafka clients of the source and of the sink, with TLS and SASL.
//!
//! librdkafka fixes a client's credentials when it is made, and answers a refusal by trying again in silence. So the
//! clients of one set of credentials share a `Session`, which hears their complaints and finds the cause. Its `guard`
//! ends a wait that a refusal has made hopeless, and the next attempt begins a session with the Secrets as they are then.

mod access;
mod cluster;
mod connector;
mod diagnosis;
mod native;
mod probe;
mod rights;
mod rotation;
mod session;
mod tokens;

use std::sync::{Mutex, MutexGuard, PoisonError};

use changefeed_model::{Fault, Reason, Result};

pub use cluster::{Cluster, Side};
pub use connector::{Connector, Context, HearsVerdicts, is_harmless};
pub use native::{Described, PolledAdmin, headers};
pub use rights::{denied, lacking};
pub use rotation::Rotation;
pub use session::Session;

/// Runs one of librdkafka's blocking calls away from the runtime's threads.
pub async fn blocking<T: Send + 'static>(call: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(call).await.map_err(|error| Fault::new(Reason::ErrInternal, error.to_string()))?
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
