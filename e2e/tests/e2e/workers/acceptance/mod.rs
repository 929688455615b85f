//! What takes too long for `make test`, and belongs to neither hand-overs nor meetings.

mod partitions;
mod requests;
mod tripwires;
