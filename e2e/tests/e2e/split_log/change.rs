//! What the workers deliver, and what a consumer makes of it.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use changefeed_model::{Ddl, DdlKind, RowBatch, Tso};
use changefeed_source_mysql::is_copied_by_key;

/// A row or a part of a statement.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub commit_ts: Tso,
    /// The tables, or the database, among whose changes it has a place. A rename has the old name first.
    pub subjects: Vec<String>,
    pub effect: Effect,
    pub is_copied: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// A key is the first column.
    Row {
        has_key: bool,
        before: Option<Values>,
        after: Option<Values>,
    },
    Ddl {
        kind: DdlKind,
        sql: String,
    },
}

pub type Values = Vec<String>;

impl Change {
    pub fn of_row(commit_ts: Tso, batch: &RowBatch, index: usize) -> Self {
        let (table, row) = (batch.table(), batch.row(index));
        let [before, after] = [row.before(), row.after()]
            .map(|image| image.map(|image| image.values().map(|value| value.to_string()).collect()));
        let effect = Effect::Row { has_key: is_copied_by_key(table), before, after };
        Self { commit_ts, subjects: vec![table.name.to_string()], effect, is_copied: false }
    }

    pub fn of_ddl(commit_ts: Tso, ddl: &Ddl) -> Self {
        let subjects = ddl.renamed_from.iter().map(ToString::to_string).chain([ddl.subject()]).collect();
        Self { commit_ts, subjects, effect: Effect::Ddl { kind: ddl.kind, sql: ddl.sql.clone() }, is_copied: false }
    }

    pub fn copied(self) -> Self {
        Self { is_copied: true, ..self }
    }
}

/// The changes of each table, in order, with those of its database among them.
pub fn by_subject(changes: &[Change]) -> BTreeMap<&str, Vec<&Change>> {
    let bears_on = |change: &Change, subject: &str| {
        change.subjects.iter().any(|it| it == subject || Some(&**it) == subject.split('.').next())
    };
    let subjects = changes.iter().flat_map(|change| &change.subjects);
    subjects.map(|subject| (&**subject, changes.iter().filter(|it| bears_on(it, subject)).collect())).collect()
}

/// The sorted rows that the changes leave in each table that has any. Fails if a table's `commit_ts` ever falls.
pub fn replay(changes: &[Change]) -> Result<BTreeMap<String, Vec<Values>>> {
    let (mut tables, mut stamps) = (BTreeMap::<String, Vec<Values>>::new(), BTreeMap::new());
    for change @ Change { commit_ts, subjects, effect, .. } in changes {
        for subject in subjects {
            ensure!(stamps.insert(subject, commit_ts) <= Some(commit_ts), "{change:?} follows a later change");
        }
        let mut rows = tables.remove(&subjects[0]).unwrap_or_default();
        match effect {
            Effect::Row { has_key: true, before, after } => {
                rows.retain(|row| before.iter().chain(after).all(|image| image[0] != row[0]));
                rows.extend(after.clone());
            }
            Effect::Row { has_key: false, before, after } => {
                if let Some(before) = before {
                    let found = rows.iter().position(|row| row == before);
                    rows.remove(found.with_context(|| format!("{change:?} finds no row"))?);
                }
                rows.extend(after.clone());
            }
            Effect::Ddl { kind: DdlKind::TruncateTable | DdlKind::DropTable, .. } => rows.clear(),
            Effect::Ddl { .. } => {}
        }
        tables.insert(subjects[subjects.len() - 1].clone(), rows);
    }
    tables.retain(|_, rows| !rows.is_empty());
    tables.values_mut().for_each(|rows| rows.sort());
    Ok(tables)
}
