//! `reset`, `skip` and `resnapshot`

use changefeed_crds::filter::TableFilter;
use changefeed_crds::resource::{self, Request};
use jiff::Timestamp;

use super::rewind::Place;
use super::{Action, Common, Plan, is_lost};
use crate::cluster::Feed;
use crate::failure::{Exit, Failure, Result};
use crate::output::safe;

const EVERY_TABLE: &str = "*.*";
const NO_DELETES: &str = "A copy sends no delete for a row that is gone.";

#[derive(clap::Args)]
pub struct Reset {
    /// Then copy every table again, so that consumers get the rows that changed in the gap
    #[arg(long)]
    resnapshot: bool,
    /// The checkpoint to give up, instead of the one that status names
    #[arg(long, value_name = "ID")]
    checkpoint: Option<String>,
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    common: Common,
}

impl Action for Reset {
    fn name(&self) -> &'static str {
        "reset"
    }

    fn common(&self) -> &Common {
        &self.common
    }

    fn plan(&self, feed: &Feed, now: Timestamp) -> Result<Plan> {
        let last = feed.status.checkpoint.as_ref();
        // A suspended feed has no worker to say whether it could resume. One that can refuses the request.
        let of_suspended = last.map(|checkpoint| &checkpoint.id).filter(|_| feed.is_suspended());
        let Some(checkpoint) = self.checkpoint.as_ref().or(feed.status.resettable.as_ref()).or(of_suspended) else {
            return Err(not_needed(feed, "is not stopped by anything that a reset cures")
                .advise("To move a feed's position, use rewind. To copy tables again, use resnapshot."));
        };
        let gap = last.map_or("its last checkpoint".to_owned(), |it| format!("{} ({})", it.time.0, it.position));
        let mut effects = vec![format!("It will give up checkpoint {checkpoint}.")];
        let reset = resource::Reset { checkpoint: checkpoint.clone() };
        let mut requests = vec![Request { reset: Some(reset), ..Request::default() }];
        if let Some(rewind) = self.place.plan(feed, now)? {
            effects.extend(rewind.effects);
            effects.push("If the server cannot serve that place, the feed stays where it is.".to_owned());
            requests.extend(rewind.requests);
        } else if feed.reason() == "ErrOffsetsLost" {
            effects.push(
                "It will go on with the oldest messages that remain. Consumers NEVER get those that are gone."
                    .to_owned(),
            );
        } else if feed.reads_topic() && feed.is_suspended() {
            effects.push(
                "If offsets were deleted, it goes on with the oldest messages that remain, and else from now."
                    .to_owned(),
            );
            effects.push(format!("Consumers NEVER get what that leaves out of the changes since {gap}."));
        } else {
            effects.push(format!("It will go on from now. Consumers NEVER get the undelivered changes since {gap}."));
        }
        let copies_at_first = feed.spec()["source"]["mode"] != "follow";
        if feed.reads_topic() {
            return if self.resnapshot { Err(nothing_to_copy(feed)) } else { Ok(Plan { effects, requests }) };
        } else if is_lost(feed) && copies_at_first {
            effects.push(format!("As at its first start, it copies every row AGAIN. {NO_DELETES}"));
        } else if self.resnapshot {
            effects.push(format!("Then they get every row of every captured table AGAIN. {NO_DELETES}"));
        } else if feed.is_suspended() && copies_at_first {
            effects.push(format!("If the checkpoint turns out to be lost, it copies every row AGAIN. {NO_DELETES}"));
        } else {
            effects.push("Nothing is copied. With --resnapshot they would get every row as it is now.".to_owned());
        }
        requests.extend(self.resnapshot.then(|| copy(vec![EVERY_TABLE.to_owned()])));
        Ok(Plan { effects, requests })
    }
}

#[derive(clap::Args)]
pub struct Skip {
    /// The change's id, instead of the one that status names. In a script, it keeps --yes to that one change
    #[arg(long, value_name = "ID")]
    change: Option<String>,
    #[command(flatten)]
    common: Common,
}

