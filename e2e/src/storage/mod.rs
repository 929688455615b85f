//! The places that a storage feed writes to, and a reader of its files that shares no code with the product.

mod azurite;
mod loader;
mod prefix;

pub use azurite::Azurite;
pub use loader::{Column, DataFile, Format, Loaded, Loader, Operation, Row, SchemaFile, Values};
pub use prefix::{Prefix, StoreKind};
