//! A spill disk that is too small: a tmpfs in a mount namespace of the worker's own.

use std::process::Command;

use anyhow::Result;
use changefeed_e2e::{Run, Worker, scratch_dir};

use super::Plain;
use crate::faults::rig::Rig;

const MOUNT: &str = r#"mount -t tmpfs -o size=1m spill "$0" && TMPDIR="$0" exec "$@""#;

fn on_small_disk(folder: &str) -> [&str; 6] {
    ["unshare", "--mount", "sh", "-c", MOUNT, folder]
}

pub async fn disk_full(rig: &mut Rig<Plain>) -> Result<()> {
    // It must outlive the worker, and goes when the tests end.
    let folder = scratch_dir("spill")?.keep();
    let folder = folder.to_string_lossy();
    rig.stop_worker().await?;
    rig.worker = Worker::start_under(&on_small_disk(&folder), &rig.manifest())?;
    rig.flowing().await?;

    // More than spools keep in memory, with the disk's 1 MiB.
    rig.bank.bulk_in_two_phases(50, 200_000).await?;
    rig.begin();
    let report = rig.named(&["ErrSpillFull"]).await?;
    rig.fired(report["message"].as_str().is_some_and(|it| it.contains("No space left")), "the disk is full")?;

    let enter = ["--mount", "--target", &rig.worker.id().to_string()];
    Command::new("nsenter").args(enter).args(["mount", "-o", "remount,size=32m", &folder]).run().await.map(drop)
}
