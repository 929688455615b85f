//! Chooses the definition that a row leaves with.

use std::sync::Arc;

use changefeed_model::{ColumnType, Fault, Index, Origin, Reason, RowBatch, RowOp, TableDef};

use super::Definitions;

pub(crate) struct Typed {
    pub batch: RowBatch,
    /// Set if the row does not fit its table, and is as its message had it.
    pub fault: Option<Fault>,
}

/// What a table's rows so far have shown.
#[derive(Default)]
pub(super) struct Met {
    /// The last definition that a message implied, and how it compares with the catalog's.
    compared: Option<(Arc<TableDef>, Likeness)>,
    /// The last one that was not widened, and the same marked as inferred.
    whole: Option<(Arc<TableDef>, Arc<TableDef>)>,
    partition: Option<i32>,
    has_warned_of_order: bool,
    has_warned_of_columns: bool,
    has_checked_key: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Likeness {
    Same,
    FewerColumns,
    OtherColumns,
}

impl Definitions {
    /// `is_declared`: its writer sent the definition. `by_catalog`: the catalog's may be given to it.
    pub(crate) fn row(
        &mut self,
        batch: RowBatch,
        is_declared: bool,
        by_catalog: bool,
        warnings: &mut Vec<String>,
    ) -> Typed {
        let (read, Origin::Kafka(origin)) = (batch.table(), batch.origin()) else {
            return Typed { batch, fault: None };
        };
        let met = match self.met.get_mut(&read.name) {
            Some(met) => met,
            None => self.met.entry(read.name.clone()).or_default(),
        };
        let known = self.catalog.known(&read.name);
        let is_withheld = !by_catalog && !is_declared && !self.applies_ddl;
        if is_withheld
            && !std::mem::replace(&mut met.has_checked_key, true)
            && known.is_some_and(|it| !has_plain_key(it))
        {
            warnings.push(format!(
                "Rows of {} are typed by their own messages with these workers, and by the topic's DDL with one. Their \
                 key has another form then, and may have another partition: let consumers of the sink catch up before \
                 changing spec.workers.",
                read.name
            ));
        }
        let known = known.filter(|_| by_catalog);
        let has_moved = *met.partition.get_or_insert(origin.partition) != origin.partition;
        if has_moved && self.applies_ddl && !self.is_in_commit_order && !met.has_warned_of_order {
            met.has_warned_of_order = true;
            if known.unwrap_or(read).indexes.iter().filter(|index| index.unique).count() > 1 {
                warnings.push(format!(
                    "{} has several unique keys, and its rows come from several partitions without watermarks. A \
                     value that passes from one row to another can cost a row: have the writer send watermarks, or \
                     keep the table in one partition.",
                    read.name
                ));
            }
        }

        let may_lack_columns = batch.op() == RowOp::Delete || origin.is_key_only;
        let fitting = known.filter(|known| match met.likeness(read, known) {
            Likeness::Same => true,
            Likeness::FewerColumns if may_lack_columns => true,
            Likeness::FewerColumns | Likeness::OtherColumns => {
                if !is_declared && !std::mem::replace(&mut met.has_warned_of_columns, true) {
                    warnings.push(format!(
                        "Rows of {} have other columns than the topic's DDL gives it, so they are typed by their own \
                         messages. The writer may leave out columns or DDL.",
                        read.name
                    ));
                }
                false
            }
        });
        if let Some(known) = fitting {
            return match self.format.conform(&batch, known) {
                Ok(batch) => Typed { batch, fault: None },
                Err(why) => {
                    let message =
                        format!("the row at {origin} does not fit {} as the topic's DDL has it: {why}", read.name);
                    Typed { fault: Some(Fault::new(Reason::ErrMessageRejected, message)), batch }
                }
            };
        }
        if !self.applies_ddl {
            return Typed { batch, fault: None };
        }
        // A sink that keeps tables would take a delete with only its key for another version of the table.
        let whole =
            met.whole.as_ref().filter(|(whole, _)| may_lack_columns && whole.columns.len() > read.columns.len());
        if let Some(widened) = whole.and_then(|(_, marked)| self.format.conform(&batch, marked).ok()) {
            return Typed { batch: widened, fault: None };
        }
        met.whole.take_if(|(whole, _)| !Arc::ptr_eq(whole, read));
        let mark = || (read.clone(), Arc::new(TableDef { charset: String::new(), ..TableDef::clone(read) }));
        let marked = met.whole.get_or_insert_with(mark).1.clone();
        let positions = Vec::from_iter(0..marked.columns.len());
        Typed { batch: batch.with_table(marked, &positions), fault: None }
    }
}

impl Met {
    fn likeness(&mut self, read: &Arc<TableDef>, known: &TableDef) -> Likeness {
        self.compared.take_if(|(last, _)| !Arc::ptr_eq(last, read));
        self.compared.get_or_insert_with(|| (read.clone(), likeness(read, known))).1
    }
}

fn likeness(read: &TableDef, known: &TableDef) -> Likeness {
    // Avro's names have `_` for what they cannot hold, and before a first digit.
    let plain = |name: &str| String::from_iter(name.chars().filter(char::is_ascii_alphanumeric)).to_lowercase();
    let names = |table: &TableDef| Vec::from_iter(table.columns.iter().map(|column| plain(&column.name)));
    let (own, declared) = (names(read), names(known));
    let mut stored = declared.iter().zip(&known.columns).filter(|(_, column)| column.generated.is_none());
    match () {
        () if !own.iter().all(|name| declared.contains(name)) => Likeness::OtherColumns,
        () if stored.all(|(name, _)| own.contains(name)) => Likeness::Same,
        () => Likeness::FewerColumns,
    }
}

/// Whether every protocol's messages tell its key as its definition does.
fn has_plain_key(table: &TableDef) -> bool {
    let is_plain = |at: &usize| {
        matches!(table.columns[*at].kind, ColumnType::Int { .. } | ColumnType::Char { .. } | ColumnType::VarChar { .. })
    };
    let (key, has_primary) = (table.handle_key(), table.indexes.iter().any(|index| index.name == Index::PRIMARY));
    key.is_empty() || (has_primary && key.iter().all(is_plain))
}
