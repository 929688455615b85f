//! Cleaning up after a process that could not: one that was killed, or that shared a fixture
//! through a static.
//!
//! Two shells wait in a chain of pipes that starts here. The kernel closes our end however we
//! exit. The first shell then kills its process group, in which every server runs. Its death wakes
//! the second, which removes the scratch folder.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow};
use tempfile::TempDir;

const KILL_GROUP: &str = "trap '' HUP; read -r _; kill -s KILL 0";
// A dying server may still create a file, which fails the first attempt.
const REMOVE_FOLDER: &str = r#"read -r _; for _ in 1 2 3 4 5; do rm -rf "$1" && break; sleep 1; done"#;

struct Janitor {
    group_leader: Child,
    scratch: PathBuf,
}

impl Janitor {
    fn get() -> Result<&'static Self> {
        static JANITOR: LazyLock<Result<Janitor>> = LazyLock::new(Janitor::start);
        JANITOR.as_ref().map_err(|error| anyhow!("cannot arrange for cleaning up: {error:#}"))
    }

    fn start() -> Result<Self> {
        let scratch = TempDir::with_prefix("changefeed-")?.keep();
        let mut group_leader = shell(KILL_GROUP).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        shell(REMOVE_FOLDER)
            .arg(&scratch)
            .stdin(group_leader.stdout.take().context("no pipe")?)
            .stdout(Stdio::null())
            .spawn()?;
        Ok(Self { group_leader, scratch })
    }
}

/// A shell in a process group of its own, out of the reach of Ctrl-C.
fn shell(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script, "janitor"]).stderr(Stdio::null()).process_group(0);
    command
}

/// Makes what `command` starts, and its descendants, end when this process does.
pub(crate) fn adopt(command: &mut Command) -> Result<()> {
    command.process_group(Janitor::get()?.group_leader.id().try_into()?);
    Ok(())
}

/// A new empty folder outside the checkout, removed when dropped or when this process ends.
pub fn scratch_dir(label: &str) -> Result<TempDir> {
    let parent = &Janitor::get()?.scratch;
    Ok(TempDir::with_prefix_in(format!("{label}-"), parent)?)
}
