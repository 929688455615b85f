//! Rebuilds the differential workload's tables from files, as a loader into a warehouse would.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use changefeed_e2e::storage::{Column, DataFile, Loaded, Operation, SchemaFile, Values};

use crate::differential::churn::{MARKS, Mark, is_churned};
use crate::differential::oracle::{Row, text_of};
use crate::differential::replay::Table;
use crate::differential::tables::without_primary_key;

const CREATE_TABLE: u64 = 3;
const DROP_TABLE: u64 = 4;
const TRUNCATE_TABLE: u64 = 11;
const RENAME_TABLE: u64 = 14;

#[derive(Default)]
pub struct Replay {
    pub tables: HashMap<String, Table>,
    /// The names of each table's columns, by its latest schema file.
    pub columns: HashMap<String, Vec<String>>,
    pub rows: usize,
    /// A schema file names only a primary key. A loader knows the others from its own copy of the table.
    unique_keys: HashMap<String, Vec<String>>,
    /// By commit: a churned table as it was before that transaction emptied it again.
    filled: HashMap<u64, (String, Table)>,
    /// The commit of each mark.
    marked: Vec<u64>,
}

impl Replay {
    pub fn of(loaded: &[Loaded]) -> Result<Self> {
        let mut replay = Self { unique_keys: HashMap::from([without_primary_key()]), ..Self::default() };
        for loaded in loaded {
            match loaded {
                Loaded::Schema(file) => {
                    replay.define(file).with_context(|| format!("{}: {}", file.path, file.query))?
                }
                Loaded::Data(file) => replay.apply(file).with_context(|| file.path.clone())?,
            }
        }
        Ok(replay)
    }

    pub fn compare_marks(&self, marks: &[Mark]) -> Result<()> {
        ensure!(self.marked.len() == marks.len(), "{} of {} marks arrived", self.marked.len(), marks.len());
        for (commit, Mark { table, rows, after }) in self.marked.iter().zip(marks) {
            let (name, replayed) = self.filled.get(commit).cloned().unwrap_or((table.clone(), Table::default()));
            ensure!(name == *table, "rows of {table} are in {name}, after {after}");
            replayed.compare(table, rows).with_context(|| format!("after {after}"))?;
        }
        Ok(())
    }

    fn define(&mut self, file: &SchemaFile) -> Result<()> {
        let (name, sql) = (format!("{}.{}", file.schema, file.table), file.query.replace('`', ""));
        self.columns.insert(name.clone(), file.columns.iter().map(|column| column.name.clone()).collect());
        // Those are empty during DDL.
        if is_churned(&name) {
            return Ok(());
        }
        let word = |at: usize| sql.split(' ').nth(at).context("the statement is short");
        match file.code {
            RENAME_TABLE => {
                let (table, key) = (self.tables.remove(word(2)?), self.unique_keys.remove(word(2)?));
                self.tables.insert(name.clone(), table.unwrap_or_default());
                self.unique_keys.insert(name, key.unwrap_or_default());
            }
            CREATE_TABLE => {
                let key = self.unique_keys.get(word(4)?).cloned();
                self.unique_keys.insert(name, key.unwrap_or_default());
            }
            DROP_TABLE | TRUNCATE_TABLE => _ = self.tables.remove(&name),
            _ if sql.ends_with("DROP KEY identity") => _ = self.unique_keys.remove(&name),
            _ => self.tables.entry(name).or_default().alter(&sql),
        }
        Ok(())
    }

    fn apply(&mut self, file: &DataFile) -> Result<()> {
        let SchemaFile { schema, table, columns, .. } = &*file.definition;
        let (name, is_csv) = (format!("{schema}.{table}"), file.path.ends_with(".csv"));
        let primary_key = columns.iter().filter(|column| column.is_key).map(|column| column.name.clone());
        let key = primary_key.chain(self.unique_keys.get(&name).cloned().unwrap_or_default());
        let table = self.tables.entry(name.clone()).or_default();
        table.set_key(key.filter(|_| !is_churned(&name)).collect());

        for row in &file.rows {
            let (values, commit) = (printed(&row.values, columns, is_csv)?, row.commit_ts.context("no commit-ts")?);
            let old = row.old.as_ref().map(|old| printed(old, columns, is_csv)).transpose()?;
            if row.operation != Operation::Insert {
                // Other tables are copied, so a change may come before its row does.
                let was_there = table.remove(old.as_ref().unwrap_or(&values)).is_some();
                ensure!(was_there || !is_churned(&name), "there is no row for {row:?}");
            }
            if row.operation != Operation::Delete {
                table.insert(values, 1);
                if name == MARKS {
                    self.marked.push(commit);
                } else if is_churned(&name) {
                    self.filled.insert(commit, (name.clone(), table.clone()));
                }
            }
        }
        self.rows += file.rows.len();
        Ok(())
    }
}

/// In the oracle's `Form::Printed`, going by the schema file alone.
fn printed(values: &Values, columns: &[Column], is_csv: bool) -> Result<Row> {
    let mut row = Row::new();
    for column in columns {
        let Some(text) = values.get(&column.name).with_context(|| format!("{} is left out", column.name))? else {
            continue;
        };
        let text = printed_value(text, column, is_csv).with_context(|| format!("{column:.200?} has {text:.200}"))?;
        row.extend(text_of(text.into()).map(|text| (column.name.clone(), text)));
    }
    Ok(row)
}

fn printed_value(text: &str, column: &Column, is_csv: bool) -> Result<String> {
    let kind = column.kind.trim_end_matches(" UNSIGNED");
    let is_binary = kind.ends_with("BINARY") || kind.ends_with("BLOB");
    Ok(match kind {
        _ if is_binary && is_csv => hex::encode_upper(BASE64_STANDARD.decode(text)?),
        _ if is_binary => hex::encode_upper(text.chars().map(u8::try_from).collect::<Result<Vec<_>, _>>()?),
        "FLOAT" => text.parse::<f32>()?.to_string(),
        "DOUBLE" => text.parse::<f64>()?.to_string(),
        "ENUM" if !is_csv => match text.parse::<usize>()?.checked_sub(1) {
            Some(at) => column.labels.get(at).context("no such label")?.clone(),
            None => String::new(),
        },
        "SET" if !is_csv => {
            let bits: u64 = text.parse()?;
            let members = column.labels.iter().enumerate().filter(|(at, _)| bits >> at & 1 == 1);
            Vec::from_iter(members.map(|(_, label)| label.as_str())).join(",")
        }
        _ => text.to_owned(),
    })
}
