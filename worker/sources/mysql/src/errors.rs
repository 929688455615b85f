//! What the server's and the decoder's errors mean for the feed.

use std::fmt::Display;

use changefeed_model::{Fault, Reason};
use changefeed_mysql_binlog::BinlogError;
use changefeed_mysql_client::Side;
pub(crate) use changefeed_mysql_client::code;

pub(crate) fn from_server(number: u16, message: &str) -> Fault {
    Side::Source.refused(number, message)
}

pub(crate) fn broken(cause: impl Display) -> Fault {
    Side::Source.broken(cause)
}

pub(crate) fn from_binlog(error: BinlogError) -> Fault {
    match error {
        BinlogError::Corrupt(message) => Fault::new(Reason::ErrBinlogCorrupt, message),
        BinlogError::Unsupported(message) => Fault::new(Reason::ErrUnsupportedEvent, message),
        BinlogError::Mismatch(message) => Fault::new(Reason::ErrTableDefinition, message).with_remedy(
            "The table was changed outside the binlog, as with sql_log_bin=0. To accept a gap and read its \
             definition again: kubectl changefeed rewind NAME --to-latest.",
        ),
    }
}
