//! Programs that their makers publish with npm.

use std::env;
use std::process::Command;

use anyhow::Result;

use super::{Entry, NODE_JS};
use crate::command::Run;
use crate::janitor::scratch_dir;

const AZURITE: &str = "azurite@3.37.0";

/// The blob service of Microsoft's Azurite.
pub(crate) fn azurite_blob() -> Result<Command> {
    let bin = NODE_JS.prefix()?.join("bin");
    let entry = Entry { name: "azurite", description: &format!("{AZURITE} from npm"), recipe: "" };
    let installed = entry.get_or_install(|dir| {
        // npm runs on the first `node` that it finds.
        let others = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths([bin.clone()].into_iter().chain(env::split_paths(&others)))?;
        let downloads = scratch_dir("npm")?;
        Command::new(bin.join("npm"))
            .env("PATH", path)
            .args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", AZURITE])
            .arg(format!("--prefix={}", dir.display()))
            .arg(format!("--cache={}", downloads.path().display()))
            .run_blocking()
            .map(drop)
    })?;
    let mut node = Command::new(bin.join("node"));
    node.arg(installed.join("node_modules/.bin/azurite-blob"));
    Ok(node)
}
