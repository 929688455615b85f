//! What a test does on a machine that cannot run it.

use anyhow::{Result, bail};

use crate::command::announce;

/// Says that the current test was skipped, and why. With `CI=true` it fails the test instead.
pub fn skip(why: &str) -> Result<()> {
    if std::env::var_os("CI").is_some_and(|ci| ci == "true") {
        bail!("this test cannot run, and CI=true allows no skipping: {why}");
    }
    let thread = std::thread::current();
    announce(&format!("SKIPPED {}: {why}", thread.name().unwrap_or("")));
    Ok(())
}
