//! Lets a test stop the worker at an exact step, or break it on purpose. A release build has none of this.
//!
//! `CHANGEFEED_TRIPWIRE` names a file. A test arms a wire by writing `STEP kill` or `STEP freeze` there, and knows
//! that it has fired once the file is gone. `early-checkpoint` stays in the file for as long as it is to hold.

use std::path::PathBuf;
use std::sync::LazyLock;

use rustix::process::{Signal, getpid, kill_process};

/// The steps from a change to its checkpoint, in order.
#[derive(Clone, Copy)]
pub enum Step {
    /// The sorter has written a run to disk.
    SorterSpilled,
    /// Rows have left the sorter, and no checkpoint covers them.
    SorterReleased,
    /// Rows are with the sink, and may not be acknowledged.
    Sent,
    /// A target's transaction has its rows, and has not proved its epoch.
    RowsWritten,
    /// It has proved its epoch, and is not committed.
    EpochProved,
    /// It is committed, and nothing has acted on that.
    RowsCommitted,
    /// A request has had a change skipped, and no checkpoint says so.
    Skipped,
    /// The sink is about to take DDL that stands alone. The barrier before it is stored.
    BeforeDdl,
    /// A target holds the intent to run DDL, and has not been sent the statement.
    IntentWritten,
    /// A file's content is in a folder, and has not been given its name.
    FileStaged,
    /// The schema file of a table that was found without DDL is written, and no data file of that version.
    SchemaWritten,
    /// The sink holds DDL that stands alone, as a schema file for one, and no checkpoint says so.
    DdlWritten,
    /// A data file has its number, and is not written.
    DataNumbered,
    /// A data file is written, and its index is not.
    DataWritten,
    /// An index is written, and no checkpoint covers its file.
    IndexWritten,
    /// What a checkpoint covers is acknowledged, and nothing of the checkpoint is written.
    Acknowledged,
    /// Its table definitions are written, and its record is not.
    DefinitionsWritten,
    /// The same, and some of them had changed.
    NewDefinitionsWritten,
    /// Its record is written. Under exactly-once it is not committed.
    RecordWritten,
    /// The file `metadata` has followed it.
    MetadataWritten,
    /// It is stored, and the pipeline has not acted on that.
    Stored,
    /// Worker 0 has stored that a generation is over, and has claimed no other slot.
    HandoverBegun,
    /// It has claimed all slots, and read those of that generation.
    SlotsClaimed,
    /// Slot 0 holds the seed, and no other slot does.
    HandoverStored,
    /// One more slot holds the seed.
    SlotSeeded,
    /// All do, and slot 0 lets the workers start.
    HandoverDone,
    /// A worker's checkpoint is right before DDL that concerns others too.
    MeetingReached,
    /// The sink has taken that DDL, and no checkpoint is past its transaction.
    MeetingDelivered,
}

impl Step {
    fn name(self) -> &'static str {
        match self {
            Self::SorterSpilled => "sorter-spilled",
            Self::SorterReleased => "sorter-released",
            Self::Sent => "sent",
            Self::RowsWritten => "rows-written",
            Self::EpochProved => "epoch-proved",
            Self::RowsCommitted => "rows-committed",
            Self::Skipped => "skipped",
            Self::BeforeDdl => "before-ddl",
            Self::IntentWritten => "intent-written",
            Self::FileStaged => "file-staged",
            Self::SchemaWritten => "schema-written",
            Self::DdlWritten => "ddl-written",
            Self::DataNumbered => "data-numbered",
            Self::DataWritten => "data-written",
            Self::IndexWritten => "index-written",
            Self::Acknowledged => "acknowledged",
            Self::DefinitionsWritten => "definitions-written",
            Self::NewDefinitionsWritten => "new-definitions-written",
            Self::RecordWritten => "record-written",
            Self::MetadataWritten => "metadata-written",
            Self::Stored => "stored",
            Self::HandoverBegun => "handover-begun",
            Self::SlotsClaimed => "slots-claimed",
            Self::HandoverStored => "handover-stored",
            Self::SlotSeeded => "slot-seeded",
            Self::HandoverDone => "handover-done",
            Self::MeetingReached => "meeting-reached",
            Self::MeetingDelivered => "meeting-delivered",
        }
    }
}

#[inline]
pub fn pass(step: Step) {
    let Some((file, order)) = armed() else { return };
    let signal = match order.split_once(' ') {
        Some((at, "kill")) if at == step.name() => Signal::KILL,
        Some((at, "freeze")) if at == step.name() => Signal::STOP,
        _ => return,
    };
    if std::fs::remove_file(file).is_ok() {
        let _ = kill_process(getpid(), signal);
        // Another thread may take the signal, and this one would pass the step meanwhile.
        std::thread::sleep(std::time::Duration::from_millis(500));
    }
}

/// Whether checkpoints are to be stored before the changes that they cover.
#[inline]
pub fn checkpoints_early() -> bool {
    armed().is_some_and(|(_, order)| order == "early-checkpoint")
}

#[inline]
fn armed() -> Option<(&'static PathBuf, String)> {
    static FILE: LazyLock<Option<PathBuf>> = LazyLock::new(|| std::env::var_os("CHANGEFEED_TRIPWIRE").map(Into::into));
    if !cfg!(debug_assertions) {
        return None;
    }
    let file = FILE.as_ref()?;
    Some((file, std::fs::read_to_string(file).ok()?.trim().to_owned()))
}
