//! The rows in a data file.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::SchemaFile;
use crate::feed::Feed;

/// Each value as the file has it, by its column's name.
pub type Values = BTreeMap<String, Option<String>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Insert,
    Update,
    Delete,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Row {
    pub operation: Operation,
    pub commit_ts: Option<u64>,
    /// The new row, or the deleted one.
    pub values: Values,
    /// Only canal-json has it. With `output-old-value`, CSV has a delete and an insert.
    pub old: Option<Values>,
}

impl Row {
    /// `None` for null.
    pub fn text(&self, column: &str) -> Option<&str> {
        self.values.get(column)?.as_deref()
    }
}

pub struct Format {
    terminator: String,
    /// `None` for canal-json.
    csv: Option<Csv>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CanalRow {
    database: String,
    table: String,
    r#type: String,
    data: [Values; 1],
    old: Option<[Values; 1]>,
    #[serde(rename = "_tidb", default)]
    extension: Value,
}

impl Format {
    pub fn of(feed: &Feed) -> Self {
        let sink = &feed.spec["sink"];
        let text = |key: &str, default: &str| sink["csv"][key].as_str().unwrap_or(default).to_owned();
        let csv = (sink["protocol"] == "csv").then(|| Csv {
            delimiter: text("delimiter", ","),
            quote: text("quote", "\"").chars().next(),
            null: text("null", "\\N"),
            has_commit_ts: sink["csv"]["include-commit-ts"] == true,
            has_old_value: sink["csv"]["output-old-value"] == true,
            has_header: sink["csv"]["output-field-header"] == true,
        });
        Self { terminator: sink["terminator"].as_str().unwrap_or("\r\n").to_owned(), csv }
    }

    pub fn extension(&self) -> &'static str {
        if self.csv.is_some() { "csv" } else { "json" }
    }

    pub fn rows(&self, content: &[u8], table: &SchemaFile) -> Result<Vec<Row>> {
        let mut text = str::from_utf8(content)?;
        ensure!(text.ends_with(&self.terminator), "it ends within a line");
        let Some(csv) = &self.csv else {
            return text.split_terminator(&self.terminator).map(|line| canal_row(line, table)).collect();
        };
        if csv.has_header {
            let names: Vec<_> = csv.record(&mut text, &self.terminator)?.into_iter().flatten().collect();
            let (added, own) = names.split_at(names.len().saturating_sub(table.columns.len()));
            let is_right = own.iter().eq(table.columns.iter().map(|column| &column.name));
            ensure!(is_right && added.iter().all(|name| name.starts_with("ticdc-meta$")), "the header is {names:?}");
        }
        let mut rows = Vec::new();
        while !text.is_empty() {
            rows.push(csv.row(csv.record(&mut text, &self.terminator)?, table)?);
        }
        Ok(rows)
    }
}

fn canal_row(line: &str, table: &SchemaFile) -> Result<Row> {
    let row: CanalRow = serde_json::from_str(line).with_context(|| format!("{line:.300}"))?;
    ensure!(row.database == table.schema && row.table == table.table, "it has a row of {}", row.table);
    let ([values], commit_ts) = (row.data, row.extension["commitTs"].as_u64());
    let is_declared = |name: &String| table.columns.iter().any(|column| column.name == *name);
    ensure!(values.keys().all(is_declared), "the schema file lacks one of {:?}", values.keys());
    Ok(Row { operation: operation(&row.r#type)?, commit_ts, values, old: row.old.map(|[old]| old) })
}

fn operation(word: &str) -> Result<Operation> {
    Ok(match word {
        "I" | "INSERT" => Operation::Insert,
        "U" | "UPDATE" => Operation::Update,
        "D" | "DELETE" => Operation::Delete,
        _ => bail!("it has the operation {word:?}"),
    })
}

struct Csv {
    delimiter: String,
    quote: Option<char>,
    null: String,
    has_commit_ts: bool,
    has_old_value: bool,
    has_header: bool,
}

impl Csv {
    fn row(&self, fields: Vec<Option<String>>, table: &SchemaFile) -> Result<Row> {
        let expected = 3 + usize::from(self.has_commit_ts) + usize::from(self.has_old_value) + table.columns.len();
        ensure!(fields.len() == expected, "a record has {} fields instead of {expected}", fields.len());
        let mut fields = fields.into_iter();
        let mut next = || fields.next().flatten().context("a field before the columns is null");
        let (operation, name, schema) = (operation(&next()?)?, next()?, next()?);
        ensure!(schema == table.schema && name == table.table, "it has a row of {schema}.{name}");
        let commit_ts = if self.has_commit_ts { Some(next()?.parse()?) } else { None };
        if self.has_old_value {
            next()?.parse::<bool>()?;
        }
        let values = table.columns.iter().map(|column| column.name.clone()).zip(fields).collect();
        Ok(Row { operation, commit_ts, values, old: None })
    }

    /// Takes one record from the front of `text`.
    fn record(&self, text: &mut &str, terminator: &str) -> Result<Vec<Option<String>>> {
        let mut fields = Vec::new();
        loop {
            fields.push(match self.quote.filter(|quote| text.starts_with(*quote)) {
                Some(quote) => Some(quoted(text, quote)?),
                None => self.bare(text, terminator)?,
            });
            if let Some(rest) = text.strip_prefix(terminator) {
                *text = rest;
                return Ok(fields);
            }
            *text = text.strip_prefix(&self.delimiter).with_context(|| format!("a field goes on with {text:.20}"))?;
        }
    }

    fn bare(&self, text: &mut &str, terminator: &str) -> Result<Option<String>> {
        let ends_field = |rest: &str| rest.starts_with(&self.delimiter) || rest.starts_with(terminator);
        if let Some(rest) = text.strip_prefix(&self.null).filter(|rest| ends_field(rest)) {
            *text = rest;
            return Ok(None);
        }
        let (mut value, mut rest) = (String::new(), text.chars());
        while !ends_field(rest.as_str()) {
            let mut next = || rest.next().context("it ends within a field");
            value.push(match next()? {
                '\\' if self.quote.is_none() => match next()? {
                    'n' => '\n',
                    'r' => '\r',
                    other => other,
                },
                other => other,
            });
        }
        *text = rest.as_str();
        Ok(Some(value))
    }
}

fn quoted(text: &mut &str, quote: char) -> Result<String> {
    let mut parts = Vec::new();
    while let Some(rest) = text.strip_prefix(quote) {
        let (part, rest) = rest.split_once(quote).context("a quote is not closed")?;
        parts.push(part);
        *text = rest;
    }
    Ok(parts.join(&quote.to_string()))
}
