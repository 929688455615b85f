//! What the settings say about a table, by its name at the source. Matching is slow, so the answers go into a `Plan`.

use std::sync::Arc;

use changefeed_crds::filter::TableFilter;
use changefeed_crds::settings::{
    DispatchRule, Matcher, NameExpression, OutboxRule, Pattern, Protocol, RoutingSettings, SelectorRule, Settings,
    reserved_topic,
};
use changefeed_model::{Fault, Reason, Result, Secrets, TableName};

use crate::mask::{Masks, Replacement};
use crate::select::is_same_name;

pub struct Rules {
    routing: RoutingSettings,
    captured: TableFilter,
    /// Empty for a sink that has no topics.
    checkpoint_topic: String,
    pub masks: Arc<Masks>,
    /// One for each mask.
    pub replacements: Vec<Arc<Replacement>>,
    /// The columns that the dialect `connect` puts in keys.
    message_keys: Vec<Pattern>,
}

pub fn matches(matcher: &Matcher, name: &TableName) -> bool {
    matcher.tables.matches(&name.schema, &name.table)
}

/// Whether schemas are registered by topic, and tables can come to share one by default.
pub fn shares_subjects(settings: &Settings) -> bool {
    matches!(settings.protocol, Protocol::Avro(_) | Protocol::DebeziumAvro(..))
        && settings.sink.kafka().is_some_and(|kafka| kafka.topic.is_some())
}

impl Rules {
    pub fn new(settings: &Settings, secrets: &dyn Secrets) -> Result<Self> {
        let replacements = settings.routing.masks.iter().map(|mask| Replacement::new(mask, secrets).map(Arc::new));
        Ok(Self {
            routing: settings.routing.clone(),
            captured: settings.filter.clone(),
            checkpoint_topic: settings.sink.kafka().map(|kafka| kafka.checkpoint_topic.clone()).unwrap_or_default(),
            masks: Arc::new(Masks::new(settings)),
            replacements: replacements.collect::<Result<_>>()?,
            message_keys: settings.protocol.connect().map(|connect| connect.key_columns.clone()).unwrap_or_default(),
        })
    }

    pub fn captures(&self, name: &TableName) -> bool {
        self.captured.matches(&name.schema, &name.table)
    }

    pub fn dispatcher(&self, name: &TableName) -> Option<&DispatchRule> {
        self.routing.dispatchers.iter().find(|rule| matches(&rule.matcher, name))
    }

    pub fn selector(&self, name: &TableName) -> Option<&SelectorRule> {
        self.routing.selectors.iter().find(|rule| matches(&rule.matcher, name))
    }

    pub fn outbox(&self, name: &TableName) -> Option<&OutboxRule> {
        self.routing.outboxes.iter().find(|rule| matches(&rule.matcher, name))
    }

    /// Whether the settings put the column in messages' keys, whatever the table's own key is.
    pub fn is_message_key(&self, table: &TableName, column: &str) -> bool {
        self.message_keys.iter().any(|pattern| pattern.matches(&format!("{table}.{column}")))
            || self.outbox(table).is_some_and(|outbox| is_same_name(&outbox.key_column, column))
    }

    /// `None` is the feed's own.
    pub fn topic(&self, name: &TableName) -> Result<Option<Arc<str>>> {
        let Some(DispatchRule { field, topic: Some(expression), .. }) = self.dispatcher(name) else { return Ok(None) };
        let topic = expression.topic(&name.schema, &name.table);
        match reserved_topic(&topic, &self.checkpoint_topic) {
            None => Ok(Some(topic.into())),
            Some(purpose) => Err(Fault::new(
                Reason::ErrDispatcherFailed,
                format!("{field} sends {name} to the topic {topic}, which is {purpose}"),
            )),
        }
    }

    pub fn has_targets(&self) -> bool {
        self.targeting().next().is_some()
    }

    pub fn target(&self, name: &TableName) -> TableName {
        let Some(rule) = self.targeting().find(|rule| matches(&rule.matcher, name)) else { return name.clone() };
        let part = |expression: &Option<NameExpression>, own: &String| {
            expression.as_ref().map_or_else(|| own.clone(), |expression| expression.name(&name.schema, &name.table))
        };
        TableName::new(part(&rule.target_schema, &name.schema), part(&rule.target_table, &name.table))
    }

    /// The one schema that the rules give this one's tables. An error says why there is none.
    pub fn target_database(&self, schema: &str) -> Result<String, String> {
        let mut found: Option<(&str, String)> = None;
        for rule in self.targeting().filter(|rule| rule.matcher.tables.matches_schema(schema)) {
            let target = match &rule.target_schema {
                Some(expression) if expression.has_table() => {
                    return Err(format!("{} gives each of its tables another schema", rule.field));
                }
                Some(expression) => expression.name(schema, ""),
                None => schema.to_owned(),
            };
            let (field, first) = found.get_or_insert_with(|| (&rule.field, target.clone()));
            if *first != target {
                return Err(format!("{field} leads to {first}, and {} to {target}", rule.field));
            }
            // Only a pattern for any table matches the empty name. No later rule has a say then.
            if rule.matcher.tables.matches(schema, "") {
                break;
            }
        }
        Ok(found.map_or_else(|| schema.to_owned(), |(_, target)| target))
    }

    fn targeting(&self) -> impl Iterator<Item = &DispatchRule> {
        self.routing.dispatchers.iter().filter(|rule| rule.has_target())
    }
}
