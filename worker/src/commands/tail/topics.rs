//! Which of a cluster's topics are the feed's. An expression such as `{schema}.{table}` also fits other people's.

use std::collections::HashSet;

use changefeed_crds::settings::{Matcher, Settings, reserved_topic};
use changefeed_model::Result;

use crate::feed::Feed;

/// Marks the table's place in a topic's name.
const TABLE: &str = "-the-table-";

#[derive(Default)]
pub struct Topics {
    /// Each `*` stands for any text.
    patterns: Vec<String>,
    /// Those of the tables that the feed has at its checkpoint.
    present: HashSet<String>,
    /// A database, and what stands before and after a table's name in one of its topics.
    shapes: Vec<[String; 3]>,
}

impl Topics {
    pub fn named(patterns: Vec<String>) -> Self {
        Self { patterns, ..Self::default() }
    }

    /// A router of the dialect `connect` may lead elsewhere.
    pub async fn of(feed: &Feed) -> Result<Self> {
        let settings = &feed.settings;
        let mut topics = Self::named(match feed.connect_settings().and_then(|connect| connect.topics.as_ref()) {
            Some(topics) => vec![topics.prefix.clone(), format!("{}.*", topics.prefix)],
            None => Vec::from_iter(settings.sink.kafka().and_then(|kafka| kafka.topic.clone())),
        });
        let (open, fixed): (Vec<_>, _) = settings.routing.topic_patterns().into_iter().partition(|it| it.contains('*'));
        topics.patterns.extend(fixed);
        if !open.is_empty()
            && let Some(checkpoint) = feed.destination().read().await?.checkpoint
        {
            let catalog = &checkpoint.position.boundary.catalog;
            topics.present.extend(catalog.tables.keys().filter_map(|it| topic_of(settings, &it.schema, &it.table)));
            for expression in settings.routing.dispatchers.iter().filter_map(|rule| rule.topic.as_ref()) {
                topics.shapes.extend(catalog.databases.keys().filter_map(|schema| {
                    let topic = expression.topic(schema, TABLE);
                    topic.rsplit_once(TABLE).map(|(before, after)| [schema.as_str(), before, after].map(str::to_owned))
                }));
            }
        }
        Ok(topics)
    }

    pub fn surely_include(&self, topic: &str) -> bool {
        self.present.contains(topic) || self.patterns.iter().any(|pattern| matches(pattern, topic))
    }

    /// Whether a table that has been dropped or renamed could have had it.
    pub fn may_include(&self, settings: &Settings, topic: &str) -> bool {
        let leads_there = |[schema, before, after]: &[String; 3]| {
            let table = topic.strip_prefix(before).and_then(|rest| rest.strip_suffix(after));
            table.and_then(|table| topic_of(settings, schema, table)).is_some_and(|own| own == topic)
        };
        settings.sink.kafka().is_some_and(|kafka| reserved_topic(topic, &kafka.checkpoint_topic).is_none())
            && self.shapes.iter().any(leads_there)
    }

    pub fn describe(&self) -> String {
        self.patterns.join(" or ")
    }
}

/// `None` unless a dispatcher gives the table's changes a topic.
fn topic_of(settings: &Settings, schema: &str, table: &str) -> Option<String> {
    let (routing, fits) = (&settings.routing, |matcher: &Matcher| matcher.tables.matches(schema, table));
    if !settings.filter.matches(schema, table) || routing.outboxes.iter().any(|rule| fits(&rule.matcher)) {
        return None;
    }
    Some(routing.dispatchers.iter().find(|rule| fits(&rule.matcher))?.topic.as_ref()?.topic(schema, table))
}

fn matches(pattern: &str, topic: &str) -> bool {
    let Some((start, pattern)) = pattern.split_once('*') else { return pattern == topic };
    let (middle, end) = pattern.rsplit_once('*').unwrap_or(("", pattern));
    let between = topic.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
    between.and_then(|rest| middle.split('*').try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}
