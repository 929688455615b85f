//! The two programs that the cluster needs and conda-forge lacks.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::Entry;
use crate::command::Run;
use crate::janitor::scratch_dir;

/// The machine's own distribution decides the versions: it keeps only one of each.
const PACKAGES: [&str; 2] = ["containerd", "busybox-static"];

/// The folders that hold `containerd`, `ctr` and `busybox`.
///
/// The packages are only unpacked, with package lists of our own. The system stays as it is.
pub(crate) fn debian_bin_dirs() -> Result<[PathBuf; 2]> {
    let entry = Entry {
        name: "debian",
        description: &format!("{} from the system's apt sources", PACKAGES.join(", ")),
        recipe: "",
    };
    let root = entry.get_or_install(|root| {
        let (state, downloads) = (scratch_dir("apt")?, scratch_dir("debs")?);
        fs::create_dir(state.path().join("partial"))?;
        let apt_get = |arguments: &[&str]| {
            Command::new("apt-get")
                .current_dir(&downloads)
                .arg(format!("-oDir::State::Lists={}", state.path().display()))
                .args(["-oDir::Cache::pkgcache=", "-oDir::Cache::srcpkgcache="])
                .args(arguments)
                .run_blocking()
        };
        // One broken source fails the update, and need not be the one that has our packages.
        let updated = apt_get(&["update"]);
        if let Err(error) = apt_get(&[&["download"], &PACKAGES[..]].concat()) {
            return Err(updated.err().unwrap_or(error));
        }
        for package in fs::read_dir(&downloads)? {
            Command::new("dpkg-deb").arg("--extract").args([&package?.path(), root]).run_blocking()?;
        }
        Ok(())
    })?;
    Ok([root.join("usr/bin"), root.join("bin")])
}
