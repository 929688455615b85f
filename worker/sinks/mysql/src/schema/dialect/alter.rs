//! ALTER TABLE from the definitions before and after. It is one statement, so the target takes all of it or nothing.

use changefeed_model::{Column, ColumnDefault, Ddl, Generated, Index, ShownTable, TableDef};
use changefeed_mysql_client::sql;

use super::details::{Collation, ColumnDetails, Details};
use super::words::{Word, starts};
use super::{Dialect, has_masks, is_same_name, lineage};

pub struct Alteration<'a> {
    pub previous: &'a TableDef,
    pub table: &'a TableDef,
    /// Old and new names of columns.
    pub renamed: &'a [(String, String)],
    /// The positions in `table` of the columns that the source has defined anew.
    pub defined: &'a [usize],
    /// The target's `SHOW CREATE TABLE`, which has the details of all other columns.
    pub existing: &'a str,
    pub details: &'a Details,
}

impl Dialect {
    /// For a `Ddl` that has both definitions. `None` if the target needs no statement.
    pub fn alter_ddl(self, ddl: &Ddl, existing: &str, shown: Option<&ShownTable>) -> Result<Option<String>, String> {
        let (Some(previous), Some(table)) = (&ddl.previous, &ddl.table) else {
            return Err("the table's definition is not known".into());
        };
        let mut details = Details::of_ddl(ddl);
        if let Some(shown) = shown {
            details.complete_with(Details::of_shown(shown, table));
        }
        let (renamed, defined) = (&lineage::renames(ddl)?, &ddl.defined_columns);
        self.alter(&Alteration { previous, table, renamed, defined, existing, details: &details })
    }

    /// `None` if the target needs no statement.
    pub fn alter(self, alteration: &Alteration<'_>) -> Result<Option<String>, String> {
        let Alteration { previous, table, details, .. } = *alteration;
        let mut writer = Writer {
            dialect: self,
            of: alteration,
            existing: Details::of_show_create(alteration.existing),
            origins: lineage::trace(previous, table, alteration.renamed, details),
            has_masks: has_masks(table),
            clauses: Vec::new(),
        };
        writer.columns()?;
        writer.indexes();
        writer.constraints();
        let mut clauses = writer.clauses;
        if !table.charset.is_empty() && (table.charset != previous.charset || details.collation.is_some()) {
            clauses.push(format!("DEFAULT {}", self.encoding(&table.charset, &[details.collation.as_ref()])));
        }
        clauses.extend(self.options(details));
        if table.name != previous.name {
            clauses.push(format!("RENAME TO {}", sql::table(&table.name)));
        }
        let mut text = clauses.join(", ");
        // These take rows with them, so a target that cannot follow must say so.
        let removes_rows = starts(&details.partitioning, "DROP") || starts(&details.partitioning, "TRUNCATE");
        if removes_rows || !(self.is_plain || writer.has_masks) {
            text = format!("{text} {}", self.spell(&details.partitioning));
        }
        Ok(Some(text.trim())
            .filter(|text| !text.is_empty())
            .map(|text| format!("ALTER TABLE {} {text}", sql::table(&previous.name))))
    }
}

struct Writer<'a> {
    dialect: Dialect,
    of: &'a Alteration<'a>,
    existing: Details,
    /// After `columns`, one that is dropped and added again has none.
    origins: Vec<Option<usize>>,
    has_masks: bool,
    clauses: Vec<String>,
}

