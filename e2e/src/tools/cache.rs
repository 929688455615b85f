//! The folder, outside the checkout, where installed things stay between runs.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::command::announce;

/// `$CHANGEFEED_CACHE`, else `changefeed` in the user's cache folder.
pub fn cache_dir() -> Result<PathBuf> {
    let folder = |name| Some(PathBuf::from(env::var_os(name).filter(|v| !v.is_empty())?));
    let dir = folder("CHANGEFEED_CACHE")
        .or_else(|| Some(folder("XDG_CACHE_HOME")?.join("changefeed")))
        .or_else(|| Some(folder("HOME")?.join(".cache/changefeed")))
        .context("set CHANGEFEED_CACHE or HOME")?;
    fs::create_dir_all(&dir).with_context(|| format!("cannot create {}", dir.display()))?;
    Ok(dir.canonicalize()?)
}

/// Something that is made once and kept.
pub(crate) struct Entry<'a> {
    pub name: &'a str,
    /// What the user is told is being installed.
    pub description: &'a str,
    /// Whatever else decides the contents. A change gives a new folder.
    pub recipe: &'a str,
}

impl Entry<'_> {
    /// Returns the entry's folder, which `install` creates unless that has been done.
    pub fn get_or_install(&self, install: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let hash = crc32fast::hash(format!("{}{}", self.description, self.recipe).as_bytes());
        let dir = cache_dir()?.join(format!("{}-{hash:08x}", self.name));
        // A conda environment cannot be renamed into place, so a mark written last says it is whole.
        let mark = dir.join(".complete");
        if mark.exists() {
            return Ok(dir);
        }
        let lock = File::create(dir.with_extension("lock"))?;
        lock.lock()?;
        if !mark.exists() {
            announce(&format!("Installing {} into {}", self.description, dir.display()));
            if dir.exists() {
                fs::remove_dir_all(&dir)?;
            }
            install(&dir).with_context(|| format!("cannot install {}", self.description))?;
            File::create(mark)?;
        }
        Ok(dir)
    }
}

/// Copies the contents of `from` into `to`.
pub(crate) fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let target = to.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            copy_tree(&entry.path(), &target)?;
        } else {
            fs::copy(entry.path(), target)?;
        }
    }
    Ok(())
}
