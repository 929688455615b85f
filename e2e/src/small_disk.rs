//! A file system that can really be filled: a tmpfs, in a mount namespace that ends with the fixture.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use tempfile::TempDir;

use crate::command::Run;
use crate::janitor::scratch_dir;
use crate::process::Process;
use crate::wait::{PATIENCE, eventually};

/// It takes only the memory of what is written.
const ROOMY: &str = "size=2g";
const BALLAST: &str = "ballast";

pub struct SmallDisk {
    holder: Process,
    path: PathBuf,
    mount_point: PathBuf,
    _dir: TempDir,
}

impl SmallDisk {
    /// Why this machine cannot make one, if it cannot.
    pub fn obstacle() -> Option<String> {
        let trial = scratch_dir("disk").and_then(|dir| mounting(dir.path(), "true").run_blocking());
        trial.err().map(|error| format!("it needs a mount namespace of its own: {error}"))
    }

    /// `None` where there is an obstacle.
    pub async fn if_possible() -> Result<Option<Self>> {
        if Self::obstacle().is_some() {
            return Ok(None);
        }
        let dir = scratch_dir("disk")?;
        let mount_point = dir.path().join("tmpfs");
        fs::create_dir(&mount_point)?;
        let mut command = mounting(&mount_point, "echo mounted && exec sleep infinity");
        let holder = Process::spawn("disk", &mut command, dir.path())?;
        let is_mounted = async || {
            ensure!(holder.logs().ends_with("mounted\n"), "{}", holder.logs());
            Ok(())
        };
        holder.wait_until("the disk to be mounted", is_mounted).await?;
        let path = format!("/proc/{}/root{}", holder.id(), mount_point.display()).into();
        Ok(Some(Self { holder, path, mount_point, _dir: dir }))
    }

    /// It serves any process, as long as that does not resolve the links in it.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Shrinks the disk to a little more than it holds, and writes until that is used up.
    pub async fn fill(&self) -> Result<()> {
        let room = rustix::fs::statvfs(&self.path)?;
        self.remount(&format!("size={}", (room.f_blocks - room.f_bfree) * room.f_frsize + (16 << 20))).await?;
        let outcome = io::copy(&mut io::repeat(0), &mut File::create(self.path.join(BALLAST))?);
        ensure!(outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::StorageFull), "{outcome:?}");
        Ok(())
    }

    pub async fn clear(&self) -> Result<()> {
        fs::remove_file(self.path.join(BALLAST))?;
        self.remount(ROOMY).await
    }

    /// With an option such as `ro`, which must wait for a moment at which no file is being written.
    pub async fn remount(&self, option: &str) -> Result<()> {
        eventually(&format!("the disk to take the option {option}"), PATIENCE, async || {
            let mut command = Command::new("nsenter");
            command.args(["--mount", "--target", &self.holder.id().to_string()]);
            command.args(["mount", "-o", &format!("remount,{option}")]).arg(&self.mount_point).run().await.map(drop)
        })
        .await
    }
}

fn mounting(mount_point: &Path, then: &str) -> Command {
    let mut command = Command::new("unshare");
    command.args(["--mount", "sh", "-c", &format!(r#"mount -t tmpfs -o {ROOMY} disk "$0" && {then}"#)]);
    command.arg(mount_point);
    command
}
