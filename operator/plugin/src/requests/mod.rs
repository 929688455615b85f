//! The commands that add to `spec.requests`: say what will happen, ask, add, and wait for the outcome.
//!
//! A request names the very change or checkpoint that the user was shown, so whatever happens to the feed while they
//! read, it cannot drop anything else.

mod actions;
mod confirm;
mod list;
mod repeat;
mod rewind;

use changefeed_crds::resource::Request;
use jiff::Timestamp;
use serde_json::json;

pub use actions::{Reset, Resnapshot, Skip};
pub use rewind::Rewind;

use crate::cluster::{Feed, FeedName, Kubectl, Wait};
use crate::failure::{Exit, Failure, Result};
use crate::output::{Format, Palette, Tone, note, print, safe};

/// Status is written every few seconds at most, so a conflict seldom comes twice.
const ATTEMPTS: usize = 10;

#[derive(clap::Args)]
pub struct Common {
    /// The feed
    name: FeedName,
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
    /// Change nothing, and print the YAML to add to the feed's manifest
    #[arg(long)]
    dry_run: bool,
    /// The request's token, such as a ticket's name. With the same one again, nothing happens twice
    #[arg(long, value_name = "TOKEN")]
    request_token: Option<String>,
    #[command(flatten)]
    wait: Wait,
}

pub struct Plan {
    /// What will happen, a sentence to a line.
    effects: Vec<String>,
    /// Without their tokens.
    requests: Vec<Request>,
}

pub trait Action {
    /// As `status.requests` has it.
    fn name(&self) -> &'static str;
    fn common(&self) -> &Common;
    fn plan(&self, feed: &Feed, now: Timestamp) -> Result<Plan>;
}

pub fn execute(action: &impl Action, kubectl: &Kubectl, output: Option<Format>) -> Result<()> {
    let (common, now) = (action.common(), Timestamp::now());
    let feed = kubectl.feed(&common.name.0)?;
    if let Some(handled) = common.request_token.as_ref().and_then(|token| feed.outcome(token)) {
        let requests = repeat::earlier(action, &feed, handled, now)?;
        note(&safe(&format!("The token {} has been handled before, so nothing is added.", handled.token)));
        return follow(kubectl, feed, &requests, &common.wait, output);
    }
    let Plan { effects, mut requests } = action.plan(&feed, now)?;
    let has_reset = feed.waiting_requests().any(|(_, action)| action == "reset");
    if is_lost(&feed) && !has_reset && requests.iter().all(|request| request.reset.is_none()) {
        let failure =
            Failure::new(Exit::Unfit, format!("{feed} has no checkpoint that it can use, so only a reset acts"));
        return Err(failure.advise(format!("It takes the flags of rewind too: {}", kubectl.suggest("reset", &feed))));
    }
    list::give_tokens(&mut requests, &feed, common.request_token.as_deref(), now);
    confirm::explain(&feed, &effects, &requests, now);
    if common.dry_run {
        return output.unwrap_or(Format::Yaml).print(&json!({"spec": {"requests": requests}}));
    }
    if !common.yes {
        // Nobody is asked about what the API server would refuse, or what they have no right to do.
        add(kubectl, feed.clone(), &requests, true)?;
        confirm::ask()?;
    }
    let feed = add(kubectl, feed, &requests, false)?;
    let tokens: Vec<_> = requests.iter().map(|request| request.token.as_str()).collect();
    note(&safe(&format!("Added {} to spec.requests.", tokens.join(" and "))));
    follow(kubectl, feed, &requests, &common.wait, output)
}

/// Waits for the outcomes of requests that the feed has, and prints them.
fn follow(kubectl: &Kubectl, feed: Feed, requests: &[Request], wait: &Wait, output: Option<Format>) -> Result<()> {
    let tokens: Vec<_> = requests.iter().map(|request| &request.token).collect();
    let is_handled = |feed: &Feed| tokens.iter().all(|token| feed.outcome(token).is_some());
    if is_handled(&feed) {
        return report(&feed, &tokens, output);
    }
    if feed.is_suspended() || wait.no_wait {
        let (purpose, verb) =
            if feed.is_suspended() { ("It waits for", "resume") } else { ("For the outcome", "status") };
        note(&safe(&format!("{purpose}: {}", kubectl.suggest(verb, &feed))));
        return output.map_or(Ok(()), |format| format.print(&json!(requests)));
    }
    let is_over = |feed: &Feed| is_handled(feed) || obstacle(feed, requests).is_some();
    let feed = wait.until(kubectl, feed, "the outcome", is_over).map_err(|failure| {
        failure.advise("A request that is in spec.requests stays there, and is handled as soon as the worker can.")
    })?;
    let reported = report(&feed, &tokens, output);
    if let Some(obstacle) = obstacle(&feed, requests) {
        return Err(Failure::new(Exit::Unfit, obstacle).advise(kubectl.suggest("status", &feed)));
    }
    if feed.is("Stalled") {
        note(&format!("The feed is {}: {}\n{}", feed.state(), safe(feed.message()), kubectl.suggest_remedy(&feed)));
    }
    reported
}

