//! One feed on one screen. What a person must act on comes last, next to the prompt.

use changefeed_crds::resource::{CopyStatus, LimitsStatus, WorkerStatus};
use jiff::Timestamp;
use serde_json::Value;

use super::next;
use crate::cluster::{Feed, Kubectl, text};
use crate::output::{Palette, Tone};
use crate::prose::{Advice, sentences, wrap};
use crate::units::{ago, bytes, count, counted, span};

const LABEL_WIDTH: usize = 12;
const BAR_WIDTH: usize = 24;
const SHOWN_REQUESTS: usize = 3;
/// Of a position, and of what is past.
const SHOWN_CHARACTERS: usize = 200;

struct Screen {
    palette: Palette,
    lines: Vec<String>,
    last_label: &'static str,
}

impl Screen {
    /// A label stands only before the first of its rows.
    fn row(&mut self, label: &'static str, tone: Tone, value: &str) {
        let label = if std::mem::replace(&mut self.last_label, label) == label { "" } else { label };
        let label = self.palette.paint(Tone::Faint, &format!("{label:LABEL_WIDTH$}"));
        self.lines.push(format!("{label}{}", self.palette.paint(tone, value)));
    }

    fn paragraph(&mut self, label: &'static str, tone: Tone, text: &str) {
        wrap(text, "").iter().for_each(|line| self.row(label, tone, line));
    }

    /// One of several under a label.
    fn item(&mut self, label: &'static str, tone: Tone, text: &str) {
        wrap(text, "  ").iter().for_each(|line| self.row(label, tone, line));
    }

    fn gap(&mut self) {
        self.lines.push(String::new());
    }
}

pub fn render(feed: &Feed, kubectl: &Kubectl, now: Timestamp, palette: Palette) -> String {
    let mut screen = Screen { palette, lines: Vec::new(), last_label: "" };
    facts(&mut screen, feed, now);
    history(&mut screen, feed, now);
    trouble(&mut screen, feed, kubectl, now);
    screen.lines.join("\n")
}

pub fn tone(feed: &Feed, now: Timestamp) -> Tone {
    if feed.is_ready(now) {
        Tone::Good
    } else if feed.is("Stalled") {
        Tone::Bad
    } else {
        Tone::Wary
    }
}

fn facts(screen: &mut Screen, feed: &Feed, now: Timestamp) {
    let status = &feed.status;
    screen.row("Feed", Tone::Strong, &feed.to_string());
    let state = match feed.error() {
        Some(error) => format!("{} for {}", feed.state(), span(now.duration_since(error.time.0).as_secs())),
        None if feed.message().is_empty() => feed.state().to_owned(),
        None => format!("{}: {}", feed.state(), feed.message()),
    };
    screen.paragraph("State", tone(feed, now), &state);
    screen.row("Source", Tone::Plain, &end(&feed.spec()["source"]));
    screen.row("Sink", Tone::Plain, &end(&feed.spec()["sink"]));

    if let Some(lag) = &status.lag {
        screen.row("Lag", Tone::Plain, lag);
    }
    if let Some(rates) = &status.rates {
        let rates = format!("{}/s, {}/s", counted(rates.changes_per_second, "change"), bytes(rates.bytes_per_second));
        screen.row("Rates", Tone::Plain, &rates);
    }
    if let Some(checkpoint) = &status.checkpoint {
        if let Some(time) = checkpoint.known_time() {
            screen.row("Delivered", Tone::Plain, &format!("up to {time}"));
        }
        screen.row("Position", Tone::Plain, &shorten(&checkpoint.position));
    }
    if let Some(copy) = &status.copy {
        progress(copy).lines().for_each(|line| screen.row("Copy", Tone::Plain, line));
    }
    if let Some(limits) = &status.limits {
        sizes(limits).iter().for_each(|line| screen.row("Limits", Tone::Plain, line));
    }
    status.workers.iter().map(worker).for_each(|(tone, line)| screen.item("Workers", tone, &line));
}

fn history(screen: &mut Screen, feed: &Feed, now: Timestamp) {
    let handled = &feed.status.requests;
    for request in &handled[handled.len().saturating_sub(SHOWN_REQUESTS)..] {
        let tone = if request.outcome == "Applied" { Tone::Plain } else { Tone::Wary };
        let (outcome, when) = (request.outcome.to_lowercase(), ago(request.time.0, now));
        let line = format!("{} ({}) {outcome} {when}: {}", request.action, request.token, request.message);
        screen.item("Requests", tone, &shorten(&line));
    }
    for (token, action) in feed.waiting_requests() {
        let until = if feed.is_suspended() { " until the feed is resumed" } else { "" };
        screen.row("Requests", Tone::Wary, &format!("{action} ({token}) waits{until}"));
    }
    if let Some(error) = feed.status.last_error.as_ref().filter(|_| feed.error().is_none()) {
        let line = format!("{}, {}: {}", error.reason, ago(error.time.0, now), error.message);
        screen.paragraph("Last error", Tone::Faint, &shorten(&line));
    }
    for warning in &feed.status.warnings {
        screen.item("Warnings", Tone::Wary, warning);
    }
}

