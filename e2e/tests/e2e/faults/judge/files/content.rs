//! Turns files into the judge's events, each with its `commit_ts`.

use changefeed_e2e::storage::{Format, Operation, SchemaFile, Values};
use serde_json::Value;

use crate::faults::judge::message::{self, Change, Event, Row};
use crate::faults::judge::{Finding, Table, Verdict};

/// A version is its statement's `commit_ts`, or a little above.
pub fn statement(table: Table, file: &SchemaFile) -> Result<Vec<(Event, u64)>, Finding> {
    match message::statement(table, &file.query) {
        Some(event) => Ok(vec![(event, file.version)]),
        None if file.query.is_empty() => Ok(Vec::new()),
        None => Err(Verdict::Invented.because(format!("no writer did this: {}", file.query))),
    }
}

pub fn changes(
    table: Table,
    definition: &SchemaFile,
    format: &Format,
    content: &[u8],
) -> Result<Vec<(Event, u64)>, Finding> {
    let records = format.rows(content, definition).map_err(|error| Verdict::Partial.because(format!("{error:#}")))?;
    let mut events = Vec::new();
    for record in records {
        let commit_ts = record.commit_ts.ok_or_else(|| Verdict::Altered.because("it has no commit_ts".to_owned()))?;
        let row = image(&record.values)?;
        let change = match (record.operation, events.last()) {
            // CSV has an update as a delete and an insert. No writer uses a key again.
            (Operation::Insert, Some(&(Event::Change(_, Change::Delete(before)), at)))
                if (before.id, at) == (row.id, commit_ts) =>
            {
                events.pop();
                Change::Update { before, after: row }
            }
            (Operation::Insert, _) => Change::Insert(row),
            (Operation::Update, _) => Change::Update { before: image(&record.old.unwrap_or_default())?, after: row },
            (Operation::Delete, _) => Change::Delete(row),
        };
        events.push((Event::Change(table, change), commit_ts));
    }
    Ok(events)
}

fn image(values: &Values) -> Result<Row, Finding> {
    let typed = |(column, text): (&String, &Option<String>)| {
        let number = text.as_ref().filter(|_| column != "note").and_then(|text| text.parse::<i64>().ok());
        (column.clone(), number.map_or_else(|| text.clone().into(), Value::from))
    };
    let image = Value::from_iter(values.iter().map(typed));
    message::row(&image).map_err(|flaw| Verdict::Altered.because(format!("{flaw}: {:.900}", image.to_string())))
}
