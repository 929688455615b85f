//! ALTER TABLE.
//!
//! The server does not run clauses one after another. It goes through the old columns once, dropping,
//! replacing or editing each by its old name, so two can swap names. Then it places the added and moved
//! ones in the order written, by their new names. Indexes go the same way. Every clause must find its
//! subject, or the old definition was wrong.

use std::collections::HashSet;

use changefeed_model::{Column, Index, IndexRole, TableDef};

use super::column::{self, Surroundings};
use super::{default, folded, generated_key, index, prefix, same_name};
use crate::syntax::{Alteration, Author, ColumnEdit, KeyPart, KeySpec, Place};
use crate::{DdlError, Result, Session};

/// A column of the new definition.
struct Slot {
    column: Column,
    /// The name under which old indexes find it. An added column takes over those of a dropped namesake.
    indexed_as: String,
    added: bool,
    /// Which of `Alteration::defined_columns` defines it.
    clause: Option<usize>,
}

/// The new definition, and the positions of the columns that the statement defines.
/// `default_database_charset` is that of the session's database, not the table's.
pub fn alter_table(
    old: &TableDef,
    alteration: &Alteration,
    default_database_charset: Option<&str>,
    session: &Session,
) -> Result<(TableDef, Vec<usize>)> {
    let charset = match &alteration.options.charset {
        Some(charset) => charset,
        None if alteration.convert => default_database_charset
            .ok_or_else(|| DdlError("it is converted to the character set of a database that is not known".into()))?,
        None => &old.charset,
    };
    let around = Surroundings { charset, convert: alteration.convert, author: Author::Client, session };

    let mut slots = surviving_columns(old, alteration, &around)?;
    place_columns(&mut slots, alteration, &around)?;
    if let Some(position) =
        slots.iter().position(|slot| !slot.added && same_name(&slot.column.name, generated_key::COLUMN))
        && position > 0
        && generated_key::stays_first(old, alteration)?
    {
        slots[..=position].rotate_right(1);
    }
    let mut keys = surviving_keys(old, alteration, &slots)?;
    keys.extend(alteration.added_keys.iter().cloned());

    let defined: Vec<_> = (0..slots.len()).filter(|&position| slots[position].clause.is_some()).collect();
    let mut columns: Vec<_> = slots.into_iter().map(|slot| slot.column).collect();
    let mut names = HashSet::new();
    if let Some(twice) = columns.iter().find(|column| !names.insert(folded(&column.name).collect::<String>())) {
        return Err(DdlError(format!("there would be two columns named `{}`", twice.name)));
    }
    column::add_timestamp_defaults(&mut columns, &keys, |position| defined.contains(&position), session);
    let indexes = index::define(keys, &mut columns)?;
    Ok((TableDef { name: old.name.clone(), columns, indexes, charset: charset.into() }, defined))
}

/// Clauses that have yet to find the column or index that they name.
struct Pending<'a, T>(Vec<(&'a str, T)>);

