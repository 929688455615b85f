//! The names and the order that the server gives to indexes.
//!
//! Both decide which index identifies a row in a table without a primary key.

use changefeed_model::{Column, ColumnType, Index, IndexDetail, IndexRole};

use super::same_name;
use crate::syntax::{KeyPart, KeySpec};
use crate::{DdlError, Result};

/// Names the keys in order and finds their columns. Those of a primary key become NOT NULL.
pub fn define(keys: Vec<KeySpec>, columns: &mut [Column]) -> Result<Vec<Index>> {
    let mut indexes: Vec<Index> = Vec::new();
    for key in &keys {
        let positions = key.parts.iter().map(|part| position(part, columns)).collect::<Result<Vec<_>>>()?;
        let mut role = key.role;
        let name = match &key.name {
            Some(name) => {
                // The server took the name, so an index that we still have under it was implicit and is gone.
                indexes.retain(|index| index.unique || !same_name(&index.name, name));
                if indexes.iter().any(|index| same_name(&index.name, name)) {
                    return Err(DdlError(format!("there are two indexes named `{name}`")));
                }
                name.clone()
            }
            None => {
                let (name, certain) = automatic_name(key, positions.first().map(|&at| &columns[at]), &indexes, &keys);
                if !certain && key.unique {
                    return Err(DdlError(format!(
                        "the name of the new unique index depends on whether the server dropped an older one; \
                         it may not be `{name}`"
                    )));
                } else if !certain {
                    role = IndexRole::PerhapsDropped;
                }
                name
            }
        };
        if name == Index::PRIMARY {
            positions.iter().for_each(|&at| columns[at].nullable = false);
        }
        let prefix =
            |(part, &at): (&KeyPart, &usize)| if is_whole(part.prefix, &columns[at]) { 0 } else { part.prefix };
        let mut prefixes: Vec<_> = key.parts.iter().zip(&positions).map(prefix).collect();
        if role == IndexRole::FullText || prefixes.iter().all(|prefix| *prefix == 0) {
            prefixes.clear();
        }
        if role == IndexRole::Declared
            && positions.iter().any(|&at| matches!(columns[at].kind, ColumnType::Other { .. }))
        {
            role = IndexRole::Spatial;
        }
        let detail = IndexDetail { role, prefixes };
        indexes.push(Index { name, columns: positions, unique: key.unique, functional: key.functional, detail });
    }
    Ok(indexes)
}

fn position(part: &KeyPart, columns: &[Column]) -> Result<usize> {
    let position = columns.iter().position(|column| same_name(&column.name, &part.column));
    position.ok_or_else(|| DdlError(format!("an index is on `{}`, which is not among the columns", part.column)))
}

/// The first free one of `base`, `base_2`, `base_3`..., and whether those before it are certainly taken.
fn automatic_name(key: &KeySpec, first: Option<&Column>, earlier: &[Index], all: &[KeySpec]) -> (String, bool) {
    let base = first.filter(|_| !key.functional).map_or("functional_index", |column| &column.name);
    // Functional indexes are named first, and so avoid the names of later keys too.
    let reserved = |name: &str| {
        same_name(name, Index::PRIMARY)
            || (key.functional && all.iter().filter_map(|key| key.name.as_deref()).any(|other| same_name(other, name)))
    };
    let stem = &base[..base.floor_char_boundary(MAX_STEM_BYTES)];
    let (mut name, mut certain) = (base.to_owned(), true);
    for number in 2_usize.. {
        match earlier.iter().find(|index| same_name(&index.name, &name)) {
            Some(holder) => certain &= holder.detail.role != IndexRole::PerhapsDropped,
            None if reserved(&name) => {}
            None => break,
        }
        name = format!("{stem}_{number}");
    }
    (name, certain)
}

/// How much of a column's name the server keeps before a number.
const MAX_STEM_BYTES: usize = 60;

fn is_whole(prefix: u32, column: &Column) -> bool {
    match column.kind {
        ColumnType::Char { length }
        | ColumnType::VarChar { length }
        | ColumnType::Binary { length }
        | ColumnType::VarBinary { length } => prefix >= length,
        ColumnType::Text { .. } | ColumnType::Blob { .. } => false,
        _ => true,
    }
}

/// The prefix that remains when an indexed column becomes `new`.
pub fn carry_prefix(prefix: u32, new: &Column) -> u32 {
    if is_whole(prefix, new) { 0 } else { prefix }
}

/// The server sorts at every CREATE and ALTER. Equals keep their order.
pub fn sort(indexes: &mut [Index], columns: &[Column]) {
    indexes.sort_by_key(|index| {
        if !index.unique {
            return (true, index.detail.role == IndexRole::FullText, false, false);
        }
        // Whether an expression can be NULL is not known, but such an index never identifies a row.
        let nullable = index.functional || index.columns.iter().any(|&at| columns[at].nullable);
        (false, nullable, index.name != Index::PRIMARY, !index.detail.prefixes.is_empty())
    });
}
