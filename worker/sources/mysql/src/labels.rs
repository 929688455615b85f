//! ENUM and SET labels that the server cannot print.
//!
//! Its definitions show `?` for any character beyond U+FFFF, so a label with a `?` may or may not be
//! what it seems. Only a row shows the truth. Such a label stays unverified until one is found, and a
//! change that holds an unverified label is not delivered.

use std::time::{Duration, Instant};

use changefeed_model::{ColumnType, Fault, Reason, Result, RowBatch, TableDef, Value};
use changefeed_mysql_ddl::has_doubtful_labels;

use crate::control::{Control, quoted, quoted_table};

/// How long to search one table: when no change waits for it, and when one does.
pub(crate) const BRIEF: Duration = Duration::from_secs(1);
pub(crate) const THOROUGH: Duration = Duration::from_secs(12);

/// Corrects the doubtful labels that rows show within `budget`, and marks the rest.
pub(crate) async fn verify(control: &mut Control, mut table: TableDef, budget: Duration) -> Result<TableDef> {
    let deadline = Instant::now() + budget;
    let from = quoted_table(&table.name);
    for column in table.columns.iter_mut().filter(|column| has_doubtful_labels(column)) {
        let (name, is_set) = (quoted(&column.name), matches!(column.kind, ColumnType::Set { .. }));
        let (ColumnType::Enum { labels } | ColumnType::Set { labels }) = &mut column.kind else { continue };
        for (index, label) in labels.iter_mut().enumerate().filter(|(_, label)| label.contains('?')) {
            let millis = deadline.saturating_duration_since(Instant::now()).as_millis().max(50);
            let (text, holds_it) = if is_set {
                let nth = format!("BIT_COUNT({name} & {})", u64::MAX >> (63 - index.min(63)));
                let text = format!("SUBSTRING_INDEX(SUBSTRING_INDEX({name}, ',', {nth}), ',', -1)");
                (text, format!("{name} & (1 << {index})"))
            } else {
                (name.clone(), format!("{name} = {}", index + 1))
            };
            let select = if control.facts.session.mariadb {
                format!("SET STATEMENT max_statement_time = {millis}e-3 FOR SELECT")
            } else {
                format!("SELECT /*+ MAX_EXECUTION_TIME({millis}) */")
            };
            let sql = format!("{select} {text} FROM {from} WHERE {holds_it} LIMIT 1");
            match control.try_query::<String>(&sql).await?.ok().and_then(|mut rows| rows.pop()) {
                Some(shown) => *label = shown,
                None => column.unverified_labels.push(index),
            }
        }
    }
    Ok(table)
}

/// Fails if a row of the batch holds an unverified label.
pub(crate) fn check(batch: &RowBatch) -> Result<()> {
    let table = batch.table();
    for (position, column) in table.columns.iter().enumerate() {
        for &label in &column.unverified_labels {
            let holds_it = |value| match value {
                Value::Enum(number) => usize::from(number) == label + 1,
                Value::Set(bits) => label < 64 && bits >> label & 1 == 1,
                _ => false,
            };
            if batch
                .rows()
                .flat_map(|row| [row.before(), row.after()])
                .flatten()
                .any(|image| holds_it(image.get(position)))
            {
                let message = format!(
                    "MySQL shows label {} of column {} in {} with a ?, and no row was found that shows its true text",
                    label + 1,
                    column.name,
                    table.name
                );
                return Err(Fault::new(Reason::ErrTableDefinition, message)
                    .with_remedy("Store that label in any row of the table, or exclude the table in filter.rules."));
            }
        }
    }
    Ok(())
}
