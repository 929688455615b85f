//! The unique indexes that MariaDB keeps as a hash.
//!
//! Each adds a column that the log's rows have and no statement shows, so the table is given up.

use changefeed_model::{Index, TableDef};

use super::prefix;
use crate::syntax::{KeySpec, TableOptions};
use crate::{DdlError, Result, Session};

/// The longest keys that the engines hold as they are. A table whose statement names none is taken for InnoDB's.
const INNODB_KEY_BYTES: u64 = 3072;
const MYISAM_KEY_BYTES: u64 = 1000;

/// Fails if `table` may have such an index, after a statement that declared `keys` and `options`.
pub fn rule_out(table: &TableDef, keys: &[KeySpec], options: &TableOptions, session: &Session) -> Result<()> {
    let engine_is = |name| options.engine.as_ref().is_some_and(|engine| engine.eq_ignore_ascii_case(name));
    // This engine has hash indexes of its own.
    if !session.mariadb || engine_is("MEMORY") || engine_is("HEAP") {
        return Ok(());
    }
    let limit = if engine_is("MyISAM") { MYISAM_KEY_BYTES } else { INNODB_KEY_BYTES };
    let asked = keys.iter().any(|key| key.unique && key.hashed && key.name.as_deref() != Some(Index::PRIMARY));
    let mut unique = table.indexes.iter().filter(|index| index.unique && index.name != Index::PRIMARY);
    if asked || unique.any(|index| key_bytes(index, table) > limit) {
        return Err(DdlError("a unique index is kept as a hash, which adds a hidden column to the log".into()));
    }
    Ok(())
}

fn key_bytes(index: &Index, table: &TableDef) -> u64 {
    let part = |(rank, position): (usize, &usize)| {
        let column = table.columns.get(*position)?;
        let length = index.detail.parts.get(rank).map_or(0, |part| part.prefix);
        let unbounded = length == 0 && prefix::is_geometry(column);
        Some(if unbounded { u64::MAX } else { prefix::key_bytes(length, column) })
    };
    index.columns.iter().enumerate().filter_map(part).fold(0, u64::saturating_add)
}
