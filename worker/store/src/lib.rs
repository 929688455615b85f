//! The client of a bucket or a folder. `Store` is the storage sink's, and the claim store builds on `Client`.

mod backend;
mod bucket;
mod client;
mod connect;
mod errors;
mod folder;
mod patience;
mod payload;
mod store;
mod streamed;

pub use backend::{Listing, Object, Version};
pub use client::Client;
pub use errors::{Kind, Trouble};
pub use patience::in_time;
pub use payload::Payload;
pub use store::{Created, OWN_FOLDER, Store};
