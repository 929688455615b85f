//! CREATE TABLE.

use changefeed_model::{TableDef, TableName};

use super::column::{self, Surroundings};
use super::{alter_table, generated_key, implicit_index, index};
use crate::syntax::{Alteration, Author, TableSpec};
use crate::{Result, Session};

/// A table whose character set cannot be told gets an empty one. That is an error only once a column needs it.
pub fn create_table(
    name: &TableName,
    spec: &TableSpec,
    database_charset: Option<&str>,
    session: &Session,
) -> Result<TableDef> {
    // In this mode the server prints no table options, so a missing character set says nothing.
    let options_left_out = spec.author == Author::Log && session.has_mode(Session::ANSI);
    let inherited = database_charset.filter(|_| !options_left_out);
    let charset = spec.options.charset.as_deref().or(inherited).unwrap_or_default();
    let around = Surroundings { charset, convert: false, author: spec.author, session };
    let mut columns = spec.columns.iter().map(|spec| column::define(spec, &around)).collect::<Result<Vec<_>>>()?;
    if spec.author == Author::Client {
        column::add_timestamp_defaults(&mut columns, &spec.keys, |_| true, session);
    }
    let indexes = match spec.author {
        Author::Client => index::define(spec.keys.clone(), &mut columns),
        Author::Log => index::define(implicit_index::suspect(&spec.keys, true), &mut columns),
        Author::Show => index::as_listed(implicit_index::suspect(&spec.keys, false), &mut columns),
    }?;
    let mut table = TableDef { name: name.clone(), columns, indexes, charset: charset.into() };
    generated_key::mark(&mut table, spec);
    Ok(table)
}

/// CREATE TABLE ... LIKE. The server goes over the indexes again as an ALTER would, but adds no defaults.
pub fn copy_table(name: &TableName, original: &TableDef, session: &Session) -> Result<TableDef> {
    let session = Session { explicit_defaults_for_timestamp: true, ..session.clone() };
    let (copy, _) = alter_table(original, &Alteration::default(), None, &session)?;
    Ok(TableDef { name: name.clone(), ..copy })
}
