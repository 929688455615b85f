//! Telling the user what will happen, and asking.

use std::io::{IsTerminal, Write};

use changefeed_crds::resource::Request;
use jiff::Timestamp;

use crate::cluster::Feed;
use crate::failure::{Exit, Failure, Result};
use crate::output::{note, safe};
use crate::prose::wrap;

pub fn explain(feed: &Feed, effects: &[String], requests: &[Request], now: Timestamp) {
    let mut lines = effects.to_vec();
    for (token, action) in feed.waiting_requests() {
        if requests.iter().all(|own| own.token != token) {
            lines.push(format!("An earlier request still waits: {action} ({token})."));
        }
    }
    lines.extend(feed.doubt(now).map(|doubt| format!("The status may be wrong: {doubt}.")));
    lines.push(match feed.is_suspended() {
        true => "The feed is suspended, so this happens when it is resumed.".to_owned(),
        false if feed.workers() > 1 => "All workers restart to do this.".to_owned(),
        false => "The worker restarts to do this.".to_owned(),
    });
    note(&safe(&format!("Feed {feed}:")));
    lines.iter().flat_map(|line| wrap(line, "  ")).for_each(|line| note(&format!("  {}", safe(&line))));
}

/// Only a yes that is typed at a terminal counts.
pub fn ask() -> Result<()> {
    if !std::io::stdin().is_terminal() {
        let failure = Failure::new(Exit::Unconfirmed, "there is no terminal to ask at, so nothing was changed");
        return Err(failure.advise("To go ahead, add --yes."));
    }
    let _ = write!(std::io::stderr(), "Go ahead? [y/N] ");
    let mut answer = String::new();
    let _ = std::io::stdin().read_line(&mut answer);
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Failure::new(Exit::Unconfirmed, "not confirmed, so nothing was changed")),
    }
}
