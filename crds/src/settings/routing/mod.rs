//! Resolves the keys of `spec.sink` that say where a table's rows go, and with which columns.

mod columns;
pub(crate) mod dispatchers;
mod names;
mod outboxes;

use std::collections::BTreeSet;

pub use columns::{ColumnPatterns, MaskRule, Masking, SelectorRule};
pub use dispatchers::{DispatchRule, PartitionRule};
pub use names::{NameExpression, TopicExpression, reserved_topic};
pub use outboxes::{OutboxRule, OutboxTopics};

use super::{Matcher, Protocol, SinkSettings, SpecError};
use crate::resource::ChangefeedSpec;
pub use crate::resource::OnUpdate;

#[derive(Clone, Debug, Default)]
pub struct RoutingSettings {
    pub dispatchers: Vec<DispatchRule>,
    pub selectors: Vec<SelectorRule>,
    pub masks: Vec<MaskRule>,
    pub outboxes: Vec<OutboxRule>,
}

impl RoutingSettings {
    pub fn matchers(&self) -> Vec<&Matcher> {
        (self.dispatchers.iter().map(|rule| &rule.matcher))
            .chain(self.selectors.iter().map(|rule| &rule.matcher))
            .chain(self.masks.iter().map(|rule| &rule.matcher))
            .chain(self.outboxes.iter().map(|rule| &rule.matcher))
            .collect()
    }

    /// The Secrets that masks name.
    pub fn secrets(&self) -> Vec<&str> {
        let names = self.masks.iter().filter_map(|mask| match &mask.masking {
            Masking::Hash { secret, .. } => Some(secret.as_str()),
            Masking::Constant(_) => None,
        });
        BTreeSet::from_iter(names).into_iter().collect()
    }

    /// The topics that dispatchers can lead to, with `*` for any text. An outbox's topics are not among them, since
    /// their messages are in no protocol.
    pub fn topic_patterns(&self) -> Vec<String> {
        let patterns = self.dispatchers.iter().filter_map(|rule| Some(rule.topic.as_ref()?.pattern()));
        BTreeSet::from_iter(patterns).into_iter().collect()
    }
}

pub(super) fn resolve(
    spec: &ChangefeedSpec,
    protocol: &Protocol,
    sink: &SinkSettings,
    warnings: &mut Vec<String>,
) -> Result<RoutingSettings, SpecError> {
    let routing = &spec.sink.routing;
    Ok(RoutingSettings {
        dispatchers: each("dispatchers", &routing.dispatchers, |field, rule| {
            dispatchers::resolve(field, rule, spec, protocol, sink.kafka(), warnings)
        })?,
        selectors: each("column-selectors", &routing.column_selectors, |field, rule| {
            columns::selector(field, rule, spec)
        })?,
        masks: each("masks", &routing.masks, |field, rule| columns::mask(field, rule, spec))?,
        outboxes: match sink.kafka() {
            Some(kafka) => {
                each("outboxes", &routing.outboxes, |field, rule| outboxes::resolve(field, rule, spec, kafka))?
            }
            None => Vec::new(),
        },
    })
}

/// `resolve` is given each entry's path.
fn each<T, R>(
    key: &str,
    entries: &Option<Vec<T>>,
    mut resolve: impl FnMut(String, &T) -> Result<R, SpecError>,
) -> Result<Vec<R>, SpecError> {
    let entries = entries.iter().flatten().enumerate();
    entries.map(|(index, entry)| resolve(format!("spec.sink.{key}[{index}]"), entry)).collect()
}

fn matcher(field: &str, rules: &[String], spec: &ChangefeedSpec) -> Result<Matcher, SpecError> {
    Matcher::parse(format!("{field}.matcher"), rules, spec)
}