fn is_lost(feed: &Feed) -> bool {
    feed.is_observed() && matches!(feed.reason(), "ErrCheckpointLost" | "ErrCheckpointUnreadable")
}

/// The write names the version that it was made from, so it cannot undo someone else's edit.
fn add(kubectl: &Kubectl, mut feed: Feed, requests: &[Request], is_trial: bool) -> Result<Feed> {
    for _ in 0..ATTEMPTS {
        let list = list::with(&feed, requests)?;
        let patch = json!({"metadata": {"resourceVersion": feed.version()}, "spec": {"requests": list}});
        match kubectl.patch(&feed, &patch, is_trial)? {
            Some(patched) => return Ok(patched),
            None => feed = kubectl.refresh(&feed)?,
        }
    }
    Err(Failure::new(Exit::Failed, format!("{feed} keeps changing, and nothing was added; try again")))
}

/// Why waiting longer would not help.
fn obstacle(feed: &Feed, requests: &[Request]) -> Option<String> {
    let request = requests.iter().find(|request| feed.outcome(&request.token).is_none())?;
    // Among several workers, the one that the skip is for may yet have to start.
    let blocking = feed.status.blocked_by.as_ref().filter(|_| feed.workers() == 1);
    let other_change = blocking.filter(|it| request.skip.as_ref().is_some_and(|own| own.change != it.id));
    let cause = if !feed.waiting_requests().any(|(token, _)| token == request.token) {
        "someone has removed it from spec.requests, perhaps a GitOps tool; --dry-run prints it for Git".to_owned()
    } else if feed.is_suspended() {
        "it waits, since the feed has been suspended".to_owned()
    } else if feed.reason() == "ErrInvalidSpec" {
        format!("it waits until the spec is corrected: {}", safe(feed.message()))
    } else if is_lost(feed) && feed.message().contains(" needs the rewind ") {
        format!("it waits for another rewind: {}", safe(feed.message()))
    } else {
        format!("it waits, since the feed is now stopped at another change: {}", safe(&other_change?.description))
    };
    Some(format!("{} has no outcome: {cause}", request.token))
}

fn report(feed: &Feed, tokens: &[&String], output: Option<Format>) -> Result<()> {
    let outcomes: Vec<_> = tokens.iter().filter_map(|token| feed.outcome(token)).collect();
    let palette = Palette::of_stdout();
    let printed = match output {
        Some(format) => format.print(&json!(outcomes)),
        None => outcomes.iter().try_for_each(|handled| {
            let tone = if handled.outcome == "Applied" { Tone::Good } else { Tone::Bad };
            print(&format!("{}: {}", palette.paint(tone, &handled.outcome), safe(&handled.message)))
        }),
    };
    if outcomes.iter().any(|handled| handled.outcome != "Applied") {
        return Err(Failure::silent(Exit::Unfit));
    }
    printed
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{feed, handled};

    #[test]
    fn waiting_ends_when_it_cannot_help() {
        let skip = json!({"token": "t", "skip": {"change": "log-1"}});
        let requests = [serde_json::from_value(skip.clone()).unwrap()];
        let obstacle = |change| obstacle(&feed(change), &requests).unwrap_or_default();
        let blocked_by =
            |id| json!({"spec": {"requests": [skip]}, "status": {"blockedBy": {"id": id, "description": "d"}}});

        assert_eq!(obstacle(blocked_by("log-1")), "");
        assert_eq!(obstacle(json!({"status": {"requests": [handled("t", "Applied")]}})), "");
        assert!(obstacle(blocked_by("log-2")).contains("another change"));
        assert!(obstacle(json!({})).contains("removed"));
        assert!(obstacle(json!({"spec": {"requests": [skip], "suspend": true}})).contains("suspended"));
    }
}
