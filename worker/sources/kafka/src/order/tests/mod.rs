mod definitions;
mod merging;
mod restarts;
mod rig;
mod writer;
