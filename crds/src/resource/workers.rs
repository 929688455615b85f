//! `spec.worker-pins`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const MAX_WORKERS: u32 = 32;
pub(crate) const MAX_PINS: usize = 32;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WorkerPin {
    /// The tables, as patterns in the syntax of filter.rules. They match the source's names.
    #[schemars(length(min = 1, max = 16), inner(length(max = 512)))]
    pub matcher: Vec<String>,

    /// The worker that gets them, counted from 0. The entry has no effect while the feed has no such worker.
    #[schemars(range(min = 0, max = MAX_WORKERS - 1))]
    pub worker: i64,
}