impl<'a, T> Pending<'a, T> {
    fn new(clauses: impl IntoIterator<Item = (&'a String, T)>) -> Self {
        Self(clauses.into_iter().map(|(name, clause)| (name.as_str(), clause)).collect())
    }

    fn take(&mut self, name: &str) -> Option<T> {
        let position = self.0.iter().position(|(subject, _)| same_name(subject, name))?;
        Some(self.0.remove(position).1)
    }

    fn expect_none_left(&self, noun: &str) -> Result<()> {
        self.0.first().map_or(Ok(()), |(name, _)| Err(missing(noun, name)))
    }
}

fn missing(noun: &str, name: &str) -> DdlError {
    DdlError(format!("the statement names the {noun} `{name}`, which the known definition lacks"))
}

fn surviving_columns(old: &TableDef, alteration: &Alteration, around: &Surroundings<'_>) -> Result<Vec<Slot>> {
    let changes = alteration.defined_columns.iter().enumerate();
    let mut replacements =
        Pending::new(changes.filter_map(|(clause, change)| Some((change.replaces.as_ref()?, clause))));
    let mut drops = Pending::new(alteration.dropped_columns.iter().map(|name| (name, ())));
    let mut edits = Pending::new(alteration.edited_columns.iter().map(|(name, edit)| (name, edit)));

    let mut slots = Vec::new();
    for old in &old.columns {
        if drops.take(&old.name).is_some() {
            continue;
        }
        let clause = replacements.take(&old.name);
        let column = match clause {
            Some(clause) => column::redefine(old, &alteration.defined_columns[clause].spec, around)?,
            None => {
                let mut column = old.clone();
                if around.convert {
                    column::convert(&mut column, around.charset)?;
                }
                match edits.take(&old.name) {
                    Some(ColumnEdit::Rename(name)) => column.name.clone_from(name),
                    Some(ColumnEdit::Default(written)) => column.default = default::resolve(written, &column),
                    Some(ColumnEdit::Visibility) | None => {}
                }
                column
            }
        };
        slots.push(Slot { column, indexed_as: old.name.clone(), added: false, clause });
    }
    drops.expect_none_left("column")?;
    replacements.expect_none_left("column")?;
    edits.expect_none_left("column")?;
    Ok(slots)
}

fn place_columns(slots: &mut Vec<Slot>, alteration: &Alteration, around: &Surroundings<'_>) -> Result<()> {
    for (clause, change) in alteration.defined_columns.iter().enumerate() {
        let slot = match slots.iter().position(|slot| slot.clause == Some(clause)) {
            Some(_) if change.place.is_none() => continue,
            Some(position) => slots.remove(position),
            None => {
                let column = column::define(&change.spec, around)?;
                Slot { indexed_as: column.name.clone(), added: true, column, clause: Some(clause) }
            }
        };
        let position = match &change.place {
            None => slots.len(),
            Some(Place::First) => 0,
            Some(Place::After(name)) => {
                let before = slots.iter().position(|slot| same_name(&slot.column.name, name));
                1 + before.ok_or_else(|| missing("column", name))?
            }
        };
        slots.insert(position, slot);
    }
    Ok(())
}

fn surviving_keys(old: &TableDef, alteration: &Alteration, slots: &[Slot]) -> Result<Vec<KeySpec>> {
    let mut drops = Pending::new(alteration.dropped_keys.iter().map(|name| (name, ())));
    let mut renames = Pending::new(alteration.renamed_keys.iter().map(|(from, to)| (from, to)));
    // The server refuses a name that several constraints share, so a unique index by that name is the one.
    let dropped_as_constraint =
        |index: &Index| index.unique && alteration.dropped_constraints.iter().any(|name| same_name(name, &index.name));

    let mut keys = Vec::new();
    for index in &old.indexes {
        if drops.take(&index.name).is_some() || dropped_as_constraint(index) {
            continue;
        }
        let new_name = renames.take(&index.name);
        let role = match index.detail.role {
            IndexRole::Implicit | IndexRole::PerhapsImplicit if new_name.is_some() => IndexRole::Declared,
            IndexRole::GeneratedPrimary if generated_key::may_end(alteration) => IndexRole::Declared,
            role => role,
        };
        let parts = surviving_parts(index, old, slots);
        if !parts.is_empty() || index.functional || role == IndexRole::PerhapsDropped {
            let name = Some(new_name.unwrap_or(&index.name).clone());
            keys.push(KeySpec { name, parts, functional: index.functional, unique: index.unique, role });
        }
    }
    drops.expect_none_left("index")?;
    renames.expect_none_left("index")?;
    Ok(keys)
}

fn surviving_parts(index: &Index, old: &TableDef, slots: &[Slot]) -> Vec<KeyPart> {
    let part = |(rank, position): (usize, &usize)| {
        let column = old.columns.get(*position)?;
        let slot = slots.iter().find(|slot| same_name(&slot.indexed_as, &column.name))?;
        let mut form = index.detail.parts.get(rank).copied().unwrap_or_default();
        form.prefix = match slot.clause {
            None => form.prefix,
            Some(_) if slot.added => prefix::after_replacement(form.prefix, column),
            Some(_) => prefix::after_redefinition(form.prefix, column, &slot.column),
        };
        Some(KeyPart { column: slot.column.name.clone(), form })
    };
    index.columns.iter().enumerate().filter_map(part).collect()
}
