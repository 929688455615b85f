//! The SQL that would make the target equal. It is only written, never run.
//!
//! All deletes come first, so that no row is in another's way in a unique key.

use std::collections::BTreeSet;
use std::io::Write;
use std::sync::{Mutex, PoisonError};

use changefeed_model::{Fault, Reason, Result};
use changefeed_mysql_client::sql;

use crate::judge::difference::Difference;
use crate::judge::reading::{Group, HASHES, Version};
use crate::plan::field::INVALID_LABEL;
use crate::plan::{Layout, Plan, TARGET};
use crate::report::one_line;
use crate::scan::Suspects;
use crate::server::{Cells, split, unreadable};
use crate::spool::Spool;

/// Gathers statements in temporary files.
pub struct Fixes {
    /// Each record of these two begins with the id of its plan.
    deletes: Spool,
    writes: Spool,
    withdrawn: Mutex<BTreeSet<u64>>,
}

impl Fixes {
    pub fn new() -> Result<Self> {
        Ok(Self { deletes: Spool::new()?, writes: Spool::new()?, withdrawn: Mutex::default() })
    }

    /// Writes one transaction, for a client such as `mysql`.
    pub fn write(&self, out: &mut impl Write) -> Result<()> {
        let mut put = |text: &[u8]| {
            let failed = |error| Fault::new(Reason::ErrInternal, format!("the fix SQL cannot be written: {error}"));
            out.write_all(text).map_err(|error| failed(error).with_remedy("Give --fix-sql a place that has room."))
        };
        let settings = format!("time_zone = '+00:00', foreign_key_checks = 0, sql_mode = '{}'", sql::STRICT_MODE);
        put(format!("SET NAMES utf8mb4;\nSET {settings};\n").as_bytes())?;
        let mut has_begun = false;
        let withdrawn = self.withdrawn.lock().unwrap_or_else(PoisonError::into_inner);
        for spool in [&self.deletes, &self.writes] {
            spool.for_each(|record| match record.split_first_chunk() {
                Some((id, text)) if !withdrawn.contains(&u64::from_le_bytes(*id)) => {
                    if !std::mem::replace(&mut has_begun, true) {
                        put(b"BEGIN;\n")?;
                    }
                    put(text)
                }
                _ => Ok(()),
            })?;
        }
        if has_begun { put(b"COMMIT;\n") } else { Ok(()) }
    }

    /// Forgets the statements for a table whose comparison has failed.
    pub(crate) fn withdraw(&self, plan: &Plan) {
        self.withdrawn.lock().unwrap_or_else(PoisonError::into_inner).insert(plan.id);
    }