fn trouble(screen: &mut Screen, feed: &Feed, kubectl: &Kubectl, now: Timestamp) {
    let steps = next::steps(feed, kubectl, now);
    if !steps.is_empty() {
        screen.gap();
    }
    if let Some(error) = feed.error() {
        screen.paragraph("Error", Tone::Bad, &format!("{}: {}", error.reason, error.message));
        if let Some(change) = &feed.status.blocked_by {
            screen.paragraph("Blocked by", Tone::Plain, &format!("{} ({})", change.description, change.id));
        }
        for Advice { words, command } in sentences(&next::without_steps(&error.remedy, &steps)) {
            screen.paragraph("Remedy", Tone::Strong, words);
            command.into_iter().for_each(|command| screen.row("Remedy", Tone::Command, &format!("  {command}")));
        }
    }
    if let Some(doubt) = feed.doubt(now) {
        screen.paragraph("Outdated", Tone::Wary, &doubt);
    }
    let width = steps.iter().map(|(command, _)| command.len()).max().unwrap_or_default();
    for (command, purpose) in steps {
        screen.row("Next", Tone::Command, &format!("{command:width$}  # {purpose}"));
    }
}

fn shorten(text: &str) -> String {
    match text.char_indices().nth(SHOWN_CHARACTERS) {
        Some((end, _)) => format!("{}... (whole with -o yaml)", &text[..end]),
        None => text.to_owned(),
    }
}

/// A source's or a sink's URI without its parameters, and its protocol.
fn end(spec: &Value) -> String {
    let (address, parameters) = text(&spec["uri"]).split_once('?').unwrap_or((text(&spec["uri"]), ""));
    let protocol = parameters.split('&').find_map(|parameter| parameter.strip_prefix("protocol="));
    protocol.or(spec["protocol"].as_str()).map_or(address.to_owned(), |name| format!("{address}, as {name}"))
}

fn worker(line: &WorkerStatus) -> (Tone, String) {
    let (tone, is_well) = match line.state.as_str() {
        "Running" | "Finished" => (Tone::Plain, ["Streaming", "Finished"].contains(&line.reason.as_str())),
        "Blocked" | "Stalled" => (Tone::Bad, false),
        _ => (Tone::Wary, false),
    };
    let awaited: Vec<_> = line.waits_for.iter().map(i64::to_string).collect();
    let facts = [
        Some(if is_well || line.reason == line.state {
            line.state.clone()
        } else {
            format!("{} ({})", line.state, line.reason)
        }),
        line.share.as_deref().map(shorten),
        line.lag_seconds.map(|lag| format!("lag {}", span(lag))),
        line.changes_per_second.map(|rate| format!("{}/s", counted(rate, "change"))),
        (!awaited.is_empty()).then(|| format!("waits for {}", awaited.join(", "))),
        line.blocked_by.as_ref().map(|change| format!("at {}", change.id)),
    ];
    (tone, format!("{}: {}", line.index, Vec::from_iter(facts.into_iter().flatten()).join("; ")))
}

fn progress(copy: &CopyStatus) -> String {
    let (done, total, rows) = (count(copy.tables_done), count(copy.tables_total), count(copy.rows));
    if copy.complete {
        return format!("complete: {} of {}", counted(copy.rows, "row"), counted(copy.tables_total, "table"));
    }
    // The estimate can be far off, and only a complete copy is at 100%.
    let share = match copy.estimated_rows {
        ..=0 => copy.tables_done as f64 / copy.tables_total.max(1) as f64,
        estimate => copy.rows as f64 / estimate as f64,
    }
    .clamp(0.0, 0.99);
    let filled = (share * BAR_WIDTH as f64) as usize;
    let bar = format!("[{}{}] {}%", "#".repeat(filled), "-".repeat(BAR_WIDTH - filled), (share * 100.0) as u8);
    let left = copy.time_left.as_ref().map(|time| format!(", {time} left")).unwrap_or_default();
    format!("{bar}{left}\n{done} of {total} tables, {rows} of about {} rows", count(copy.estimated_rows))
}

