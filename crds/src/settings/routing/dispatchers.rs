//! `spec.sink.dispatchers`.

use super::{NameExpression, TopicExpression, matcher, reserved_topic};
use crate::resource::{ChangefeedSpec, Dispatcher};
use crate::settings::{KafkaSettings, Matcher, Protocol, SpecError};

pub(crate) const NO_PLACING: &str =
    "works only with Kafka; with another sink a dispatcher has only matcher, target-schema and target-table";

#[derive(Clone, Debug)]
pub struct DispatchRule {
    /// Its path, such as `spec.sink.dispatchers[0]`.
    pub field: String,
    pub matcher: Matcher,
    /// `None` is the feed's own.
    pub topic: Option<TopicExpression>,
    pub partition: PartitionRule,
    pub target_schema: Option<NameExpression>,
    pub target_table: Option<NameExpression>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PartitionRule {
    Table,
    /// By the unique index of that name, or else by the handle key.
    IndexValue(Option<String>),
    Columns(Vec<String>),
    CommitTs,
}

impl DispatchRule {
    pub fn has_target(&self) -> bool {
        self.target_schema.is_some() || self.target_table.is_some()
    }
}

pub(super) fn resolve(
    field: String,
    rule: &Dispatcher,
    spec: &ChangefeedSpec,
    protocol: &Protocol,
    kafka: Option<&KafkaSettings>,
    warnings: &mut Vec<String>,
) -> Result<DispatchRule, SpecError> {
    let invalid = |key: &str, problem: String| SpecError::new(format!("{field}.{key}"), problem);
    let placing = [("topic", &rule.topic), ("partition", &rule.partition), ("dispatcher", &rule.dispatcher)];
    if protocol.connect().is_some()
        && let Some((key, _)) = placing.iter().find(|(_, value)| given(value).is_some())
    {
        let problem = "does not work in the dialect connect, where spec.sink.debezium.topic-prefix and transforms \
                       choose the topic, and message-key-columns the partition";
        return Err(invalid(key, problem.to_owned()));
    }
    let keys = placing.into_iter().chain([("index", &rule.index)]).map(|(key, value)| (key, given(value).is_some()));
    let has_columns = rule.columns.as_ref().is_some_and(|names| !names.is_empty());
    if kafka.is_none()
        && let Some((key, _)) = keys.chain([("columns", has_columns)]).find(|(_, is_set)| *is_set)
    {
        return Err(invalid(key, NO_PLACING.to_owned()));
    }
    let target = |key, text| given(text).map(NameExpression::parse).transpose().map_err(|why| invalid(key, why));
    let topic = given(&rule.topic).zip(kafka).map(|(text, kafka)| topic(text, protocol, kafka));
    Ok(DispatchRule {
        matcher: matcher(&field, &rule.matcher, spec)?,
        topic: topic.transpose().map_err(|problem| invalid("topic", problem))?,
        partition: partition(&field, rule, warnings)?,
        target_schema: target("target-schema", &rule.target_schema)?,
        target_table: target("target-table", &rule.target_table)?,
        field,
    })
}

/// TiCDC writes an empty string for a key that is not set.
fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

fn topic(text: &str, protocol: &Protocol, sink: &KafkaSettings) -> Result<TopicExpression, String> {
    let expression = TopicExpression::parse(text)?;
    match (expression.placeholder_count(), reserved_topic(text, &sink.checkpoint_topic)) {
        (0, Some(purpose)) => Err(format!("is {purpose}; choose another")),
        (1, _) if matches!(protocol, Protocol::Avro(_) | Protocol::DebeziumAvro(..)) => {
            Err("must have both {schema} and {table}, since a topic's subject holds one table's Avro schema".to_owned())
        }
        _ => Ok(expression),
    }
}

fn partition(field: &str, rule: &Dispatcher, warnings: &mut Vec<String>) -> Result<PartitionRule, SpecError> {
    let invalid = |key: &str, problem: &str| Err(SpecError::new(format!("{field}.{key}"), problem));
    let (key, word) = match (given(&rule.partition), given(&rule.dispatcher)) {
        (Some(_), Some(_)) => return invalid("dispatcher", "is the old name of partition; set only one of them"),
        (None, Some(word)) => ("dispatcher", word),
        (word, None) => ("partition", word.unwrap_or("default")),
    };
    let (mut index, mut columns) = (given(&rule.index), rule.columns.as_ref().filter(|names| !names.is_empty()));
    let partition = match word.to_ascii_lowercase().as_str() {
        "default" | "table" => PartitionRule::Table,
        "index-value" | "rowid" => PartitionRule::IndexValue(index.take().map(str::to_owned)),
        "columns" => match columns.take() {
            Some(names) => PartitionRule::Columns(names.clone()),
            None => return invalid("columns", "is required with the partition columns"),
        },
        "ts" => {
            warnings.push(format!(
                "{field}.{key} is ts, so a row's changes go to several partitions and lose their order. Most commit_ts \
                 values are one above a multiple of 2^18, so an even number of partitions is used unevenly"
            ));
            PartitionRule::CommitTs
        }
        _ => return invalid(key, "must be one of: default, table, index-value, columns, ts"),
    };
    let unused = [index.map(|_| ("index", "index-value")), columns.map(|_| ("columns", "columns"))];
    for (key, needed) in unused.into_iter().flatten() {
        warnings.push(format!("{field}.{key} has no effect unless the partition is {needed}"));
    }
    Ok(partition)
}
