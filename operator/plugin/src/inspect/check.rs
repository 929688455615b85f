//! `check`

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use changefeed_crds::Changefeed;
use changefeed_crds::manifest::{Manifest, parse_feed};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::visit::{PodFlags, Visit, outcome};
use crate::cluster::{Feed, FeedName, Kubectl};
use crate::failure::{Exit, Failure, Result};
use crate::output::{Format, Palette, Tone, note, print, safe};
use crate::prose::{Advice, sentences, wrap};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("subject").required(true))]
pub struct Check {
    /// The feed, which need not be running
    #[arg(group = "subject")]
    name: Option<FeedName>,
    /// Check a feed that is not applied yet; - is standard input. Secrets in the file beat the cluster's
    #[arg(short, long, group = "subject", value_name = "FILE")]
    filename: Option<PathBuf>,
    #[command(flatten)]
    pod: PodFlags,
}

/// What `changefeed-worker check --json` prints.
#[derive(Deserialize, Serialize)]
struct Findings {
    problems: Vec<Problem>,
    warnings: Vec<String>,
}

#[derive(Deserialize, Serialize)]
struct Problem {
    reason: String,
    message: String,
    remedy: String,
}

impl Check {
    pub fn execute(self, kubectl: &Kubectl, output: Option<Format>) -> Result<()> {
        let live = self.name.map(|FeedName(name)| kubectl.feed(&name)).transpose()?;
        let (feed, mut objects) = match &live {
            Some(live) => (super::definition(live)?, Vec::new()),
            None => as_if_applied(kubectl, &self.filename.unwrap_or_default())?,
        };
        objects.push(json!(feed));

        let visit = Visit::begin(kubectl, &feed, &[], "check", &self.pod)?;
        // Through a pipe, the file's Secrets are stored nowhere.
        let mut running = visit.run(&["check", "/dev/stdin", "--json"])?;
        running.send(&json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string());
        let (printed, ended) = (running.read_all(), running.end());
        drop(visit);
        let mut findings: Findings = serde_json::from_str(&printed).or_else(|error| {
            outcome(&ended)?;
            Err(Failure::new(Exit::Failed, format!("the worker's findings cannot be read: {error}")))
        })?;

        let subject = Feed::read(json!(feed))?;
        for Problem { remedy, .. } in &mut findings.problems {
            for verb in ["reset", "rewind", "resnapshot", "skip"] {
                *remedy = remedy.replace(&format!("kubectl changefeed {verb} NAME"), &kubectl.suggest(verb, &subject));
            }
        }
        let shown = match output {
            Some(format) => format.print(&json!(findings)),
            None => print(&render(&findings, Palette::of_stdout())),
        };
        if !findings.problems.is_empty() {
            return Err(Failure::silent(Exit::Unfit));
        }
        if let Some(live) = live.filter(|live| live.error().is_some()) {
            let (reason, status) = (live.reason(), kubectl.suggest("status", &live));
            note(&safe(&format!("But the feed reports {reason}, which a check cannot see: {status}")));
        }
        shown
    }
}

/// The file's feed and its Secrets. The API server judges the feed, and gives it its namespace and its uid.
fn as_if_applied(kubectl: &Kubectl, file: &Path) -> Result<(Changefeed, Vec<Value>)> {
    let manifest = read(file).map_err(|cause| Failure::new(Exit::Usage, format!("{}: {cause}", file.display())))?;
    let mut feed = manifest.feed.clone();
    feed.metadata.uid = None;
    let applied = Feed::read(kubectl.json(&["apply", "--dry-run=server", "--filename=-"], &json!(feed).to_string())?)?;
    feed.metadata = parse_feed(&applied.object).map_err(|error| Failure::new(Exit::Unfit, error.to_string()))?.metadata;

    let mut secrets = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (secret, key, value) in manifest.secrets() {
        secrets.entry(secret).or_default().insert(key, BASE64_STANDARD.encode(value));
    }
    let secret = |(name, data)| json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "data": data});
    Ok((feed, secrets.into_iter().map(secret).collect()))
}

fn read(file: &Path) -> std::result::Result<Manifest, Box<dyn std::error::Error>> {
    let manifest = if file == "-" { Manifest::read(std::io::stdin())? } else { Manifest::read(File::open(file)?)? };
    // Only here can an error name its line.
    manifest.settings()?;
    Ok(manifest)
}

fn render(Findings { problems, warnings }: &Findings, palette: Palette) -> String {
    let mut lines = Vec::new();
    for warning in warnings {
        lines.extend(wrap(&format!("warning: {warning}"), "  ").iter().map(|line| palette.paint(Tone::Wary, line)));
    }
    for Problem { reason, message, remedy } in problems {
        lines.extend(wrap(&format!("{reason}: {message}"), "").iter().map(|line| palette.paint(Tone::Bad, line)));
        for Advice { words, command } in sentences(remedy) {
            lines.extend(wrap(words, "").iter().map(|line| format!("  {}", safe(line))));
            lines.extend(command.map(|command| format!("    {}", palette.paint(Tone::Command, command))));
        }
    }
    lines.push(match problems.len() {
        0 => palette.paint(Tone::Good, "The source, its tables and the sink pass every check."),
        _ => palette.paint(Tone::Bad, "The feed cannot run until that is mended."),
    });
    lines.join("\n")
}
