//! `diff`. As with `kubectl diff`, exit code 1 means a difference and nothing else, so every failure exits with 2.

use std::path::PathBuf;

use changefeed_crds::Changefeed;

use super::fixes::Fixes;
use super::pod::manifest_path;
use super::visit::{PodFlags, Visit, exit_code, outcome};
use crate::cluster::{Ended, FeedName, Kubectl};
use crate::failure::{Exit, Failure, Result};
use crate::output::{Format, note, print, safe, safe_lines};

#[derive(clap::Args)]
#[command(after_help = "Exits with 0 if both sides are equal, 1 if they differ, and 2 for any trouble.")]
pub struct Diff {
    /// The feed, which need not be running. Name every feed that merges into the same tables
    #[arg(required = true)]
    name: Vec<FeedName>,
    /// Compare only a table such as shop.orders, or a pattern such as 'shop.*'; may be repeated
    #[arg(long, value_name = "PATTERN")]
    table: Vec<String>,
    /// Write the statements that would make the target equal to this local file. Nothing is applied
    #[arg(long, value_name = "FILE")]
    fix_sql: Option<PathBuf>,
    /// Compare the definitions, and no rows
    #[arg(long, conflicts_with = "fix_sql")]
    structure_only: bool,
    /// How many chunks are compared at once
    #[arg(long, value_name = "N")]
    threads: Option<u32>,
    /// About how many rows a chunk has
    #[arg(long, value_name = "N")]
    chunk_rows: Option<u32>,
    /// How many differing rows are listed for each table; all are counted and fixed
    #[arg(long, value_name = "N")]
    max_rows: Option<u32>,
    /// How long to wait for the feed to pass a row that differs; 0 if both sides are quiet
    #[arg(long, value_name = "SECONDS")]
    wait: Option<u32>,
    /// Show no progress
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    pod: PodFlags,
}

#[derive(Debug, PartialEq, Eq)]
enum Verdict {
    Equal,
    Different,
    Trouble,
}

impl Diff {
    pub fn execute(self, kubectl: &Kubectl, output: Option<Format>) -> Result<()> {
        match self.compare(kubectl, output) {
            Ok(Verdict::Equal) => Ok(()),
            Ok(Verdict::Different) => Err(Failure::silent(Exit::DIFFERENT)),
            Ok(Verdict::Trouble) => Err(Failure::silent(Exit::TROUBLE)),
            Err(failure) if failure.exit == Exit::Interrupted => Err(failure),
            Err(failure) => Err(Failure { exit: Exit::TROUBLE, ..failure }),
        }
    }

    fn compare(&self, kubectl: &Kubectl, output: Option<Format>) -> Result<Verdict> {
        if self.fix_sql.is_some() && output.is_some() {
            return Err(Failure::new(Exit::Usage, "--fix-sql cannot be used with --output; leave one out"));
        }
        let feeds = self.feeds(kubectl)?;
        let mut fixes = self.fix_sql.as_deref().map(Fixes::begin).transpose()?;
        let arguments = self.arguments(feeds.len(), output.is_some());

        let visit = Visit::begin(kubectl, &feeds[0], &feeds[1..], "diff", &self.pod)?;
        let mut running = visit.run_aloud(&arguments.iter().map(String::as_str).collect::<Vec<_>>())?;
        let summary = match &mut fixes {
            Some(fixes) => fixes.receive(|| running.next_bytes())?,
            None => running.read_all(),
        };
        let ended = running.end();
        drop(visit);

        let verdict = verdict(&ended, &summary, fixes.as_ref().is_some_and(Fixes::has_statements))?;
        if summary.is_empty() {
            return Ok(verdict);
        }
        let kept = fixes.map(Fixes::keep).transpose()?;
        let shown = match output {
            Some(format) => format.print(&serde_json::from_str(&summary).map_err(|_| cut_off())?),
            None => print(&safe_lines(&summary)),
        };
        if let Some(path) = kept.filter(|_| verdict != Verdict::Equal) {
            note(&safe(&format!("The fixes are in {}. Nothing was applied.", path.display())));
        }
        match shown {
            // A reader that has gone does not make the sides equal.
            Err(failure) if failure.exit != Exit::Unread => Err(failure),
            _ => Ok(verdict),
        }
    }

