//! The clauses of ALTER TABLE.

use changefeed_model::{DdlKind, Index, TableName};

use super::cursor::Cursor;
use super::table::CHARACTER_SET;
use super::{Alteration, ColumnChange, ColumnEdit, Literal, Place, column, key, table};
use crate::Result;

const RENAMES_OF_A_PART: &[&str] = &["RENAME COLUMN", "RENAME INDEX", "RENAME KEY"];

/// The name that the clauses give the table, if any, without moving on.
///
/// It looks for the reserved word alone, so the answer holds even if another clause is not understood.
pub fn new_name(cursor: &mut Cursor<'_>) -> Result<Option<TableName>> {
    let start = cursor.position;
    let mut name = None;
    while cursor.peek().is_some() {
        if !cursor.at_any(RENAMES_OF_A_PART) && cursor.eat("RENAME") {
            name = Some(rename_target(cursor)?);
        } else {
            cursor.position += 1;
        }
    }
    cursor.position = start;
    Ok(name)
}

fn rename_target(cursor: &mut Cursor<'_>) -> Result<TableName> {
    if !cursor.eat_any(&["TO", "AS"]) {
        cursor.eat_symbol('=');
    }
    cursor.table_name()
}

/// All that follows the table's name.
pub fn clauses(cursor: &mut Cursor<'_>) -> Result<Alteration> {
    let mut alteration = Alteration::default();
    while cursor.peek().is_some() {
        if !skip_modifier(cursor)? {
            let kind = clause(cursor, &mut alteration)?;
            // CHARACTER SET with COLLATE is one change.
            if kind != DdlKind::TableCharset || !alteration.kinds.contains(&kind) {
                alteration.kinds.push(kind);
            }
        }
        // Table options and partitioning follow without one.
        cursor.eat_symbol(',');
    }
    Ok(alteration)
}

/// Skips a clause that only says how to make the change.
fn skip_modifier(cursor: &mut Cursor<'_>) -> Result<bool> {
    if cursor.eat_any(&["ALGORITHM", "LOCK"]) {
        cursor.skip_value()?;
        return Ok(true);
    }
    Ok(cursor.eat_any(&["WITH VALIDATION", "WITHOUT VALIDATION"]))
}

pub fn skip_modifiers_to_end(cursor: &mut Cursor<'_>) -> Result<()> {
    while skip_modifier(cursor)? {}
    cursor.expect_end()
}

fn clause(cursor: &mut Cursor<'_>, alteration: &mut Alteration) -> Result<DdlKind> {
    if let Some(kind) = partitioning(cursor, alteration)? {
        Ok(kind)
    } else if cursor.eat("ADD") {
        add(cursor, alteration)
    } else if cursor.eat("DROP") {
        drop(cursor, alteration)
    } else if cursor.eat("ALTER") {
        alter(cursor, alteration)
    } else if cursor.eat("RENAME") {
        rename(cursor, alteration)
    } else if cursor.eat_any(&["CHANGE COLUMN", "CHANGE"]) {
        let old_name = cursor.name()?;
        define_column(cursor, alteration, Some(old_name))?;
        Ok(DdlKind::ModifyColumn)
    } else if cursor.eat_any(&["MODIFY COLUMN", "MODIFY"]) {
        let name = cursor.name()?;
        cursor.position -= 1;
        define_column(cursor, alteration, Some(name))?;
        Ok(DdlKind::ModifyColumn)
    } else if cursor.eat("CONVERT TO") {
        convert(cursor, alteration)
    } else if cursor.eat("ORDER BY") {
        cursor.list(|cursor| cursor.name().map(|_| cursor.eat_any(&["ASC", "DESC"])))?;
        Ok(DdlKind::AlterTable)
    } else if cursor.eat_any(&[
        "FORCE",
        "ENABLE KEYS",
        "DISABLE KEYS",
        "DISCARD TABLESPACE",
        "IMPORT TABLESPACE",
        "SECONDARY_LOAD",
        "SECONDARY_UNLOAD",
    ]) {
        Ok(DdlKind::AlterTable)
    } else {
        table::option(cursor, &mut alteration.options)?.ok_or_else(|| cursor.expected("a clause of ALTER TABLE"))
    }
}

/// The grammar lets no other clause follow any of these.
fn partitioning(cursor: &mut Cursor<'_>, alteration: &mut Alteration) -> Result<Option<DdlKind>> {
    const CLAUSES: &[(&str, DdlKind)] = &[
        ("PARTITION BY", DdlKind::PartitionBy),
        ("REMOVE PARTITIONING", DdlKind::RemovePartitioning),
        ("ADD PARTITION", DdlKind::AddPartition),
        ("DROP PARTITION", DdlKind::DropPartition),
        ("TRUNCATE PARTITION", DdlKind::TruncatePartition),
        ("EXCHANGE PARTITION", DdlKind::ExchangePartition),
        ("REORGANIZE PARTITION", DdlKind::ReorganizePartition),
        ("COALESCE PARTITION", DdlKind::ReorganizePartition),
        ("ANALYZE PARTITION", DdlKind::AlterTable),
        ("CHECK PARTITION", DdlKind::AlterTable),
        ("OPTIMIZE PARTITION", DdlKind::AlterTable),
        ("REBUILD PARTITION", DdlKind::AlterTable),
        ("REPAIR PARTITION", DdlKind::AlterTable),
        ("DISCARD PARTITION", DdlKind::AlterTable),
        ("IMPORT PARTITION", DdlKind::AlterTable),
    ];
    let Some(&(_, kind)) = CLAUSES.iter().find(|(phrase, _)| cursor.eat(phrase)) else { return Ok(None) };
    alteration.options.partitioned = kind == DdlKind::PartitionBy;
    if kind == DdlKind::ExchangePartition {
        cursor.name()?;
        cursor.expect("WITH TABLE")?;
        alteration.exchanged_with = Some(cursor.table_name()?);
    }
    cursor.skip_to_end()?;
    Ok(Some(kind))
}

