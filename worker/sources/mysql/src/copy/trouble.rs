//! Why a read gave nothing.

use changefeed_model::{Fault, Reason, TableName};
use changefeed_mysql_binlog::BinlogError;
use changefeed_mysql_client::QueryError;

use crate::errors::{from_binlog, from_server};

const LOCK_WAIT_TIMEOUT: u16 = 1205;
const DEADLOCK: u16 = 1213;
const INTERRUPTED: u16 = 1317;
const DEFINITION_CHANGED: u16 = 1412;
/// The server is going away, or has ended the connection.
const GONE: [u16; 4] = [1040, 1053, 1927, 4031];

#[derive(Debug)]
pub(super) enum Trouble {
    /// The table is busy, for that reason. Its copy is tried again later, and everything else goes on.
    Setback(String),
    /// The server's answer, which DDL that the stream has not yet reached may explain.
    Refused {
        code: u16,
        message: String,
    },
    /// A row holds an ENUM or SET label whose text is in doubt.
    Label(Fault),
    Fault(Fault),
}

impl Trouble {
    pub(super) fn into_fault(self, table: &TableName) -> Fault {
        let failed = |cause| Fault::new(Reason::ErrCopyFailed, format!("{table} cannot be copied: {cause}"));
        match self {
            Self::Setback(cause) => failed(cause),
            Self::Refused { code, message } => match from_server(code, &message) {
                fault if fault.reason != Reason::ErrSourceUnavailable || GONE.contains(&code) => fault,
                fault => failed(fault.message),
            },
            Self::Label(fault) | Self::Fault(fault) => fault,
        }
    }

    pub(super) fn panicked() -> Self {
        Fault::new(Reason::ErrInternal, "a read of the copy panicked").into()
    }
}

impl From<QueryError> for Trouble {
    fn from(error: QueryError) -> Self {
        match error {
            QueryError::Refused { code: LOCK_WAIT_TIMEOUT | DEADLOCK | INTERRUPTED | DEFINITION_CHANGED, message } => {
                Self::Setback(message)
            }
            QueryError::Refused { code, message } => Self::Refused { code, message },
            QueryError::Failed(fault) => Self::Fault(fault),
        }
    }
}

impl From<Fault> for Trouble {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl From<BinlogError> for Trouble {
    fn from(error: BinlogError) -> Self {
        Self::Fault(from_binlog(error))
    }
}
