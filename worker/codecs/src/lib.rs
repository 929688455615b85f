//! Message formats. Each protocol is one module; the others hold what protocols share.

mod debezium;
mod decoded;
mod format;
mod key_change;
mod table_cache;
mod warnings;

use changefeed_crds::settings::Protocol;
use changefeed_model::Encoder;

pub use decoded::{Datum, DecodeError, Decoded, DecodedDdl, DecodedOp, DecodedRow, Fields};

pub fn encoder(protocol: &Protocol) -> Box<dyn Encoder> {
    match protocol {
        Protocol::Debezium(settings) => Box::new(debezium::DebeziumEncoder::new(settings.clone())),
    }
}

/// Reads the changes in one message, whichever options of the protocol it was written with.
/// A message is read whole or refused whole. A tombstone holds no change.
pub fn decode(protocol: &Protocol, key: Option<&[u8]>, value: &[u8]) -> Result<Vec<Decoded>, DecodeError> {
    match protocol {
        Protocol::Debezium(_) => Ok(debezium::decode(key, value)?.into_iter().collect()),
    }
}
