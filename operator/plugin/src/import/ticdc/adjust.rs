//! Adjustments that the sinks of files and of tables share.

use std::ops::RangeInclusive;

use serde_json::Value;

use crate::import::config::{Config, is_listed};
use crate::import::draft::Draft;
use crate::import::report::Verdict;

/// TiCDC moves a value into its range, where a feed refuses it.
pub fn clamp<T: Copy + Ord>(
    config: &mut Config,
    draft: &mut Draft,
    key: &str,
    range: RangeInclusive<T>,
    read: impl Fn(&str) -> Option<T>,
    write: impl Fn(T) -> Value,
) {
    let outside = config.get(key).and_then(|setting| read(&setting.text())).filter(|value| !range.contains(value));
    if let Some(value) = outside
        && let Some(setting) = config.take(key)
    {
        let nearest = write(value.clamp(*range.start(), *range.end()));
        draft.report.add(Verdict::Note, &setting, format!("is out of range, so the feed gets {nearest}"));
        draft.carry(key, nearest, &setting);
    }
}

/// Of a dispatcher, only the target's names have an effect outside Kafka.
pub fn targets(config: &mut Config, draft: &mut Draft) {
    const KEY: &str = "sink.dispatchers";
    let Some(Value::Array(written)) = config.get(KEY).map(|setting| setting.node.to_value()) else { return };
    let Some(setting) = config.take(KEY) else { return };
    let mut rules = written;
    for rule in rules.iter_mut().filter_map(Value::as_object_mut) {
        rule.retain(|key, value| !is_listed("topic partition dispatcher index columns", key) && *value != "");
    }
    rules.retain(|rule| rule.as_object().is_none_or(|members| members.keys().any(|key| key != "matcher")));
    match rules.is_empty() {
        true => draft.dropped(&setting, "topics and partitions are for Kafka"),
        false => draft.carry(KEY, rules, &setting),
    }
}
