//! How long the topic keeps its messages, and what that means for a feed that is behind.

use std::collections::HashMap;
use std::time::Duration;

use changefeed_model::{Cursor, Result, Share, unix_millis};

use super::Topic;
use crate::cursor::KafkaCursor;

/// Less would not outlast an outage overnight.
const SHORT: Duration = Duration::from_secs(24 * 3600);
/// A partition that is cut by size is at risk once less than one part in this many lies before the checkpoint.
const LAST_PART: i64 = 4;

#[derive(Clone, Debug, Default)]
pub struct Retention {
    /// `None` if the topic keeps its messages for ever, or does not say.
    pub period: Option<Duration>,
    /// The texts change seldom, since each new one is an event.
    pub warnings: Vec<String>,
    /// Whether any message lies at or beyond the cursor.
    pub is_behind: bool,
}

impl Topic {
    /// `cursor` is the checkpoint's, if there is one. Its age is judged by Kafka's timestamps, as retention is.
    pub async fn retention(&self, cursor: Option<&dyn Cursor>, share: &Share) -> Result<Retention> {
        let (link, topic) = (self.link()?, &self.settings.topic);
        let (shape, rules) = (link.shape().await?, Rules(link.topic_config().await?));
        let mut retention = Retention { period: rules.period(), warnings: rules.warnings(topic), is_behind: false };
        let Some(cursor) = cursor.and_then(|cursor| KafkaCursor::of(cursor).ok()) else { return Ok(retention) };

        let (ends, read) = (link.ends(&link.partitions(&shape, share)).await?, |it| cursor.offset(it).unwrap_or(0));
        let behind = Vec::from_iter(ends.keys().copied().filter(|partition| read(*partition) < ends[partition]));
        retention.is_behind = !behind.is_empty();
        let beginnings = link.beginnings(&behind).await?;
        let mut warn = |setting: &str, is_near: &dyn Fn(i32) -> bool| {
            // After a loss it is too late.
            if behind.iter().any(|partition| read(*partition) >= beginnings[partition] && is_near(*partition)) {
                retention.warnings.push(format!(
                    "The checkpoint nears the end of what topic {topic} keeps: undelivered messages may be deleted \
                     soon. Get the feed moving, or raise the topic's {setting}."
                ));
            }
        };
        if let Some(period) = rules.period() {
            let halfway = unix_millis().saturating_sub(period.as_millis() as u64 / 2);
            let young = link.offsets_since(&behind, halfway).await?;
            warn("retention.ms", &|partition| young.get(&partition).is_none_or(|first| read(partition) < *first));
        }
        if rules.limit("retention.bytes").is_some() {
            warn("retention.bytes", &|partition| {
                let oldest = beginnings[&partition];
                oldest > 0 && read(partition) - oldest < (ends[&partition] - oldest) / LAST_PART
            });
        }
        Ok(retention)
    }
}

/// A topic's settings.
struct Rules(HashMap<String, String>);

impl Rules {
    fn has(&self, name: &str, word: &str) -> bool {
        self.0.get(name).is_some_and(|value| value.contains(word))
    }

    /// Kafka writes -1 for none.
    fn limit(&self, name: &str) -> Option<u64> {
        self.0.get(name).filter(|_| self.has("cleanup.policy", "delete"))?.parse().ok()
    }

    fn period(&self) -> Option<Duration> {
        self.limit("retention.ms").map(Duration::from_millis)
    }

    fn warnings(&self, topic: &str) -> Vec<String> {
        let all = [
            (
                self.0.is_empty(),
                "does not show the feed its settings, so there is no warning before its retention runs out. Allow \
                 DescribeConfigs on it",
            ),
            (
                self.period().is_some_and(|period| period < SHORT),
                "keeps its messages for less than a day, so a longer outage loses the feed's position. Raise its \
                 retention.ms",
            ),
            (
                self.has("cleanup.policy", "compact"),
                "is compacted, so a feed that is behind can miss changes and deletes without noticing. Set its \
                 cleanup.policy to delete, or keep the lag below its min.compaction.lag.ms",
            ),
            (
                self.has("unclean.leader.election.enable", "true"),
                "allows unclean leader elections, after which an offset can name another message. Set its \
                 unclean.leader.election.enable to false",
            ),
        ];
        all.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| format!("Topic {topic} {text}.")).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_topic_that_deletes_by_time_has_a_period() {
        let rules = |policy: &str, millis: &str| {
            Rules([("cleanup.policy", policy), ("retention.ms", millis)].map(|(k, v)| (k.into(), v.into())).into())
        };
        let cases = [("delete", "604800000"), ("delete", "-1"), ("compact", "1000"), ("compact,delete", "1000")];
        let found = cases.map(|(policy, millis)| rules(policy, millis));
        let found = found.map(|rules| (rules.period().map(|period| period.as_secs()), rules.warnings("t").len()));
        assert_eq!(found, [(Some(604_800), 0), (None, 0), (None, 1), (Some(1), 2)]);
        assert!(Rules(HashMap::new()).warnings("t").concat().contains("DescribeConfigs"));
    }
}
