//! One file for each subcommand.

mod cleanup;
mod run;
mod tail;

pub use cleanup::Cleanup;
pub use run::Run;
pub use tail::Tail;
