//! Which tables a statement ties together, so that it must have one place among the changes of them all.
//!
//! It goes by the text alone. Workers' catalogs can differ, and all must come to the same answer.

use changefeed_crds::filter::TableFilter;
use changefeed_model::{Ddl, TableName};
use changefeed_mysql_ddl::{Session, affected_tables, displaced_tables, named_objects, tokens};

use super::Holder;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Ties {
    /// Each of its changes stands alone, as in a `DROP TABLE` of several.
    None,
    /// The captured tables and views that it names, in the order of the text. Never empty.
    Tables(Vec<TableName>),
    Database(String),
}

impl Ties {
    pub(crate) fn of(sql: &str, session: &Session, filter: &TableFilter) -> Self {
        let Some(mut names) = named_objects(sql, session).or_else(|| displaced_tables(sql, session)) else {
            return Self::None;
        };
        let is_captured = |name: &TableName| filter.matches(&name.schema, &name.table);
        let begins_with = |word| tokens(sql, session).next().is_some_and(|(first, _)| first.is(word));
        match &names[..] {
            [TableName { schema, table }] if table.is_empty() => {
                return if filter.matches_schema(schema) { Self::Database(schema.clone()) } else { Self::None };
            }
            _ if begins_with("DROP") => return Self::None,
            [made, ..] if begins_with("CREATE") && !is_captured(made) => return Self::None,
            _ => {}
        }
        names.retain(is_captured);
        if names.is_empty() { Self::None } else { Self::Tables(names) }
    }

    /// Whether a share has a part in this change of the statement.
    pub(crate) fn concern(&self, holder: &Holder, ddl: &Ddl) -> bool {
        match self {
            Self::None => holder.holds(ddl.renamed_from.as_ref().unwrap_or(&ddl.name)),
            Self::Tables(names) => names.iter().any(|name| holder.holds(name)),
            Self::Database(_) => true,
        }
    }

    /// Whether it is that share's to say that the statement cannot be followed. Another may only lack a definition that
    /// the table's owner has read from the server.
    pub(crate) fn is_judged_by(&self, holder: &Holder, ddl: &Ddl) -> bool {
        self.tables().first().map_or_else(|| self.concern(holder, ddl), |first| holder.holds(first))
    }

    /// The workers that must meet, if they are several. The first owns the table that is renamed, made or altered.
    /// `calls_all` adds those that have no table in it.
    pub(crate) fn workers(&self, layout: &Holder, calls_all: bool) -> Option<Vec<u32>> {
        let mut workers = Vec::new();
        match self {
            Self::None => {}
            Self::Tables(names) => {
                let bystanders = (0..layout.workers).filter(|_| calls_all);
                for owner in names.iter().map(|name| layout.owner(name)).chain(bystanders) {
                    workers.extend((!workers.contains(&owner)).then_some(owner));
                }
            }
            Self::Database(_) => workers.extend(0..layout.workers),
        }
        (workers.len() > 1).then_some(workers)
    }

    pub(crate) fn tables(&self) -> &[TableName] {
        if let Self::Tables(names) = self { names } else { &[] }
    }

    /// For status.
    pub(crate) fn subject(&self) -> String {
        match self {
            Self::Database(name) => name.clone(),
            _ => self.tables().first().map(TableName::to_string).unwrap_or_default(),
        }
    }
}

/// Whether the statement makes a table, or renames one.
pub(crate) fn gives_a_name(sql: &str, session: &Session) -> bool {
    let mut words = tokens(sql, session).map(|(token, _)| token);
    let creates = words.next().is_some_and(|first| first.is("CREATE"))
        && words.find(|word| word.is_any(&["TABLE", "SEQUENCE", "INDEX"])).is_some_and(|object| !object.is("INDEX"));
    affected_tables(sql, session).is_some_and(|names| names.len() > usize::from(!creates))
}