    /// `rows` has the sources' rows of the group.
    pub(crate) fn add(
        &self,
        &Suspects { plan, layout, .. }: &Suspects<'_>,
        key: &Cells,
        group: &Group,
        (difference, times): (&Difference<'_>, u64),
        rows: &Spool,
    ) -> Result<()> {
        let put = |spool: &Spool, text: &str| spool.push(&[&plan.id.to_le_bytes(), text.as_bytes()].concat()).map(drop);
        let give_up = |why: &str| {
            plan.report().note(format!("the fix SQL leaves out rows, since {why}"));
            let comment = one_line(&format!("Not mended: {}, {}, since {why}.", plan.target, group.label));
            put(&self.writes, &format!("-- {comment}\n"))
        };
        let table = sql::table(&plan.target);
        let these = |target: &Version| format!("WHERE {} LIMIT {times}", finds(layout, key, target));
        let delete = |target| put(&self.deletes, &format!("DELETE FROM {table} {};\n", these(target)));
        let insert = |source| {
            let row = Assignments::of(layout, source, rows)?;
            let (names, values) = (row.names.join(", "), row.values.join(", "));
            let statement = row.script(format!("INSERT INTO {table} ({names}) VALUES ({values})"));
            (0..times).try_for_each(|_| put(&self.writes, &statement))
        };

        let is_shared = layout.has_key && group.versions.values().map(|version| version.on_sources).sum::<u64>() > 1;
        let changed = Vec::from_iter(difference.fields().into_iter().filter(|&at| is_written(layout, at)));
        let has_text_key = layout.pick(&layout.identity).iter().any(|it| it.columns[TARGET].charset.is_some());
        match *difference {
            _ if is_shared => give_up("several sources have a row with that key"),
            // It may be the other half of a changed row, which could not be put back.
            Difference::Extra(_) if !layout.is_whole && (!layout.has_key || has_text_key) => {
                give_up("not all columns are compared")
            }
            Difference::Extra(_) if layout.has_former_sources => give_up("they may be those of a former source"),
            Difference::Extra(target) => delete(target),
            Difference::Missing(_) if !layout.is_whole => give_up("not all columns are compared"),
            // The sink notes whose each row of a merged table is, and would take this one for the first shard's.
            Difference::Missing(_) if layout.sides.len() > 2 || layout.has_former_sources => {
                give_up("only a new copy of its shard can add a row to a merged table")
            }
            Difference::Missing(source) => insert(source),
            Difference::Changed { .. } if changed.is_empty() => give_up("only generated columns differ"),
            Difference::Changed { source, target } if may_collide(layout, &changed) => {
                delete(target).and_then(|()| insert(source))
            }
            Difference::Changed { source, target } => {
                let row = Assignments::of(layout, source, rows)?;
                // All are set, or one with ON UPDATE CURRENT_TIMESTAMP would change by itself.
                let all = row.names.iter().zip(&row.values).map(|(name, value)| format!("{name} = {value}"));
                let statement = format!("UPDATE {table} SET {} {}", Vec::from_iter(all).join(", "), these(target));
                put(&self.writes, &row.script(statement))
            }
        }
    }
}

/// The values of a source's row that the target does not compute itself.
struct Assignments {
    names: Vec<String>,
    values: Vec<String>,
    has_invalid_label: bool,
}

impl Assignments {
    fn of(layout: &Layout, source: &Version, rows: &Spool) -> Result<Self> {
        let packet = rows.read(source.spooled.ok_or_else(unreadable)?)?;
        let cells = split(&packet, HASHES + layout.fields.len())?;
        let mut row = Self { names: Vec::new(), values: Vec::new(), has_invalid_label: false };
        for at in (0..layout.fields.len()).filter(|&at| is_written(layout, at)) {
            let (field, cell) = (&layout.fields[at], cells[HASHES + at]);
            row.names.push(sql::name(field.name()));
            row.values.push(field.literal(TARGET, cell));
            row.has_invalid_label |= field.is_enum && cell == Some(INVALID_LABEL);
        }
        Ok(row)
    }

    fn script(&self, statement: String) -> String {
        if !self.has_invalid_label {
            return statement + ";\n";
        }
        format!("SET sql_mode = '{}';\n{statement};\nSET sql_mode = '{}';\n", sql::LENIENT_MODE, sql::STRICT_MODE)
    }
}

fn is_written(layout: &Layout, field: usize) -> bool {
    layout.fields[field].columns[TARGET].generated.is_none()
}

/// The condition for the target's rows of that version. Where a key does not single one out, their hash does.
fn finds(layout: &Layout, key: &Cells, target: &Version) -> String {
    let shape = &layout.target_shape;
    let in_key = |column: usize| {
        let is_it = |&at: &usize| layout.fields[at].name() == shape.columns[column].name;
        layout.identity.iter().any(is_it) && !shape.columns[column].nullable
    };
    let is_unique = shape.unique_keys().any(|index| index.parts.iter().all(|part| part.column.is_some_and(in_key)));
    let by_key = layout.has_lookup.then(|| layout.key_equals(TARGET, key));
    let by_hash = format!("{} = {}", layout.row_hash(TARGET), sql::text(&target.target_hash));
    match by_key {
        Some(by_key) if is_unique => by_key,
        Some(by_key) => format!("{by_key} AND {by_hash}"),
        None => by_hash,
    }
}

/// Whether an UPDATE could meet another row that is yet to be mended, and deleting the row first loses nothing.
fn may_collide(layout: &Layout, changed: &[usize]) -> bool {
    let shape = &layout.target_shape;
    let may_change = |column: usize| {
        let column = &shape.columns[column];
        column.generated.is_some() || changed.iter().any(|&at| layout.fields[at].name() == column.name)
    };
    layout.fields.len() == shape.columns.len()
        && shape.unique_keys().any(|index| index.parts.iter().any(|part| part.column.is_none_or(may_change)))
}
