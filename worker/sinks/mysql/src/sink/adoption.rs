//! Gives rows that only their messages have typed the types of the target's table.
//!
//! A message may have an ENUM as its number, a date as a count of days, or a DECIMAL without its size. The topic's
//! format knows what each stands for in a column of the target's type, and refuses a value that the column would change.
//! Only the key stays the message's. The target's unique keys are taken for the source's in `safe-mode` alone.

use std::collections::HashMap;
use std::sync::Arc;

use changefeed_model::{Column, Fault, Index, MessageFormat, Reason, Result, RowBatch, RowOp, TableDef, TableName};

use crate::schema::Schema;
use crate::schema::dialect::{is_same_name, position};

pub struct Adoptions {
    format: Arc<dyn MessageFormat>,
    trusts_keys: bool,
    /// By the source's names.
    known: HashMap<TableName, Known>,
}

struct Known {
    /// The target's table. Without a schema each message may imply other types, so it is not read for each.
    held: TableDef,
    /// The latest inferred definitions, and what each became.
    adoptions: Vec<Adoption>,
}

struct Adoption {
    inferred: Arc<TableDef>,
    is_delete: bool,
    adopted: Arc<TableDef>,
}

/// Whole rows, deletes with only their key, and one version before them.
const KEPT_PER_TABLE: usize = 4;

impl Adoptions {
    pub fn new(format: Arc<dyn MessageFormat>, trusts_keys: bool) -> Self {
        Self { format, trusts_keys, known: HashMap::new() }
    }

    /// The inner error is about these rows alone. The target's table is then read again at the next try.
    pub async fn adopt(&mut self, batch: &RowBatch, schema: &mut Schema) -> Result<Result<RowBatch, Fault>> {
        let (inferred, is_delete) = (batch.table(), batch.op() == RowOp::Delete);
        let source = inferred.source_name();
        let adopted = match self.known.get(source).and_then(|known| known.find(inferred, is_delete)) {
            Some(adopted) => adopted.clone(),
            None => {
                let mut known = match self.known.remove(source).filter(|known| has_columns(&known.held, inferred)) {
                    Some(known) => known,
                    None => Known { held: Box::pin(schema.held(inferred)).await?, adoptions: Vec::new() },
                };
                let adopted = known.learn(inferred, is_delete, self.trusts_keys)?;
                self.known.insert(source.clone(), known);
                adopted
            }
        };
        Ok(self.format.conform(batch, &adopted).map_err(|why| {
            self.known.remove(source);
            let (name, key) = (&inferred.name, batch.row(0).describe_key());
            Fault::new(
                Reason::ErrRowRefused,
                format!("the target's table {name} cannot hold the row with {key}: {why}"),
            )
            .with_remedy("Change the target so that it takes the row. The feed goes on by itself.")
        }))
    }

    /// After DDL, the source's or a person's.
    pub fn clear(&mut self) {
        self.known.clear();
    }
}

impl Known {
    fn find(&self, inferred: &Arc<TableDef>, is_delete: bool) -> Option<&Arc<TableDef>> {
        let is_it = |known: &&Adoption| {
            known.is_delete == is_delete && (Arc::ptr_eq(&known.inferred, inferred) || known.inferred == *inferred)
        };
        self.adoptions.iter().find(is_it).map(|known| &known.adopted)
    }

    fn learn(&mut self, inferred: &Arc<TableDef>, is_delete: bool, trusts_keys: bool) -> Result<Arc<TableDef>> {
        let mut adopted = with_types_of(&self.held, inferred, is_delete)?;
        // Some protocols name a row's key only if it is a primary one.
        if trusts_keys && adopted.handle_key().is_empty() {
            adopted.indexes = unique_keys_of(&self.held, &adopted);
        }
        let mut adopted = Arc::new(adopted);
        // Each change of definition drains the lanes, so a delete takes the one that the table's other rows have.
        let key =
            |table: &TableDef| Vec::from_iter(table.handle_key().iter().map(|at| table.columns[*at].name.clone()));
        let is_by_key = is_delete && !key(inferred).is_empty();
        let serves = |other: &&Adoption| {
            other.adopted == adopted
                || (is_by_key && has_columns(&other.adopted, inferred) && key(&other.adopted) == key(inferred))
        };
        if let Some(other) = self.adoptions.iter().rfind(serves) {
            adopted = other.adopted.clone();
        }
        self.adoptions.drain(..self.adoptions.len().saturating_sub(KEPT_PER_TABLE - 1));
        self.adoptions.push(Adoption { inferred: inferred.clone(), is_delete, adopted: adopted.clone() });
        Ok(adopted)
    }
}

fn has_columns(table: &TableDef, of: &TableDef) -> bool {
    of.columns.iter().all(|column| position(table, &column.name).is_some())
}

/// Those of `held` that have only columns of `table`, by their positions there.
fn unique_keys_of(held: &TableDef, table: &TableDef) -> Vec<Index> {
    let moved = |index: &Index| {
        let columns = index.columns.iter().map(|at| position(table, &held.columns[*at].name)).collect::<Option<_>>()?;
        Some(Index { columns, ..index.clone() })
    };
    held.indexes.iter().filter(|index| index.unique && !index.functional).filter_map(moved).collect()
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
