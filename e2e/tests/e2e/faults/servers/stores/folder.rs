//! A feed of CSV to a folder. The worker reaches it through a link, which stands for a volume's mount point.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use changefeed_e2e::storage::Prefix;
use changefeed_e2e::{Mysql, SmallDisk, scratch_dir, unique_name};
use tempfile::TempDir;

use super::{Store, at_step, common_faults};
use crate::binlog::random::Random;
use crate::faults::fault::{Fault, Mode, Phase, fault};
use crate::faults::judge::{Finding, Verdict};
use crate::faults::rig::{Rig, Servers};
use crate::faults::sinks::Files;
use crate::faults::worker::{freezes, kills};

pub struct Volume {
    mysql: Mysql,
    disk: Option<SmallDisk>,
    dir: TempDir,
}

impl Servers for Volume {
    type Sink = Files;
    const LABEL: &str = "folder/";

    async fn start() -> Result<Self> {
        let (mysql, disk) = tokio::try_join!(Mysql::start(), SmallDisk::if_possible())?;
        let volume = Self { mysql, disk, dir: scratch_dir("volume")? };
        volume.mount(&volume.files())?;
        Ok(volume)
    }

    fn source(&self) -> &Mysql {
        &self.mysql
    }

    fn sink(&self) -> Result<Files> {
        let name = unique_name("faults");
        let uri = format!("file://{}", self.mount_point().join(&name).display());
        Ok(Files { prefix: Prefix::in_folder(self.files().join(name))?, uri, protocol: "csv" })
    }
}

impl Store for Volume {
    fn disk(&self) -> Option<&SmallDisk> {
        self.disk.as_ref()
    }
}

impl Volume {
    fn files(&self) -> PathBuf {
        self.disk.as_ref().map_or(self.dir.path(), SmallDisk::path).join("files")
    }

    fn mount_point(&self) -> PathBuf {
        self.dir.path().join("mounted")
    }

    fn mount(&self, folder: &Path) -> Result<()> {
        let next = self.dir.path().join("next");
        symlink(folder, &next)?;
        Ok(fs::rename(next, self.mount_point())?)
    }
}

pub fn faults() -> Vec<Fault<Volume>> {
    let own = [
        fault!("store-unmounted", unmounted).may_repeat(),
        fault!("store-read-only", read_only).may_repeat().unless(SmallDisk::obstacle),
    ];
    common_faults().into_iter().chain(at_step!("file-staged")).chain(own).collect()
}

/// What is left is an empty folder that takes writes. The feed must not carry on there.
async fn unmounted(rig: &mut Rig<Volume>) -> Result<()> {
    let empty = scratch_dir("unmounted")?;
    rig.servers.mount(empty.path())?;
    rig.named(&["ErrCheckpointLost"]).await?;
    rig.fired(rig.servers.mount_point().read_link()? == empty.path(), "the worker's folder is another")?;
    rig.linger(3).await;
    rig.servers.mount(&rig.servers.files())
}

async fn read_only(rig: &mut Rig<Volume>) -> Result<()> {
    rig.servers.disk().context("no disk")?.remount("ro").await?;
    rig.begin();
    let report = rig.named(&["ErrSinkAccessDenied"]).await?;
    rig.fired(report["message"].to_string().contains("Read-only"), &format!("the disk refused: {report}"))?;
    rig.linger(3).await;
    rig.servers.disk().context("no disk")?.remount("rw").await
}

/// The same judge must pass the sound worker, and catch one that a tripwire makes store its checkpoint early.
#[tokio::test]
async fn a_feed_to_a_folder_outlives_a_full_disk_and_the_judge_catches_an_early_checkpoint() -> Result<()> {
    let mut rig = Rig::open(Volume::start().await?, Mode::AtLeastOnce, Phase::Stream, Random::seeded()).await?;
    rig.warm_up().await?;
    for fault in faults().iter().filter(|fault| ["kill-at-file-staged", "store-full"].contains(&fault.name)) {
        match (fault.obstacle)() {
            Some(obstacle) => changefeed_e2e::skip(&obstacle)?,
            None => _ = rig.suffer(fault).await.map_err(|error| rig.explain(error))?,
        }
    }
    rig.conclude().await?;

    let prefix = Prefix::in_folder(rig.feed.spec["sink"]["uri"].as_str().and_then(folder_of).context("no folder")?)?;
    let before = prefix.checkpoint_ts().await?;
    rig.worker.arm("early-checkpoint")?;
    rig.bank.bulk(5, 10).await?;
    let has_moved = async || (prefix.checkpoint_ts().await? > before).then_some(()).context("it has not");
    rig.worker.wait_until("metadata to move", has_moved).await?;
    rig.audit.look().await?;
    rig.worker.arm("")?;
    let error = rig.conclude().await.err().context("the judge found nothing")?;
    ensure!(error.downcast_ref::<Finding>().is_some_and(|finding| finding.verdict == Verdict::Late), "{error:#}");
    Ok(())
}

fn folder_of(uri: &str) -> Option<&str> {
    uri.strip_prefix("file://")?.split('?').next()
}
