//! What the server's and the decoder's errors mean for the feed.

use std::fmt::Display;

use changefeed_model::{Fault, Reason};
use changefeed_mysql_binlog::BinlogError;

pub(crate) mod code {
    pub(crate) const DATABASE_ACCESS_DENIED: u16 = 1044;
    pub(crate) const ACCESS_DENIED: u16 = 1045;
    pub(crate) const UNKNOWN_DATABASE: u16 = 1049;
    pub(crate) const UNKNOWN_TABLE: u16 = 1051;
    pub(crate) const HOST_NOT_ALLOWED: u16 = 1130;
    pub(crate) const TABLE_ACCESS_DENIED: u16 = 1142;
    pub(crate) const NO_SUCH_TABLE: u16 = 1146;
    pub(crate) const PRIVILEGE_NEEDED: u16 = 1227;
    pub(crate) const PASSWORD_MUST_CHANGE: u16 = 1820;
    pub(crate) const PASSWORD_EXPIRED: u16 = 1862;
    pub(crate) const ACCOUNT_LOCKED: u16 = 3118;
    pub(crate) const TLS_REQUIRED: u16 = 3159;
}

pub(crate) fn from_server(number: u16, message: &str) -> Fault {
    let text = format!("MySQL error {number}: {message}");
    match number {
        code::ACCESS_DENIED
        | code::DATABASE_ACCESS_DENIED
        | code::TABLE_ACCESS_DENIED
        | code::HOST_NOT_ALLOWED
        | code::PRIVILEGE_NEEDED
        | code::PASSWORD_MUST_CHANGE
        | code::PASSWORD_EXPIRED
        | code::ACCOUNT_LOCKED => Fault::new(Reason::ErrSourceAccessDenied, text),
        code::TLS_REQUIRED => Fault::new(Reason::ErrSourceSettings, text)
            .with_remedy("This version cannot connect with TLS. Reach the server through a proxy that can."),
        // A purged binlog ends up here too. The next start finds out what exactly is missing.
        _ => Fault::new(Reason::ErrSourceUnavailable, text),
    }
}

pub(crate) fn from_client(error: mysql_async::Error) -> Fault {
    match error {
        mysql_async::Error::Server(error) => from_server(error.code, &error.message),
        other => broken(other),
    }
}

pub(crate) fn broken(cause: impl Display) -> Fault {
    Fault::new(Reason::ErrSourceUnavailable, format!("the connection to MySQL failed: {cause}"))
}

pub(crate) fn from_binlog(error: BinlogError) -> Fault {
    match error {
        BinlogError::Corrupt(message) => Fault::new(Reason::ErrBinlogCorrupt, message),
        BinlogError::Unsupported(message) => Fault::new(Reason::ErrUnsupportedEvent, message),
        BinlogError::Mismatch(message) => Fault::new(Reason::ErrTableDefinition, message).with_remedy(
            "The table was changed outside the binlog, as with sql_log_bin=0. To accept a gap and read its \
             definition again, delete the feed with deletion-policy: delete and create it again.",
        ),
    }
}
