//! Every decision of the operator, as functions from what is observed to what is wanted. Nothing here does I/O
//! or reads a clock.
//!
//! One pass over a [`feed`] goes: [`plan`] the writes to its [`objects`], or its [`deletion`]; judge its
//! [`worker`]; and turn that [`verdict`] into [`status`] and Events.

pub mod deletion;
pub mod feed;
#[cfg(test)]
mod fixtures;
pub mod objects;
pub mod plan;
pub mod status;
pub mod verdict;
pub mod worker;