    /// Each once, and never none.
    fn feeds(&self, kubectl: &Kubectl) -> Result<Vec<Changefeed>> {
        let names = self.name.iter().enumerate().filter(|(index, name)| !self.name[..*index].contains(name));
        let definition = |FeedName(name): &FeedName| {
            let feed = kubectl.feed(name)?;
            if !feed.writes_tables() {
                return Err(Failure::new(Exit::Usage, format!("{feed} does not write to MySQL or TiDB"))
                    .advise(format!("To see what it has written: {}", kubectl.suggest("tail", &feed))));
            }
            super::definition(&feed)
        };
        names.map(|(_, name)| definition(name)).collect()
    }

    /// Those of the worker.
    fn arguments(&self, feeds: usize, is_json: bool) -> Vec<String> {
        let mut arguments = vec!["diff".to_owned()];
        arguments.extend((0..feeds).map(manifest_path));
        arguments.extend(self.table.iter().map(|pattern| format!("--table={pattern}")));
        let numbers = [
            ("threads", self.threads),
            ("chunk-rows", self.chunk_rows),
            ("max-rows", self.max_rows),
            ("wait", self.wait),
        ];
        arguments.extend(numbers.into_iter().filter_map(|(flag, number)| Some(format!("--{flag}={}", number?))));
        let switches = [
            ("--fix-sql=-", self.fix_sql.is_some()),
            ("--structure-only", self.structure_only),
            ("--quiet", self.quiet),
            ("--json", is_json),
        ];
        arguments.extend(switches.into_iter().filter(|(_, is_on)| *is_on).map(|(flag, _)| flag.to_owned()));
        arguments
    }
}

/// kubectl exits with 1 for a failure of its own, and can exit with 0 when its connection breaks. So a verdict needs
/// both the worker's exit code and the end of its summary.
fn verdict(ended: &Ended, summary: &str, has_fixes: bool) -> Result<Verdict> {
    let is_whole = summary.lines().last().is_some_and(|last| last.starts_with("Of the ") || last.ends_with('}'));
    match exit_code(ended) {
        Some(0) if is_whole && !has_fixes => Ok(Verdict::Equal),
        Some(1) if is_whole => Ok(Verdict::Different),
        // The worker has said why.
        Some(2) => Ok(Verdict::Trouble),
        Some(0 | 1) => Err(cut_off()),
        _ => outcome(ended).and(Err(cut_off())),
    }
}

fn cut_off() -> Failure {
    Failure::new(Exit::Failed, "the comparison was cut off before its result").advise("Run it again.")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::Command;
    use crate::cli::tests::parse;

    #[test]
    fn the_worker_gets_each_feed_and_flag() {
        let line = "diff east cf/west --table=-a.b --wait 0 --threads 2 --fix-sql fix.sql -q";
        let Command::Diff(diff) = parse(line).unwrap().command else { panic!("{line}") };
        let files = "/etc/changefeed/feed/changefeed.yaml /etc/changefeed/feed/changefeed-1.yaml";
        let expected = format!("diff {files} --table=-a.b --threads=2 --wait=0 --fix-sql=- --quiet");
        assert_eq!(diff.arguments(2, false).join(" "), expected);
    }

    #[test]
    fn only_the_worker_can_say_equal_or_different() {
        let exited = |code| Ended::new(code, &format!("progress\ncommand terminated with exit code {code}\n"));
        let whole = "equal     shop.a: 1 row\nOf the tables, 1 equal, 0 different, 0 not decided (0.1 s).\n";
        for (ended, summary, has_fixes, expected) in [
            (Ended::new(0, "progress"), whole, false, Some(Verdict::Equal)),
            (exited(1), r#"{"verdict":"different"}"#, true, Some(Verdict::Different)),
            (exited(2), "", false, Some(Verdict::Trouble)),
            (Ended::new(0, ""), "equal     shop.a: 1 row\n", false, None),
            (Ended::new(0, ""), whole, true, None),
            (Ended::new(1, "error: unable to upgrade connection"), whole, false, None),
            (exited(1), "", false, None),
            (exited(101), whole, false, None),
            (exited(137), "", false, None),
        ] {
            assert_eq!(verdict(&ended, summary, has_fixes).ok(), expected, "{}", ended.stderr);
        }
    }
}
