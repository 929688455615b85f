//! The client of a bucket or a folder.
