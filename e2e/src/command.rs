//! Commands that run to their end.

use std::io::{Seek, Write};
use std::process::{Command, ExitStatus, Output, Stdio};

use anyhow::{Context, Result, ensure};

use crate::janitor;

/// What a command left behind.
#[derive(Debug)]
pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
    command: String,
}

impl Finished {
    fn new(command: String, output: &Output) -> Self {
        Self {
            status: output.status,
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
            command,
        }
    }

    /// The standard output of a command that succeeded, or else an error with what it printed.
    pub fn success(self) -> Result<String> {
        ensure!(
            self.status.success(),
            "`{}` ended with {}\n{}{}",
            self.command,
            self.status,
            tail(&self.stdout),
            tail(&self.stderr)
        );
        Ok(self.stdout)
    }
}

/// Runs a [`Command`] so that it cannot outlive this process.
pub trait Run {
    /// Feeds the command `input` and waits for its end, whatever its exit status.
    fn finish(&mut self, input: &str) -> impl Future<Output = Result<Finished>>;

    /// Waits for the command to succeed, and returns its standard output.
    fn run(&mut self) -> impl Future<Output = Result<String>> {
        async { self.finish("").await?.success() }
    }

    /// The same as [`Run::run`], for code that is not async.
    fn run_blocking(&mut self) -> Result<String>;
}

impl Run for Command {
    async fn finish(&mut self, input: &str) -> Result<Finished> {
        let line = prepare(self, input)?;
        let owned = std::mem::replace(self, Command::new(""));
        let output = tokio::process::Command::from(owned)
            .kill_on_drop(true)
            .output()
            .await
            .with_context(|| format!("cannot run `{line}`"))?;
        Ok(Finished::new(line, &output))
    }

    fn run_blocking(&mut self) -> Result<String> {
        let line = prepare(self, "")?;
        let output = self.output().with_context(|| format!("cannot run `{line}`"))?;
        Finished::new(line, &output).success()
    }
}

/// Connects the command's streams, and returns its command line for messages.
fn prepare(command: &mut Command, input: &str) -> Result<String> {
    janitor::adopt(command)?;
    let mut stdin = tempfile::tempfile()?;
    stdin.write_all(input.as_bytes())?;
    stdin.rewind()?;
    command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped());
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let words: Vec<_> = words.map(|word| word.to_string_lossy()).collect();
    Ok(words.join(" "))
}

/// The last lines of `text`, each cut to a readable length.
pub(crate) fn tail(text: &str) -> String {
    let lines: Vec<_> = text.lines().collect();
    lines[lines.len().saturating_sub(40)..]
        .iter()
        .map(|line| format!("{}\n", &line[..line.floor_char_boundary(1000)]))
        .collect()
}

/// Tells the user something now. The test runner would hold back what `eprintln!` writes.
pub(crate) fn announce(message: &str) {
    let _ = writeln!(std::io::stderr(), "{message}");
}