fn add(cursor: &mut Cursor<'_>, alteration: &mut Alteration) -> Result<DdlKind> {
    let mut element = |cursor: &mut Cursor<'_>| match key::constraint(cursor, &mut alteration.added_keys)? {
        Some(kind) => Ok(kind),
        None => define_column(cursor, alteration, None).map(|()| DdlKind::AddColumn),
    };
    cursor.eat("COLUMN");
    if !cursor.at_symbol('(') {
        return element(cursor);
    }
    Ok(match cursor.bracketed_list(element)?[..] {
        [only] => only,
        _ => DdlKind::AlterTable,
    })
}

fn define_column(cursor: &mut Cursor<'_>, alteration: &mut Alteration, replaces: Option<String>) -> Result<()> {
    let spec = column::definition(cursor, &mut alteration.added_keys)?;
    let place = if cursor.eat("AFTER") {
        Some(Place::After(cursor.name()?))
    } else {
        cursor.eat("FIRST").then_some(Place::First)
    };
    alteration.defined_columns.push(ColumnChange { replaces, spec, place });
    Ok(())
}

fn drop(cursor: &mut Cursor<'_>, alteration: &mut Alteration) -> Result<DdlKind> {
    if cursor.eat("PRIMARY KEY") {
        alteration.dropped_keys.push(Index::PRIMARY.into());
        Ok(DdlKind::DropPrimaryKey)
    } else if cursor.eat_any(&["INDEX", "KEY"]) {
        let name = cursor.name()?;
        let primary = name.eq_ignore_ascii_case(Index::PRIMARY);
        alteration.dropped_keys.push(name);
        Ok(if primary { DdlKind::DropPrimaryKey } else { DdlKind::DropIndex })
    } else if cursor.eat("FOREIGN KEY") {
        // Its index stays.
        cursor.name()?;
        Ok(DdlKind::DropForeignKey)
    } else if cursor.eat("CHECK") {
        cursor.name()?;
        Ok(DdlKind::AlterTable)
    } else if cursor.eat("CONSTRAINT") {
        alteration.dropped_constraints.push(cursor.name()?);
        Ok(DdlKind::AlterTable)
    } else {
        cursor.eat("COLUMN");
        alteration.dropped_columns.push(cursor.name()?);
        cursor.eat_any(&["RESTRICT", "CASCADE"]);
        Ok(DdlKind::DropColumn)
    }
}

fn alter(cursor: &mut Cursor<'_>, alteration: &mut Alteration) -> Result<DdlKind> {
    if cursor.at_any(&["INDEX", "CHECK", "CONSTRAINT"]) {
        let kind = if cursor.at("INDEX") { DdlKind::IndexVisibility } else { DdlKind::AlterTable };
        cursor.position += 1;
        cursor.name()?;
        let understood = cursor.eat_any(&["VISIBLE", "INVISIBLE", "ENFORCED", "NOT ENFORCED"]);
        return if understood { Ok(kind) } else { Err(cursor.expected("a visibility or ENFORCED")) };
    }
    cursor.eat("COLUMN");
    let name = cursor.name()?;
    let (edit, kind) = if cursor.eat("SET DEFAULT") {
        (ColumnEdit::Default(column::altered_default_value(cursor)?), DdlKind::SetColumnDefault)
    } else if cursor.eat("DROP DEFAULT") {
        (ColumnEdit::Default(Literal::Null), DdlKind::SetColumnDefault)
    } else if cursor.eat_any(&["SET VISIBLE", "SET INVISIBLE"]) {
        (ColumnEdit::Visibility, DdlKind::AlterTable)
    } else {
        return Err(cursor.expected("a default or a visibility"));
    };
    alteration.edited_columns.push((name, edit));
    Ok(kind)
}

fn rename(cursor: &mut Cursor<'_>, alteration: &mut Alteration) -> Result<DdlKind> {
    let pair = |cursor: &mut Cursor<'_>| -> Result<_> {
        let from = cursor.name()?;
        cursor.expect("TO")?;
        Ok((from, cursor.name()?))
    };
    if cursor.eat("COLUMN") {
        let (from, to) = pair(cursor)?;
        alteration.edited_columns.push((from, ColumnEdit::Rename(to)));
        Ok(DdlKind::ModifyColumn)
    } else if cursor.eat_any(&["INDEX", "KEY"]) {
        alteration.renamed_keys.push(pair(cursor)?);
        Ok(DdlKind::RenameIndex)
    } else {
        rename_target(cursor)?;
        Ok(DdlKind::RenameTable)
    }
}

fn convert(cursor: &mut Cursor<'_>, alteration: &mut Alteration) -> Result<DdlKind> {
    if !cursor.at_any(CHARACTER_SET) {
        return Err(cursor.expected("CHARACTER SET"));
    }
    alteration.convert = true;
    if !cursor.eat_any(&["CHARACTER SET DEFAULT", "CHAR SET DEFAULT", "CHARSET DEFAULT"]) {
        alteration.options.charset = table::charset_option(cursor)?;
    }
    Ok(DdlKind::TableCharset)
}
