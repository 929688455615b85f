//! `spec.requests`: things to do once.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Place, Start};

pub const MAX_REQUESTS: usize = 16;
pub const MAX_TOKEN_LENGTH: usize = 63;

/// A token and exactly one action.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct Request {
    /// Any name that this feed has not used before, such as a ticket's. A request is handled once for its token, and
    /// status.requests then repeats it.
    #[schemars(length(min = 1, max = MAX_TOKEN_LENGTH))]
    pub token: String,

    /// Moves the position, back or forward. Back repeats changes, and forward leaves some out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rewind: Option<Rewind>,

    /// Goes on from now when the feed cannot resume, as after a purged binlog or a lost checkpoint; after lost offsets,
    /// from the oldest messages that remain. The changes in between are never delivered, and the gap is recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reset: Option<Reset>,

    /// Leaves out the one row, DDL statement or consumed message that the feed is stopped at.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skip: Option<Skip>,

    /// Copies tables again, while changes go on. For a MySQL source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resnapshot: Option<Resnapshot>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct Rewind {
    /// Where to go on, written as source.start-from is. It is a place in the binlog or topic that source.uri names now.
    #[schemars(with = "Place")]
    pub to: Start,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct Reset {
    /// The checkpoint to give up, from status.resettable or status.checkpoint.id. The feed gets a new one, so this
    /// request cannot also accept a later loss.
    #[schemars(length(max = 64))]
    pub checkpoint: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct Skip {
    /// The change to leave out, from status.blockedBy.id. No other is ever skipped in its place.
    #[schemars(length(max = 128))]
    pub change: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct Resnapshot {
    /// Patterns as in filter.rules, such as shop.orders or *.*. Only captured tables count.
    #[schemars(length(min = 1, max = 64), inner(length(max = 512)))]
    pub tables: Vec<String>,
}
