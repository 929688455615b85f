//! One file for each subcommand.

mod check;
mod cleanup;
mod diff;
mod idle;
mod position;
mod run;
mod tail;

pub use check::Check;
pub use cleanup::Cleanup;
pub use diff::Diff;
pub use idle::idle;
pub use position::Position;
pub use run::Run;
pub use tail::Tail;
