//! `kubectl changefeed`, as kubectl finds it on the PATH. Each scenario is one story, since a pod takes seconds.

mod importing;
mod looking;
mod recovering;
mod replacing;
mod storing;

use std::fs::File;
use std::io::Write;
use std::process::Stdio;

use anyhow::{Result, ensure};
use changefeed_e2e::Finished;
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use super::Scenario;

/// The arguments of kubectl for a `line` in which FEED stands for the feed's name.
fn arguments(s: &Scenario, line: &str) -> Vec<String> {
    format!("changefeed {}", line.replace("FEED", &s.feed.name)).split(' ').map(str::to_owned).collect()
}

fn command(s: &Scenario, line: &str) -> Result<std::process::Command> {
    s.kubectl.command_line(&arguments(s, line).iter().map(String::as_str).collect::<Vec<_>>())
}

/// Runs a command, which must exit with `code`.
pub async fn plugin(s: &Scenario, line: &str, code: i32) -> Result<Finished> {
    plugin_with_input(s, line, "", code).await
}

async fn plugin_with_input(s: &Scenario, line: &str, input: &str, code: i32) -> Result<Finished> {
    let arguments = arguments(s, line);
    let finished = s.kubectl.finish(&arguments.iter().map(String::as_str).collect::<Vec<_>>(), input).await?;
    println!("$ kubectl {}\n{}{}", arguments.join(" "), finished.stderr, finished.stdout);
    ensure!(finished.status.code() == Some(code), "`{line}` ended with {}, not {code}", finished.status);
    Ok(finished)
}

/// Starts a command whose standard input is a terminal, and returns the keyboard too.
fn at_a_terminal(s: &Scenario, line: &str) -> Result<(tokio::process::Child, impl Write + use<>)> {
    let keyboard = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC)?;
    grantpt(&keyboard)?;
    unlockpt(&keyboard)?;
    let terminal = File::open(ptsname(&keyboard, Vec::new())?.to_str()?)?;
    let mut command = tokio::process::Command::from(command(s, line)?);
    let child = command.stdin(terminal).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true).spawn()?;
    Ok((child, File::from(keyboard)))
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}
