//! CREATE TABLE.

use changefeed_model::{TableDef, TableName};

use super::column::{self, Surroundings};
use super::{implicit_index, index};
use crate::syntax::{Author, TableSpec};
use crate::{Result, Session};

/// A table that names no character set, in a database whose own is not known, gets an empty one.
/// That is an error only once a column needs it.
pub fn create_table(
    name: &TableName,
    spec: &TableSpec,
    database_charset: Option<&str>,
    session: &Session,
) -> Result<TableDef> {
    let charset = spec.charset.as_deref().or(database_charset).unwrap_or_default();
    let around = Surroundings { charset, convert: false, author: spec.author, session };
    let mut columns = spec.columns.iter().map(|spec| column::define(spec, &around)).collect::<Result<Vec<_>>>()?;
    column::add_timestamp_defaults(&mut columns, |_| true, session);

    let keys = match spec.author {
        Author::Client => implicit_index::drop_redundant(spec.keys.clone()),
        Author::Log => implicit_index::drop_redundant(implicit_index::suspect(&spec.keys, true)),
        Author::Show => implicit_index::suspect(&spec.keys, false),
    };
    let mut indexes = index::define(keys, &mut columns)?;
    if spec.author != Author::Show {
        index::sort(&mut indexes, &columns);
    }
    Ok(TableDef { name: name.clone(), columns, indexes, charset: charset.into() })
}
