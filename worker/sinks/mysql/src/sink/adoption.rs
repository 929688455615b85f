//! Gives rows that only their messages have typed the types of the target's table.
//!
//! A message may have an ENUM as its number, a date as a count of days, or a DECIMAL without its size. The topic's
//! format knows what each stands for in a column of the target's type, and refuses a value that the column would change.
//! Only the key stays the message's: the target's other unique keys are not taken for the source's.

use std::collections::HashMap;
use std::sync::Arc;

use changefeed_model::{Column, Fault, MessageFormat, Reason, Result, RowBatch, RowOp, TableDef, TableName};

use crate::schema::Schema;
use crate::schema::dialect::{is_same_name, position};

pub struct Adoptions {
    format: Arc<dyn MessageFormat>,
    /// For each source table, its latest inferred definitions and what each became.
    known: HashMap<TableName, Vec<Adoption>>,
}

struct Adoption {
    inferred: Arc<TableDef>,
    is_delete: bool,
    adopted: Arc<TableDef>,
}

/// Whole rows, deletes with only their key, and one version before them.
const KEPT_PER_TABLE: usize = 4;

impl Adoptions {
    pub fn new(format: Arc<dyn MessageFormat>) -> Self {
        Self { format, known: HashMap::new() }
    }

    /// The inner error is about these rows alone. The target's table is then read again at the next try.
    pub async fn adopt(&mut self, batch: &RowBatch, schema: &mut Schema) -> Result<Result<RowBatch, Fault>> {
        let (inferred, is_delete) = (batch.table(), batch.op() == RowOp::Delete);
        let is_it = |known: &&Adoption| {
            known.is_delete == is_delete && (Arc::ptr_eq(&known.inferred, inferred) || known.inferred == *inferred)
        };
        let adopted = match self.known.get(inferred.source_name()).and_then(|known| known.iter().find(is_it)) {
            Some(known) => known.adopted.clone(),
            None => {
                let held = Box::pin(schema.held(inferred)).await?;
                self.learn(inferred, is_delete, &held)?
            }
        };
        Ok(self.format.conform(batch, &adopted).map_err(|why| {
            self.known.remove(inferred.source_name());
            let (name, key) = (&inferred.name, batch.row(0).describe_key());
            Fault::new(
                Reason::ErrRowRefused,
                format!("the target's table {name} cannot hold the row with {key}: {why}"),
            )
        }))
    }

    /// After DDL.
    pub fn clear(&mut self) {
        self.known.clear();
    }

    fn learn(&mut self, inferred: &Arc<TableDef>, is_delete: bool, held: &TableDef) -> Result<Arc<TableDef>> {
        let mut adopted = Arc::new(with_types_of(held, inferred, is_delete)?);
        let known = self.known.entry(inferred.source_name().clone()).or_default();
        // Each change of definition drains the lanes, so a delete takes the one that the table's other rows have.
        let key =
            |table: &TableDef| Vec::from_iter(table.handle_key().iter().map(|at| table.columns[*at].name.clone()));
        let serves = |other: &&Adoption| {
            let has_all = inferred.columns.iter().all(|column| position(&other.adopted, &column.name).is_some());
            other.adopted == adopted
                || (is_delete && has_all && !key(inferred).is_empty() && key(&other.adopted) == key(inferred))
        };
        if let Some(other) = known.iter().rfind(serves) {
            adopted = other.adopted.clone();
        }
        known.drain(..known.len().saturating_sub(KEPT_PER_TABLE - 1));
        known.push(Adoption { inferred: inferred.clone(), is_delete, adopted: adopted.clone() });
        Ok(adopted)
    }
}

/// `inferred`, with each column as `held` has it. A delete by key gets the other columns too, which it never uses.
fn with_types_of(held: &TableDef, inferred: &TableDef, is_delete: bool) -> Result<TableDef> {
    let adopted = |column: &Column| {
        let there = position(held, &column.name).ok_or_else(|| {
            let (target, source) = (&inferred.name, inferred.source_name());
            Fault::new(Reason::ErrTargetTable, format!("{target} lacks the column {} of {source}", column.name))
        })?;
        Ok(Column { name: column.name.clone(), ..held.columns[there].clone() })
    };
    let mut columns = inferred.columns.iter().map(adopted).collect::<Result<Vec<_>>>()?;
    if is_delete && !inferred.handle_key().is_empty() {
        let is_missing = |column: &&Column| !inferred.columns.iter().any(|own| is_same_name(&own.name, &column.name));
        columns.extend(held.columns.iter().filter(is_missing).cloned());
    }
    // A unique key identifies a row only while its columns are NOT NULL.
    inferred.handle_key().iter().for_each(|at| columns[*at].nullable = false);
    Ok(TableDef { columns, charset: held.charset.clone(), ..inferred.clone() })
}
