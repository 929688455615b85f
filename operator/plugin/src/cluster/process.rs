//! One run of kubectl.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::thread::JoinHandle;

use super::complaint;
use crate::failure::{Exit, Failure, Result};

const SIGINT: i32 = 2;

/// Its standard input stays open until [`Running::send`]. Dropping it ends kubectl.
pub struct Running {
    child: Child,
    stdout: Option<BufReader<ChildStdout>>,
    stderr: Option<JoinHandle<String>>,
}

pub struct Ended {
    /// `None` after a signal.
    pub code: Option<i32>,
    was_interrupted: bool,
    pub stderr: String,
}

impl Running {
    pub(super) fn start(flags: &[String], arguments: &[&str], tell: fn(&str)) -> Result<Self> {
        let program = std::env::var_os("KUBECTL").unwrap_or_else(|| "kubectl".into());
        let mut command = Command::new(&program);
        command.args(flags).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // A kuberc's defaults, such as `delete --interactive`, are meant for a person.
        let mut child = command.env("KUBERC", "off").spawn().map_err(|error| {
            Failure::new(Exit::Failed, format!("cannot run {}: {error}", program.display()))
                .advise("Put kubectl on the PATH, or name it in the variable KUBECTL.")
        })?;
        let stderr = child.stderr.take().map(|pipe| std::thread::spawn(move || read_telling(pipe, tell)));
        Ok(Self { stdout: child.stdout.take().map(BufReader::new), stderr, child })
    }

    /// Gives kubectl all of its input.
    pub fn send(&mut self, input: &str) {
        if let Some(mut stdin) = self.child.stdin.take() {
            let input = input.to_owned();
            // If kubectl stops reading, its exit says why.
            std::thread::spawn(move || stdin.write_all(input.as_bytes()));
        }
    }

    pub fn read_all(&mut self) -> String {
        self.stdout.take().map(read_to_end).unwrap_or_default()
    }

    pub fn next_line(&mut self) -> Option<String> {
        Some(String::from_utf8_lossy(&self.next_bytes()?).trim_end_matches(['\r', '\n']).to_owned())
    }

    /// A line as it was printed, with its end.
    pub fn next_bytes(&mut self) -> Option<Vec<u8>> {
        read_line(self.stdout.as_mut()?)
    }

    /// Call this once the output is read.
    pub fn end(mut self) -> Ended {
        let status = self.child.wait().ok();
        Ended {
            code: status.and_then(|status| status.code()),
            was_interrupted: status.and_then(|status| status.signal()) == Some(SIGINT),
            stderr: self.stderr.take().and_then(|reader| reader.join().ok()).unwrap_or_default(),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Ended {
    #[cfg(test)]
    pub fn new(code: i32, stderr: &str) -> Self {
        Self { code: Some(code), was_interrupted: false, stderr: stderr.to_owned() }
    }

    pub fn success(&self) -> Result<()> {
        match self.code {
            Some(0) => Ok(()),
            _ if self.was_interrupted => Err(Failure::silent(Exit::Interrupted)),
            _ => Err(complaint::explain(&self.stderr)),
        }
    }
}

fn read_line(pipe: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut line = Vec::new();
    pipe.read_until(b'\n', &mut line).ok().filter(|length| *length > 0).map(|_| line)
}

fn read_telling(pipe: impl Read, tell: fn(&str)) -> String {
    let (mut pipe, mut all) = (BufReader::new(pipe), String::new());
    while let Some(line) = read_line(&mut pipe) {
        let line = String::from_utf8_lossy(&line);
        tell(line.trim_end());
        all += &line;
    }
    all
}

fn read_to_end(mut pipe: impl Read) -> String {
    let mut bytes = Vec::new();
    let _ = pipe.read_to_end(&mut bytes);
    String::from_utf8_lossy(&bytes).into_owned()
}
