//! `spec.workers`, through `changefeed-worker run`. The fault suite and the cluster's tests add load.

mod acceptance;
mod hand_over;
mod meetings;
mod rig;
mod sinks;
