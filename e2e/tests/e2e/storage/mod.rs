//! The storage sink against MinIO, Azurite and a folder, read back by a loader that shares no code with it.

mod acceptance;
mod csv;
mod dates;
mod differential;
mod names;
mod replay;
mod requests;
pub mod rig;
mod shaping;
mod sizes;
mod statements;
mod tail;
