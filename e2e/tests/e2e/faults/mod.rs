//! The fault suite: writers keep a bank busy, faults strike its feed, and an outsider judges what the sink holds.

mod audit;
mod bank;
mod chaos;
mod fault;
mod judge;
mod plan;
mod rig;
mod scaling;
mod servers;
mod sinks;
mod soak;
mod worker;
