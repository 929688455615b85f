//! Why an event could not be decoded. Reading it again cures none of these.

use std::fmt::Display;

pub(crate) type Result<T, E = BinlogError> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BinlogError {
    /// No server writes these bytes.
    #[error("corrupt binlog event: {0}")]
    Corrupt(String),
    /// A server may write this, but it cannot be read here without changing it.
    #[error("{0}")]
    Unsupported(String),
    /// The rows were written under another definition than the one given.
    #[error("the table definition disagrees with the binlog: {0}")]
    Mismatch(String),
}

impl BinlogError {
    #[cold]
    pub(crate) fn corrupt(message: impl Display) -> Self {
        Self::Corrupt(message.to_string())
    }

    #[cold]
    pub(crate) fn unsupported(message: impl Display) -> Self {
        Self::Unsupported(message.to_string())
    }

    #[cold]
    pub(crate) fn mismatch(message: impl Display) -> Self {
        Self::Mismatch(message.to_string())
    }

    /// Says where it happened.
    #[cold]
    pub(crate) fn within(mut self, place: impl Display) -> Self {
        let (Self::Corrupt(message) | Self::Unsupported(message) | Self::Mismatch(message)) = &mut self;
        *message = format!("{place}: {message}");
        self
    }
}
