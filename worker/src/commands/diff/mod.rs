//! Compares the tables of feeds with their MySQL target.

mod progress;
mod summary;

use std::fs::{File, OpenOptions};
use std::io::{BufWriter, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use changefeed_crds::filter::TableFilter;
use changefeed_diff::{Fixes, Options, Progress, TableReport, Verdict};
use changefeed_model::{Fault, Reason, Result};
use clap::value_parser;
use serde_json::json;

use crate::feed::Feed;

#[derive(clap::Args)]
pub struct Diff {
    /// The feed's file, or those of all feeds that share the target's tables
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Where to find Secrets that FILE lacks, as DIR/<name>/<key>
    #[arg(long, value_name = "DIR")]
    secrets_dir: Option<PathBuf>,
    /// Compare only these tables, by their name at the source or the target, as in filter.rules. May be repeated
    #[arg(long = "table", value_name = "PATTERN")]
    tables: Vec<String>,
    /// Compare definitions, and no rows
    #[arg(long, conflicts_with = "fix_sql")]
    structure_only: bool,
    /// Write the SQL that would make the target's rows equal, without running it. - is standard output
    #[arg(long, value_name = "PATH")]
    fix_sql: Option<PathBuf>,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    /// Show no progress
    #[arg(long)]
    quiet: bool,
    /// How many chunks to compare at once
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = value_parser!(u8).range(1..=64))]
    threads: u8,
    /// The rows in a chunk
    #[arg(long, value_name = "N", default_value_t = 50_000, value_parser = value_parser!(u32).range(1..))]
    chunk_rows: u32,
    /// How many differing rows of a table to name. All are counted, and all are in the fix SQL
    #[arg(long, value_name = "N", default_value_t = 20)]
    max_rows: usize,
    /// How long the feed may take to pass a differing row. With 0, nothing may write to either side
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    wait: u32,
}

impl Diff {
    pub async fn execute(self) -> ExitCode {
        let began = Instant::now();
        let outcome = self.compare().await;
        let verdict = match &outcome {
            Ok(tables) => tables.iter().map(|table| table.verdict).max().unwrap_or_default(),
            Err(_) => Verdict::Trouble,
        };
        let seconds = began.elapsed().as_millis() as f64 / 1000.0;
        let text = match &outcome {
            Ok(tables) if self.json => {
                format!("{}\n", json!({"verdict": verdict, "seconds": seconds, "tables": tables}))
            }
            Ok(tables) => {
                summary::text(tables, !self.structure_only, seconds, if self.prints_sql() { "-- " } else { "" })
            }
            Err(fault) => {
                eprintln!("error: {}\n{}", fault.message, fault.remedy());
                let result = json!({"verdict": verdict, "error": fault.message, "seconds": seconds, "tables": []});
                if self.json { format!("{result}\n") } else { String::new() }
            }
        };
        let mut out = std::io::stdout().lock();
        if let Err(error) = out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
            eprintln!("error: the result cannot be printed: {error}");
            return ExitCode::from(2);
        }
        ExitCode::from(match verdict {
            Verdict::Equal => 0,
            Verdict::Different => 1,
            Verdict::Trouble => 2,
        })
    }

    async fn compare(&self) -> Result<Vec<TableReport>> {
        let (options, mut feeds) = (self.options()?, Vec::new());
        for file in &self.files {
            let feed = Feed::load(file, self.secrets_dir.clone())?;
            let destination = feed.destination();
            feeds.push(changefeed_diff::Feed::new(feed.settings, Arc::new(feed.secrets), destination)?);
        }
        // A wrong path should show before hours of work.
        let file = self.fix_sql.as_deref().filter(|_| !self.prints_sql()).map(|path| self.create(path)).transpose()?;
        let fixes = self.fix_sql.as_ref().map(|_| Fixes::new()).transpose()?;

        let progress = Progress::default();
        let comparison = changefeed_diff::compare(&feeds, &options, fixes.as_ref(), &progress);
        let tables = if self.quiet { comparison.await } else { progress::show_during(comparison, &progress).await }?;
        if let Some(fixes) = fixes {
            let mut out = BufWriter::new(
                file.map_or_else(|| Box::new(std::io::stdout()) as _, |it| Box::new(it) as Box<dyn Write>),
            );
            fixes.write(&mut out)?;
            out.flush().map_err(unwritable)?;
        }
        Ok(tables)
    }

    fn options(&self) -> Result<Options> {
        if self.json && self.prints_sql() {
            let fault = Fault::new(Reason::ErrInvalidSpec, "--json and --fix-sql - both need standard output");
            return Err(fault.with_remedy("Give --fix-sql a file."));
        }
        let tables =
            (!self.tables.is_empty()).then(|| TableFilter::parse(&self.tables)).transpose().map_err(|error| {
                Fault::new(Reason::ErrInvalidSpec, format!("--table {}: {}", error.rule, error.problem))
                    .with_remedy("Give a pattern such as shop.orders or shop.*.")
            })?;
        Ok(Options {
            tables,
            structure_only: self.structure_only,
            threads: self.threads.into(),
            chunk_rows: self.chunk_rows.into(),
            listed_rows: self.max_rows,
            wait: Duration::from_secs(self.wait.into()),
        })
    }

    fn prints_sql(&self) -> bool {
        self.fix_sql.as_deref() == Some(Path::new("-"))
    }

    /// It will hold rows, so only its owner may read it.
    fn create(&self, path: &Path) -> Result<File> {
        let is_input =
            |file: &PathBuf| path.canonicalize().is_ok_and(|path| file.canonicalize().is_ok_and(|it| it == path));
        if self.files.iter().any(is_input) {
            return Err(unwritable(format!("{} is a feed's file", path.display())));
        }
        let file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path);
        file.map_err(|error| unwritable(format!("{}: {error}", path.display())))
    }
}

fn unwritable(cause: impl std::fmt::Display) -> Fault {
    Fault::new(Reason::ErrInvalidSpec, format!("the fix SQL cannot be written: {cause}"))
        .with_remedy("Give --fix-sql another path.")
}