impl Writer<'_> {
    fn columns(&mut self) -> Result<(), String> {
        let Alteration { previous, table, details, defined, .. } = *self.of;
        let mut all: Vec<_> = (0..table.columns.len()).map(|at| self.details_of(at)).collect();
        for (at, own) in all.iter_mut().enumerate() {
            self.settle(at, own)?;
        }
        let dropped = previous.columns.iter().enumerate().filter(|(at, _)| !self.origins.contains(&Some(*at)));
        self.clauses.extend(dropped.map(|(_, column)| format!("DROP COLUMN {}", sql::name(&column.name))));

        let of_table = details.collation.as_ref().or(self.existing.collation.as_ref());
        let displaced = lineage::displaced(&self.origins, defined);
        for (at, (column, own)) in table.columns.iter().zip(&all).enumerate() {
            let place = match at.checked_sub(1) {
                _ if !displaced[at] => String::new(),
                Some(before) => format!(" AFTER {}", sql::name(&table.columns[before].name)),
                None => " FIRST".to_owned(),
            };
            let verb = match self.origins[at].map(|origin| &previous.columns[origin]) {
                None => "ADD COLUMN".to_owned(),
                Some(old) => {
                    let is_touched = defined.contains(&at)
                        || details.edits.contains_key(&old.name.to_lowercase())
                        || (details.converts && column.charset.is_some());
                    if !is_touched && !displaced[at] && is_unchanged(old, column) {
                        continue;
                    }
                    format!("CHANGE COLUMN {}", sql::name(&old.name))
                }
            };
            self.clauses.push(format!("{verb} {}{place}", self.dialect.column(column, own, of_table)?));
        }
        Ok(())
    }

    /// The statement's for a column that it defines, and otherwise the target's own.
    fn details_of(&self, at: usize) -> ColumnDetails {
        let Alteration { previous, table, details, defined, .. } = *self.of;
        let (column, old) = (&table.columns[at], self.origins[at].map(|origin| &previous.columns[origin]));
        let kept = old.and_then(|old| self.existing.column(&old.name));
        let stated = details.column(&column.name);
        let mut own = match old.is_none() || defined.contains(&at) {
            true => stated.or(kept),
            false => kept.or(stated),
        }
        .cloned()
        .unwrap_or_default();
        if let Some(edit) = details.edits.get(&old.unwrap_or(column).name.to_lowercase()) {
            own.is_invisible = edit.is_invisible.or(own.is_invisible);
            if !edit.default.is_empty() {
                own.default.clone_from(&edit.default);
            }
        }
        if details.converts {
            own.collation = details.collation.clone().or(Some(Collation::Default));
        }
        own
    }

    /// Decides how the column's existing rows get their values.
    fn settle(&mut self, at: usize, own: &mut ColumnDetails) -> Result<(), String> {
        let (dialect, column) = (self.dialect, &self.of.table.columns[at]);
        let old = self.origins[at].map(|origin| &self.of.previous.columns[origin]);
        let is_defined = old.is_none() || self.of.defined.contains(&at);
        if self.has_masks || (dialect.is_plain && dialect.is_table_empty && is_defined) {
            (own.expression, own.default) = Default::default();
        } else if dialect.is_plain && old.is_some() {
            own.default.clear();
        }
        let is_computed = column.generated.is_some() && !own.expression.is_empty();
        let lacks_expression = match &column.default {
            Some(ColumnDefault::Expression) => old.is_none() && own.default.is_empty(),
            _ => is_defined && column.generated.is_some() && !is_computed,
        };
        if lacks_expression && !dialect.is_table_empty {
            return Err(format!("the target cannot compute the column {} for the rows that it has", column.name));
        }
        let Some(old) = old else { return Ok(()) };

        // MySQL cannot change whether a column is virtual, or rename one that an expression names.
        let was_computed = self.existing.column(&old.name).is_some_and(|kept| !kept.expression.is_empty());
        let is_virtual = |column: &Column, is_computed| is_computed && column.generated == Some(Generated::Virtual);
        let follows_rename = is_computed && !is_defined && self.follow_renames(&mut own.expression);
        if follows_rename || is_virtual(old, was_computed) != is_virtual(column, is_computed) {
            if !is_computed && !dialect.is_table_empty {
                return Err(format!("the target cannot store the virtual column {}", column.name));
            }
            self.origins[at] = None;
        }
        Ok(())
    }

    /// Whether the expression names a column that is renamed.
    fn follow_renames(&self, expression: &mut [Word]) -> bool {
        let mut has_changed = false;
        for word in expression {
            let renamed = self.of.renamed.iter().find(|(from, to)| word.may_name(from) && !is_same_name(from, to));
            if let Some((_, to)) = renamed {
                (word.text, has_changed) = (sql::name(to), true);
            }
        }
        has_changed
    }

    fn indexes(&mut self) {
        let Alteration { previous, table, details, .. } = *self.of;
        // What to compare does not depend on how much is written.
        let full = Dialect { is_plain: false, ..self.dialect };
        let is_alike = |old: &Index, new: &Index| {
            let moved = new.columns.iter().map(|&at| self.origins[at]);
            let form = |table, index| {
                full.index(table, index, &Details::default())
                    .map(|written| (written.sort, Vec::from_iter(written.parts.into_iter().map(|(_, form)| form))))
            };
            moved.eq(old.columns.iter().copied().map(Some))
                && (old.unique, old.functional) == (new.unique, new.functional)
                && form(previous, old) == form(table, new)
        };
        let mut gone: Vec<_> = previous.indexes.iter().collect();
        let mut fresh = Vec::new();
        for new in &table.indexes {
            match gone.iter().position(|old| is_same_name(&old.name, &new.name) && is_alike(old, new)) {
                Some(at) => _ = gone.remove(at),
                None => fresh.push(new),
            }
        }
        gone.retain(|old| self.existing.index(&old.name).is_some());

        let mut additions = Vec::new();
        for new in fresh {
            let is_renamed =
                |old: &&Index| ![old, &new].iter().any(|index| index.name == Index::PRIMARY) && is_alike(old, new);
            match gone.iter().position(is_renamed).filter(|_| self.existing.index(&new.name).is_none()) {
                Some(at) => {
                    additions.push(format!(
                        "RENAME INDEX {} TO {}",
                        sql::name(&gone.remove(at).name),
                        sql::name(&new.name)
                    ));
                }
                None => {
                    additions.extend(self.dialect.index(table, new, details).map(|index| format!("ADD {}", index.sql)))
                }
            }
        }
        self.clauses.extend(gone.iter().map(|old| match old.name.as_str() {
            Index::PRIMARY => "DROP PRIMARY KEY".to_owned(),
            name => format!("DROP INDEX {}", sql::name(name)),
        }));
        self.clauses.append(&mut additions);
        for (name, is_visible) in
            details.index_visibility.iter().filter(|(name, _)| self.existing.index(name).is_some())
        {
            let word = self.dialect.visibility(*is_visible).filter(|_| !self.dialect.is_plain);
            self.clauses.extend(word.map(|word| format!("ALTER INDEX {} {word}", sql::name(name))));
        }
    }

    /// A constraint that only the target still has can make it refuse the statement, so a plain one drops them all.
    fn constraints(&mut self) {
        let Alteration { table, details, .. } = *self.of;
        let dialect = self.dialect;
        for constraint in &self.existing.constraints {
            let Some(name) = &constraint.name else { continue };
            let is_named = |dropped: &String| {
                is_same_name(dropped, name) || is_same_name(&dialect.check_name(table, dropped), name)
            };
            if dialect.is_plain || details.dropped_constraints.iter().any(is_named) {
                let sort = match constraint.is_foreign_key {
                    true => "FOREIGN KEY",
                    false if dialect.target.is_mariadb() => "CONSTRAINT",
                    false => "CHECK",
                };
                self.clauses.push(format!("DROP {sort} {}", sql::name(name)));
            }
        }
        if !dialect.is_plain && !self.has_masks {
            self.clauses
                .extend(details.constraints.iter().map(|new| format!("ADD {}", dialect.constraint(table, new))));
        }
    }
}

/// Periods are the source's own affair.
fn is_unchanged(old: &Column, new: &Column) -> bool {
    let (bound, unverified_labels) = (old.bound.clone(), old.unverified_labels.clone());
    *old == Column { bound, unverified_labels, system_versioned: old.system_versioned, ..new.clone() }
}
