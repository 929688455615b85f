//! `rewind`

use changefeed_crds::resource::{self, Request};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Action, Common, Plan};
use crate::cluster::{Feed, items};
use crate::failure::{Exit, Failure, Result};
use crate::units::{parse_duration, span};

#[derive(clap::Args)]
#[command(mut_group("place", |group| group.required(true)))]
pub struct Rewind {
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("place"))]
pub struct Place {
    /// Go on with what was committed at this time, such as 2026-01-31T12:00:00Z, or this long ago, such as 15m
    #[arg(long, group = "place", value_name = "TIME", value_parser = parse_time)]
    to_time: Option<Timestamp>,
    /// Go on with every transaction that is not in this set
    #[arg(long, group = "place", value_name = "SET", value_parser = parse_gtid_set)]
    to_gtid_set: Option<String>,
    /// Go on in this binlog file, such as binlog.000012
    #[arg(long, group = "place", value_name = "NAME", requires = "to_offset")]
    to_file: Option<String>,
    /// Where in that file a transaction begins; 4 is its start
    #[arg(long, value_name = "N", conflicts_with_all = ["to_time", "to_gtid_set", "to_offsets", "to_earliest", "to_latest"])]
    #[arg(value_parser = clap::value_parser!(i64).range(4..))]
    to_offset: Option<i64>,
    /// Go on at these offsets of a Kafka source: one for each partition, in the order of any source.partitions
    #[arg(long, group = "place", value_name = "N,N,...", value_delimiter = ',')]
    #[arg(value_parser = clap::value_parser!(i64).range(0..))]
    to_offsets: Vec<i64>,
    /// Go on at the start of the oldest binlog file, or at a topic's oldest messages
    #[arg(long, group = "place")]
    to_earliest: bool,
    /// Go on at the end of the binlog or the topic
    #[arg(long, group = "place")]
    to_latest: bool,
}

fn parse_time(text: &str) -> std::result::Result<Timestamp, String> {
    let ago =
        || Timestamp::from_second(Timestamp::now().checked_sub(parse_duration(text).ok()?).ok()?.as_second()).ok();
    let advice = "write a time with its zone, such as 2026-01-31T12:00:00Z, or how long ago, such as 15m";
    text.parse().ok().or_else(ago).ok_or_else(|| advice.to_owned())
}

/// Only the worker knows which kind of server it is for.
fn parse_gtid_set(text: &str) -> std::result::Result<String, &'static str> {
    let is_like_one = text.trim_start().starts_with(|first: char| first.is_ascii_hexdigit()) && text.contains('-');
    is_like_one.then(|| text.to_owned()).ok_or("write it as @@gtid_executed has it, or MariaDB's @@gtid_binlog_pos")
}

impl Action for Rewind {
    fn name(&self) -> &'static str {
        "rewind"
    }

    fn common(&self) -> &Common {
        &self.common
    }

    fn plan(&self, feed: &Feed, now: Timestamp) -> Result<Plan> {
        self.place.plan(feed, now)?.ok_or_else(|| Failure::new(Exit::Usage, "say where to go on, as with --to-time"))
    }
}

impl Place {
    /// `None` if no place is given.
    pub fn plan(&self, feed: &Feed, now: Timestamp) -> Result<Option<Plan>> {
        if feed.reads_topic() && (self.to_gtid_set.is_some() || self.to_file.is_some()) {
            return Err(Failure::new(Exit::Usage, format!("{feed} reads a topic; use --to-offsets or --to-time")));
        }
        let (to, place) = match (self.to_time, &self.to_gtid_set, &self.to_file, self.to_offset) {
            (Some(time), ..) if time.duration_since(now).as_secs() > 60 => {
                return Err(Failure::new(Exit::Usage, format!("{time} is in the future; it is now {now:.0}")));
            }
            (Some(time), ..) => (json!({"timestamp": time}), format!("with what was committed at {time}")),
            (_, Some(set), ..) => (json!({"gtid-set": set}), format!("with every transaction that is not in {set}")),
            (_, _, Some(file), Some(offset)) => {
                (json!({"file": file, "offset": offset}), format!("at {file}:{offset}"))
            }
            _ if !self.to_offsets.is_empty() => self.offsets(feed)?,
            _ if self.to_earliest && feed.reads_topic() => (json!("earliest"), "at the oldest messages".to_owned()),
            _ if self.to_latest && feed.reads_topic() => (json!("latest"), "at the topic's end".to_owned()),
            _ if self.to_earliest => (json!("earliest"), "at the start of the oldest binlog file".to_owned()),
            _ if self.to_latest => (json!("latest"), "at the binlog's end".to_owned()),
            _ => return Ok(None),
        };
        let to = serde_json::from_value(to).map_err(|error| Failure::new(Exit::Usage, error.to_string()))?;

        let checkpoint = feed.status.checkpoint.as_ref();
        let mut effects = Vec::from_iter(
            checkpoint.map(|it| format!("By its status, it has delivered up to {} ({}).", it.time.0, it.position)),
        );
        effects.push(format!("It will go on {place}."));
        let back = self.to_time.zip(checkpoint).map(|(time, checkpoint)| checkpoint.time.0.duration_since(time));
        match back.filter(|back| !back.is_negative()) {
            Some(back) => effects.push(format!(
                "That is {} back. Consumers get every change since then AGAIN, under exactly-once too.",
                span(back.as_secs())
            )),
            None if self.to_latest => {
                effects.push("Consumers NEVER get the changes that are undelivered by then.".to_owned())
            }
            // A running feed may have passed the place since its status was written.
            None => effects.extend([
                "If that is before its position, consumers get the changes in between AGAIN.".to_owned(),
                "If that is after its position, they NEVER get the changes in between.".to_owned(),
            ]),
        }
        if feed.status.copy.as_ref().is_some_and(|copy| !copy.complete) {
            effects.push("A table that is being copied starts over.".to_owned());
        }
        let request = Request { rewind: Some(resource::Rewind { to }), ..Request::default() };
        Ok(Some(Plan { effects, requests: vec![request] }))
    }

    /// The API server cannot count them, and a request that is invalid would stop the feed.
    fn offsets(&self, feed: &Feed) -> Result<(Value, String)> {
        let (picked, given) = (items(&feed.spec()["source"]["partitions"]), self.to_offsets.len());
        if !feed.reads_topic() {
            return Err(Failure::new(Exit::Usage, format!("{feed} reads a binlog; use --to-gtid-set or --to-file")));
        }
        if !picked.is_empty() && picked.len() != given {
            let message = format!("--to-offsets has {given} entries, and source.partitions has {}", picked.len());
            return Err(Failure::new(Exit::Usage, message));
        }
        let place = |(index, offset): (usize, &i64)| {
            format!("offset {offset} of partition {}", picked.get(index).unwrap_or(&json!(index)))
        };
        let places: Vec<_> = self.to_offsets.iter().enumerate().map(place).collect();
        Ok((json!({"offsets": self.to_offsets}), format!("at {}", places.join(", "))))
    }
}
