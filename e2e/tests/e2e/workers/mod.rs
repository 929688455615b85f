//! `spec.workers`, through `changefeed-worker run`. The fault suite and the cluster's tests add load.

mod hand_over;
mod meetings;
mod requests;
mod rig;
mod sinks;