impl Action for Skip {
    fn name(&self) -> &'static str {
        "skip"
    }

    fn common(&self) -> &Common {
        &self.common
    }

    fn plan(&self, feed: &Feed, _: Timestamp) -> Result<Plan> {
        let named = feed.blocking().find(|blocking| Some(&blocking.id) == self.change.as_ref());
        let (change, description) = match (&self.change, named.or(feed.blocking().next())) {
            (Some(id), Some(blocking)) if *id != blocking.id => {
                let message = format!("{feed} is stopped at {}, not at {id}", blocking.id);
                return Err(Failure::new(Exit::Unfit, message));
            }
            (_, Some(blocking)) => (blocking.id.clone(), blocking.description.clone()),
            (Some(id), None) => (id.clone(), format!("the change {id}")),
            (None, None) => return Err(not_needed(feed, "is not stopped at a row or a statement that can be skipped")),
        };
        let record = match feed.spec()["sink"]["dead-letter-topic"].as_str() {
            Some(topic) => format!("It is recorded in status, in an Event and in topic {topic}."),
            None if feed.writes_files() || feed.writes_tables() => {
                "It is noted in status and in an Event, but not kept.".to_owned()
            }
            None => {
                "It is noted in status and in an Event, but not kept: there is no sink.dead-letter-topic.".to_owned()
            }
        };
        let effects = vec![
            format!("It will leave out {description}."),
            "Consumers NEVER get this change. Later ones still come, also of the same row.".to_owned(),
            record,
        ];
        Ok(Plan { effects, requests: vec![Request { skip: Some(resource::Skip { change }), ..Request::default() }] })
    }
}

#[derive(clap::Args)]
pub struct Resnapshot {
    /// A table such as shop.orders, or a pattern such as 'shop.*'; may be repeated
    #[arg(long = "table", required = true, value_name = "PATTERN", value_parser = parse_pattern)]
    tables: Vec<String>,
    #[command(flatten)]
    common: Common,
}

fn parse_pattern(text: &str) -> std::result::Result<String, String> {
    TableFilter::parse(&[text.to_owned()]).map(|_| text.to_owned()).map_err(|error| error.to_string())
}

impl Action for Resnapshot {
    fn name(&self) -> &'static str {
        "resnapshot"
    }

    fn common(&self) -> &Common {
        &self.common
    }

    fn plan(&self, feed: &Feed, _: Timestamp) -> Result<Plan> {
        if feed.reads_topic() {
            return Err(nothing_to_copy(feed));
        }
        let effects = vec![
            format!("It will copy the captured tables that match {}, while changes go on.", self.tables.join(", ")),
            format!("Consumers get every row of them AGAIN. {NO_DELETES}"),
            "A table without a key starts with a truncate event, and may be locked for a moment.".to_owned(),
        ];
        Ok(Plan { effects, requests: vec![copy(self.tables.clone())] })
    }
}

fn copy(tables: Vec<String>) -> Request {
    Request { resnapshot: Some(resource::Resnapshot { tables }), ..Request::default() }
}

fn nothing_to_copy(feed: &Feed) -> Failure {
    Failure::new(Exit::Usage, format!("{feed} reads a topic, which has no rows to copy"))
        .advise("To read the topic again, use rewind with --to-earliest.")
}

