//! Skipped changes that a restart can meet again. Their requests are used up, so the checkpoint names them itself.

use serde::{Deserialize, Serialize};

use crate::{TableName, TransactionId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Skipped {
    pub id: String,
    pub within: Within,
}

/// What must be complete before the change is behind for good.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "lowercase")]
pub enum Within {
    /// Each start inside it reads it from its begin. A statement has no ordinal.
    Transaction { series: String, number: u64, ordinal: Option<u64> },
    /// That of this table, which may start over.
    Copy(TableName),
    /// The source reads it again for as long as a change before it waits.
    Message { partition: i32, offset: i64 },
}

impl Within {
    /// On any server.
    pub fn is_transaction(&self, id: &TransactionId) -> bool {
        matches!(self, Self::Transaction { series, number, .. } if *number == id.number && **series == *id.series)
    }
}
