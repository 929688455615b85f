//! The MySQL sink against real targets, which are judged by SELECT and `information_schema` alone.

mod congestion;
pub mod contents;
pub mod ddl;
mod differential;
mod merge;
pub mod rig;
mod rows;
mod setback;
mod topic;
mod translation;
