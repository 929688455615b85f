//! Asks the server for what rows need before they can be decoded.

use changefeed_model::{Fault, Result, TableEntry, TableName};

use crate::control::Control;
use crate::cursor::BinlogCursor;
use crate::definitions;

pub(crate) enum Missing {
    /// With the error to give if the server's definition does not suffice either.
    Definition(TableName, Fault),
}

pub(crate) enum Found {
    Definition(TableName, TableEntry),
}

impl Missing {
    /// `cursor` is the end of the last whole transaction.
    pub(crate) async fn find(&self, control: &mut Control, cursor: &BinlogCursor) -> Result<Found> {
        match self {
            Self::Definition(name, _) => {
                let entry = definitions::adopt(control, cursor, name).await?;
                tracing::info!(table = %name, "read a definition from the server");
                Ok(Found::Definition(name.clone(), entry))
            }
        }
    }

    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Definition(name, _), Self::Definition(other, _)) if name == other)
    }

    /// The error for something that is still missing after it was found.
    pub(crate) fn into_fault(self) -> Fault {
        match self {
            Self::Definition(_, fault) => fault,
        }
    }
}
