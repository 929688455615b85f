//! The server's answer to a statement that it did not run.

use std::fmt;

use changefeed_model::Fault;

use crate::{Side, code};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub code: u16,
    pub message: String,
    pub side: Side,
}

impl Refusal {
    /// Whether it is about the server's state and not about the statement, so that a later try may succeed.
    pub fn is_transient(&self) -> bool {
        use code::*;
        const OF_STATE: [u16; 14] = [
            TOO_MANY_CONNECTIONS,
            SHUTTING_DOWN,
            TOO_MANY_USER_CONNECTIONS,
            LOCK_WAIT_TIMEOUT,
            DEADLOCK,
            USER_LIMIT_REACHED,
            OPTION_PREVENTS,
            INTERRUPTED,
            TOO_MANY_TRANSACTIONS,
            READ_ONLY_TRANSACTION,
            READ_ONLY_MODE,
            MARIADB_CONNECTION_KILLED,
            SESSION_KILLED,
            IDLE_TOO_LONG,
        ];
        OF_STATE.contains(&self.code) || TIDB_TRY_AGAIN.contains(&self.code)
    }

    /// Whether a table or its database does not exist.
    pub fn is_missing(&self) -> bool {
        matches!(self.code, code::NO_SUCH_TABLE | code::UNKNOWN_DATABASE)
    }

    /// Whether the user lacks a privilege.
    pub fn is_denied(&self) -> bool {
        use code::*;
        matches!(self.code, DATABASE_ACCESS_DENIED | TABLE_ACCESS_DENIED | COLUMN_ACCESS_DENIED | PRIVILEGE_NEEDED)
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "MySQL error {}: {}", self.code, self.message)
    }
}

impl From<Refusal> for Fault {
    fn from(refusal: Refusal) -> Self {
        refusal.side.refused(refusal.code, &refusal.message)
    }
}
