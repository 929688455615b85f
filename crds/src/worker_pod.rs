//! What a worker's pod has in common with the one that the kubectl plugin starts in its place.

pub const PROGRAM: &str = "/usr/local/bin/changefeed-worker";

/// Its value is the feed's name.
pub const FEED_LABEL: &str = "changefeed.dev/feed";

/// Its value is the worker's number. The worker of a feed that has only one lacks it.
pub const WORKER_LABEL: &str = "changefeed.dev/worker";

/// Holds the feed, and is mounted as its file.
pub const MANIFEST_ANNOTATION: &str = "changefeed.dev/manifest";

/// Has a folder for each Secret.
pub const SECRETS_DIR: &str = "/etc/changefeed/secrets";

/// The group of the image's user.
pub const WORKER_GROUP: u32 = 65532;
