//! Runs a pinned tool, installing it first if need be: `changefeed-tool helm lint ...`

use std::os::unix::process::CommandExt;

use anyhow::{Context, Result};

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let program = arguments.next().context("usage: changefeed-tool PROGRAM [ARGUMENT]...")?;
    let failure = changefeed_e2e::tools::command(&program)?.args(arguments).exec();
    Err(failure).with_context(|| format!("cannot run {program}"))
}
