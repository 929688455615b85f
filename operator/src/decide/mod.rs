//! Every decision of the operator, as functions from what is observed to what is wanted. Nothing here does I/O
//! or reads a clock.
//!
//! One pass over a [`feed`] goes: see whether it must wait in a [`roll`]; [`plan`] the writes to its [`objects`], or
//! its [`deletion`]; judge each [`worker`]; and sum the [`verdict`]s up in [`status`] and Events.

pub mod deletion;
pub mod feed;
#[cfg(test)]
pub mod fixtures;
pub mod objects;
pub mod observed;
pub mod plan;
pub mod recovery;
pub mod roll;
pub mod status;
pub mod verdict;
pub mod worker;