fn not_needed(feed: &Feed, finding: &str) -> Failure {
    Failure::new(Exit::Unfit, format!("{feed} {finding}")).advise(format!(
        "It is {}: {}",
        feed.state(),
        safe(feed.message())
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::fixtures::{action, feed, now};

    /// The requests without their tokens, and the effects.
    fn plan(line: &str, change: Value) -> std::result::Result<(Value, String), Exit> {
        let Plan { effects, requests } = action(line).plan(&feed(change), now()).map_err(|failure| failure.exit)?;
        let without_token = |request| {
            let mut request = json!(request);
            request.as_object_mut().unwrap().remove("token");
            request
        };
        Ok((requests.into_iter().map(without_token).collect(), effects.join("\n")))
    }

    #[test]
    fn a_rewind_warns_of_a_loss_unless_it_surely_goes_back() {
        for (place, to, may_lose) in [
            ("--to-time 2026-01-31T12:45:00+01:00", json!({"timestamp": "2026-01-31T11:45:00Z"}), false),
            ("--to-time 2026-01-31T12:00:03Z", json!({"timestamp": "2026-01-31T12:00:03Z"}), true),
            ("--to-gtid-set 0-1-77", json!({"gtid-set": "0-1-77"}), true),
            ("--to-file binlog.000001 --to-offset 4", json!({"file": "binlog.000001", "offset": 4}), true),
            ("--to-earliest", json!("earliest"), true),
        ] {
            let (requests, effects) = plan(&format!("rewind orders {place}"), json!({})).unwrap();
            assert_eq!(requests, json!([{"rewind": {"to": to}}]));
            assert!(effects.contains("AGAIN") && effects.contains("NEVER") == may_lose, "{effects}");
        }
        assert_eq!(plan("rewind orders --to-time 2026-02-01T00:00:00Z", json!({})), Err(Exit::Usage));
    }

    #[test]
    fn a_reset_names_the_checkpoint_and_is_not_for_a_healthy_feed() {
        let (requests, _) = plan("reset orders --resnapshot", json!({"status": {"resettable": "c-0"}})).unwrap();
        assert_eq!(requests, json!([{"reset": {"checkpoint": "c-0"}}, {"resnapshot": {"tables": ["*.*"]}}]));
        let (requests, effects) = plan("reset orders", json!({"spec": {"suspend": true}})).unwrap();
        assert!(effects.contains("copies every row AGAIN"), "{effects}");
        assert_eq!(requests, json!([{"reset": {"checkpoint": "c-1"}}]));
        assert_eq!(plan("reset orders", json!({})), Err(Exit::Unfit));
        let (requests, _) = plan("reset orders --checkpoint c-2 --to-earliest", json!({})).unwrap();
        assert_eq!(requests, json!([{"reset": {"checkpoint": "c-2"}}, {"rewind": {"to": "earliest"}}]));
    }

    #[test]
    fn a_place_must_suit_the_source() {
        let topic = || json!({"spec": {"source": {"uri": "kafka://a/t", "partitions": [4, 2]}}});
        let (requests, effects) = plan("rewind orders --to-offsets 7,0", topic()).unwrap();
        assert_eq!(requests, json!([{"rewind": {"to": {"offsets": [7, 0]}}}]));
        assert!(effects.contains("at offset 7 of partition 4, offset 0 of partition 2"), "{effects}");
        assert!(!plan("reset orders --checkpoint c", topic()).unwrap().1.contains("cop"));
        for line in [
            "rewind orders --to-offsets 7",
            "rewind orders --to-gtid-set 0-1-7",
            "reset orders --checkpoint c --resnapshot",
        ] {
            assert_eq!(plan(line, topic()), Err(Exit::Usage), "{line}");
        }
        assert_eq!(plan("rewind orders --to-offsets 7", json!({})), Err(Exit::Usage));
    }

    #[test]
    fn a_skip_may_name_the_change_of_any_worker() {
        let change = |id| json!({"id": id, "description": "a row"});
        let line = json!({"index": 1, "state": "Blocked", "reason": "", "message": "", "blockedBy": change("log-2")});
        let blocked = json!({"status": {"blockedBy": change("log-1"), "workers": [line]}});
        assert_eq!(plan("skip orders --change log-2", blocked.clone()).unwrap().0[0]["skip"]["change"], "log-2");
        assert_eq!(plan("skip orders", blocked).unwrap().0[0]["skip"]["change"], "log-1");
    }

    #[test]
    fn a_skip_names_the_change_that_was_shown_and_no_other() {
        let blocked = json!({"status": {"blockedBy": {"id": "log-1", "description": "the row with id=4"}}});
        let (requests, effects) = plan("skip orders", blocked.clone()).unwrap();
        assert_eq!(requests, json!([{"skip": {"change": "log-1"}}]));
        assert!(effects.contains("the row with id=4"), "{effects}");
        let mut to_files = blocked.clone();
        to_files["spec"] = json!({"sink": {"uri": "s3://lake/orders"}});
        assert!(effects.contains("dead-letter-topic") && !plan("skip orders", to_files).unwrap().1.contains("topic"));
        assert_eq!(plan("skip orders --change log-2", blocked), Err(Exit::Unfit));
        assert_eq!(plan("skip orders", json!({})), Err(Exit::Unfit));
    }
}
