//! What the target's answer to rows means.

use changefeed_model::{Fault, Reason};
use changefeed_mysql_client::{Refusal, code};

use crate::congestion::{Setback, setback_of};

/// `ER_DUP_KEY`, `ER_DUP_UNIQUE` and `ER_DUP_ENTRY_WITH_KEY_NAME` are rarer forms of the first.
const DUPLICATE: [u16; 4] = [code::DUPLICATE_KEY, 1022, 1169, 1586];
/// `ER_TRANS_CACHE_FULL`, and TiDB's for a transaction that is too large.
const OVERFLOW: [u16; 2] = [1197, 8004];

/// Why a try did not go through.
pub enum Miss {
    /// The same may go through later.
    Setback(Setback, Refusal),
    /// Something is wrong with one of the rows.
    Objection(Objection),
    /// A warning was counted, and could not be read since other statements followed.
    UnreadWarning,
    Halt(Halt),
}

pub enum Objection {
    /// In the server's words, as are the next two.
    Duplicate(String),
    Refused(String),
    /// The transaction has grown beyond a limit.
    Overflow(String),
    /// The target has no row with those values.
    Missing,
    TooLarge {
        bytes: usize,
        limit: usize,
    },
}

/// Ends the run.
#[derive(Clone)]
pub struct Halt {
    pub fault: Fault,
    /// Set if a new run would know better, to a digest of the cause.
    pub lesson: Option<u64>,
}

impl From<Fault> for Halt {
    fn from(fault: Fault) -> Self {
        Self { fault, lesson: None }
    }
}

impl From<Fault> for Miss {
    fn from(fault: Fault) -> Self {
        Self::Halt(fault.into())
    }
}

impl From<Refusal> for Miss {
    fn from(refusal: Refusal) -> Self {
        if let Some(setback) = setback_of(refusal.code) {
            Self::Setback(setback, refusal)
        } else if refusal.is_transient() || refusal.is_denied() || code::DISK_FULL.contains(&refusal.code) {
            Fault::from(refusal).into()
        } else if refusal.is_missing() || refusal.code == code::UNKNOWN_COLUMN {
            Fault::new(Reason::ErrTargetTable, format!("a table of the target has changed: {refusal}")).into()
        } else if DUPLICATE.contains(&refusal.code) {
            Self::Objection(Objection::Duplicate(refusal.to_string()))
        } else if OVERFLOW.contains(&refusal.code) {
            Self::Objection(Objection::Overflow(refusal.to_string()))
        } else {
            Self::Objection(Objection::Refused(refusal.to_string()))
        }
    }
}

impl Objection {
    /// `row` names the change, and `target` its table there.
    pub fn fault(&self, row: &str, target: &str) -> Fault {
        match self {
            Self::Duplicate(words) => {
                Fault::new(Reason::ErrKeyCollision, format!("{row} collides with another row of {target}: {words}"))
                    .with_remedy(
                        "Drop the target's key that the message names, give it the source's columns and collation, or \
                         remove the other row. The feed goes on by itself.",
                    )
            }
            Self::Refused(words) | Self::Overflow(words) => {
                Fault::new(Reason::ErrRowRefused, format!("{target} refuses {row}: {words}"))
                    .with_remedy("Change the target so that it takes the row. The feed goes on by itself.")
            }
            Self::Missing => {
                let message = format!("{target} has no row with the old values of {row}, so the two tables differ");
                Fault::new(Reason::ErrRowRefused, message).with_remedy(
                    "Copy the table again with a resnapshot request, or insert the missing row into the target.",
                )
            }
            Self::TooLarge { bytes, limit } => {
                let message =
                    format!("{row} needs a statement of {bytes} bytes, and the target's max_allowed_packet is {limit}");
                let enough = (bytes + (1 << 20)).next_power_of_two().min(1 << 30);
                Fault::new(Reason::ErrMessageTooLarge, message)
                    .with_remedy(format!("Raise the limit on the target: SET GLOBAL max_allowed_packet = {enough};"))
            }
        }
    }
}