fn sizes(limits: &LimitsStatus) -> Vec<String> {
    let mut lines = Vec::new();
    for limit in &limits.topics {
        let origin = match limit.source.as_str() {
            "Topic" => "its max.message.bytes",
            "Broker" => "the broker's message.max.bytes",
            "Fallback" => "assumed, since its settings cannot be read",
            other => other,
        };
        lines.push(format!("topic {} takes {} ({origin})", limit.topic, bytes(limit.max_message_bytes)));
    }
    lines.push(format!("max-message-bytes is {}", bytes(limits.max_message_bytes)));
    lines
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fixtures::{feed, handled, now, stalled};

    fn plain(feed: &Feed) -> String {
        render(feed, &Kubectl::default(), now(), Palette::default())
    }

    #[test]
    fn a_copying_feed_shows_every_fact() {
        let topics = [json!({"topic": "orders", "maxMessageBytes": 1_048_588, "source": "Broker"})];
        let feed = feed(json!({
            "spec": {"requests": [{"token": "a", "skip": {}}, {"token": "b", "resnapshot": {}}]},
            "status": {
                "rates": {"changesPerSecond": 1204, "bytesPerSecond": 1_300_000},
                "copy": {
                    "complete": false, "tablesDone": 3, "tablesTotal": 7, "rows": 120_000, "estimatedRows": 480_000,
                    "timeLeft": "5m0s",
                },
                "limits": {"maxMessageBytes": 10 << 20, "topics": topics},
                "requests": [handled("a", "Applied")],
                "warnings": ["one", "two"],
            },
        }));
        let expected = "\
Feed        shop/orders
State       Running: following the source
Source      mysql://mysql:3306
Sink        kafka://kafka:9092/orders, as debezium
Lag         1s
Rates       1,204 changes/s, 1.2 MiB/s
Delivered   up to 2026-01-31T12:00:00Z
Position    binlog.000002:157
Copy        [######------------------] 25%, 5m0s left
            3 of 7 tables, 120,000 of about 480,000 rows
Limits      topic orders takes 1 MiB (the broker's message.max.bytes)
            max-message-bytes is 10 MiB
Requests    skip (a) applied 1h0m ago: done
            resnapshot (b) waits
Warnings    one
            two";
        assert_eq!(plain(&feed), expected);
    }

    #[test]
    fn a_blocked_feed_ends_with_its_remedy_and_what_to_type() {
        let change = json!({"id": "r-1", "description": "the row with id=\x1b[2J\nNext rm"});
        let error = json!({"remedy": "Raise the limit (or use `kubectl changefeed skip x`): kafka-configs.sh --alter"});
        let screen =
            plain(&stalled("ErrMessageTooLarge", json!({"status": {"blockedBy": change, "lastError": error}})));
        let expected = r"
Error       ErrMessageTooLarge: it went wrong
Blocked by  the row with id=\u001b[2J\nNext rm (r-1)
Remedy      Raise the limit:
              kafka-configs.sh --alter
Next        kubectl changefeed skip orders -n shop  # last resort: never deliver this change";
        assert!(screen.ends_with(expected), "{screen}");
    }

    #[test]
    fn each_worker_has_a_line() {
        let workers = json!([
            {"index": 0, "state": "Running", "reason": "Streaming", "message": "", "share": "partitions 0, 3",
             "lagSeconds": 1, "changesPerSecond": 1204},
            {"index": 1, "state": "Running", "reason": "WaitingForWorkers", "message": "", "waitsFor": [2]},
            {"index": 2, "state": "Blocked", "reason": "ErrMessageTooLarge", "message": "",
             "blockedBy": {"id": "r-1", "description": "a row"}},
        ]);
        let source = json!({"uri": "kafka://tidb/changes?protocol=simple"});
        let feed = stalled("ErrMessageTooLarge", json!({"spec": {"source": source}, "status": {"workers": workers}}));
        let expected = "
Workers     0: Running; partitions 0, 3; lag 1s; 1,204 changes/s
            1: Running (WaitingForWorkers); waits for 2
            2: Blocked (ErrMessageTooLarge); at r-1
";
        let screen = plain(&feed);
        assert!(screen.contains(expected) && screen.contains("kafka://tidb/changes, as simple"), "{screen}");
        assert_eq!(feed.ailing_worker(), Some(2));
    }

    #[test]
    fn a_bar_is_never_full_before_the_copy_is_complete() {
        for (rows, estimate, start) in
            [(900, 10, "[#######################-] 99%"), (5, 0, "[------------------------] 0%")]
        {
            let copy =
                json!({"complete": false, "tablesDone": 0, "tablesTotal": 0, "rows": rows, "estimatedRows": estimate});
            let shown = progress(&serde_json::from_value(copy).unwrap());
            assert!(shown.starts_with(start), "{shown}");
        }
    }
}
