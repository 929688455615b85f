//! The file of `diff --fix-sql`. It gets its name only once it is whole, since half a `DELETE` is a statement too.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use crate::failure::{Exit, Failure, Result};

/// Dropping it before [`Fixes::keep`] leaves no file.
pub struct Fixes {
    path: PathBuf,
    partial: PathBuf,
    file: BufWriter<File>,
    has_statements: bool,
}

impl Fixes {
    pub fn begin(path: &Path) -> Result<Self> {
        if path == "-" || path.metadata().is_ok_and(|there| !there.is_file()) {
            return Err(Failure::new(Exit::Usage, "--fix-sql must name a plain file"));
        }
        let mut partial = path.as_os_str().to_owned();
        partial.push(format!(".{}.partial", std::process::id()));
        // It holds rows.
        let file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&partial);
        let file = BufWriter::new(file.map_err(|error| unwritable(path, &error))?);
        Ok(Self { path: path.to_owned(), partial: partial.into(), file, has_statements: false })
    }

    /// Stores the worker's script byte for byte. Returns its summary, which is the comments that it ends with.
    pub fn receive(&mut self, mut next_line: impl FnMut() -> Option<Vec<u8>>) -> Result<String> {
        let mut summary = String::new();
        while let Some(line) = next_line().filter(|line| line.ends_with(b"\n")) {
            self.file.write_all(&line).map_err(|error| unwritable(&self.path, &error))?;
            match line.strip_prefix(b"--") {
                Some(text) => summary += &String::from_utf8_lossy(text.strip_prefix(b" ").unwrap_or(text)),
                None => {
                    summary.clear();
                    self.has_statements |= !line.starts_with(b"SET ") && !line.trim_ascii().is_empty();
                }
            }
        }
        Ok(summary)
    }

    /// Whether the script does more than set up its session.
    pub fn has_statements(&self) -> bool {
        self.has_statements
    }

    pub fn keep(mut self) -> Result<PathBuf> {
        let kept = self.file.flush().and_then(|()| fs::rename(&self.partial, &self.path));
        kept.map(|()| self.path.clone()).map_err(|error| unwritable(&self.path, &error))
    }
}

impl Drop for Fixes {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.partial);
    }
}

fn unwritable(path: &Path, error: &io::Error) -> Failure {
    Failure::new(Exit::Failed, format!("cannot write {}: {error}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_is_kept_byte_for_byte_or_not_at_all() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("fix.sql");
        let receive = |script: &[u8]| {
            let mut lines = script.split_inclusive(|byte| *byte == b'\n').map(<[u8]>::to_vec);
            let mut fixes = Fixes::begin(&path).unwrap();
            (fixes.receive(|| lines.next()).unwrap(), fixes)
        };
        let (summary, fixes) = receive(b"SET NAMES utf8mb4;\nDELETE FROM `t`");
        assert_eq!((summary.as_str(), fixes.has_statements()), ("", false));
        drop(fixes);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);

        let script = b"-- missing\nINSERT INTO `t` VALUES ('\xff\r');\n\n-- t differs\n--\n--   1 row\n";
        let (summary, fixes) = receive(script);
        assert_eq!((summary.as_str(), fixes.has_statements()), ("t differs\n\n  1 row\n", true));
        assert_eq!(fs::read(fixes.keep().unwrap()).unwrap(), script);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
        assert!(Fixes::begin(folder.path()).is_err() && Fixes::begin(Path::new("-")).is_err());
    }
}
