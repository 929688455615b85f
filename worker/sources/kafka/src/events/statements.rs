//! Follows a DDL message in the catalog, and says what it changes.

use std::sync::Arc;

use changefeed_model::{Catalog, DatabaseDef, Ddl, DdlKind, DdlStatement, Origin, TableEntry, TableName};
use changefeed_mysql_ddl::{Applied, Session, Statement, affected_tables, apply, classify, tokens};

use super::Definitions;

/// No message has a database's default, and this one holds any text.
const WIDEST_CHARSET: &str = "utf8mb4";
const MARIADB_VERSION: u32 = 110_400;

impl Definitions {
    /// One change for each table, view or database, unfiltered. Unless it `follows`, the catalog is not touched.
    pub(crate) fn statement(&mut self, read: &Ddl, origin: Origin, follows: bool) -> Vec<Ddl> {
        let before = if follows { self.catalog.clone() } else { Arc::default() };
        let sessions = sessions(read);
        if classify(&read.sql, &sessions[0]) == Statement::Irrelevant {
            return Vec::new();
        }
        let tried = |session| try_in(session, read, Catalog::clone(&before));
        let first = tried(&sessions[0]);
        let better = || sessions[1..].iter().map(tried).find(|(applied, _)| is_understood(applied));
        let (applied, mut catalog) = if is_understood(&first.0) { first } else { better().unwrap_or(first) };

        let is_named = |name: &TableName| read.name.table.is_empty() || *name == read.name;
        let names_it = |change: &Ddl| is_named(&change.name) || change.renamed_from.as_ref().is_some_and(is_named);
        let is_idle = is_understood(&applied) && applied.changes.is_empty();
        let mut changes = applied.changes;
        if !is_idle && !changes.iter().any(names_it) {
            // It was not understood, its table is not known, or the source takes names in any case.
            let change = undefined(read, &sessions[0]);
            let names = Vec::from_iter(change.renamed_from.iter().chain([&change.name]).map(folded));
            catalog.remove_tables(|name| names.contains(&folded(name)));
            changes = vec![change];
        }
        for (name, _) in &applied.lost {
            catalog.tables.remove(name);
        }
        if follows {
            self.catalog = Arc::new(catalog);
            self.met.clear();
        }

        let (database, sql) = (sessions[0].database.clone(), read.sql.clone());
        let statement = Arc::new(DdlStatement { origin, database, sql, session: None });
        for change in &mut changes {
            change.statement = Some(statement.clone());
            // A message's definitions serve an encoder, but are too coarse to derive a target's DDL from.
            if change.table.is_none() && change.name == read.name && !self.applies_ddl {
                (change.table, change.previous) =
                    (read.table.clone(), change.previous.take().or(read.previous.clone()));
            }
        }
        changes
    }
}

/// No message has the settings that its statement ran under, so the likely ones are tried in turn.
fn sessions(read: &Ddl) -> [Session; 3] {
    let mysql = Session { database: read.name.schema.clone(), ..Session::default() };
    let quoting = Session { sql_mode: mysql.sql_mode | Session::ANSI_QUOTES, ..mysql.clone() };
    let mariadb = Session { mariadb: true, server_version: MARIADB_VERSION, ..mysql.clone() };
    [mysql, quoting, mariadb]
}

/// The catalog has only what was made since the feed's start, so all else that the statement needs is taken to exist.
fn try_in(session: &Session, read: &Ddl, mut catalog: Catalog) -> (Applied, Catalog) {
    let creates = tokens(&read.sql, session).next().is_some_and(|(word, _)| word.is("CREATE"));
    let mut absent = affected_tables(&read.sql, session).unwrap_or_default();
    let databases = absent.iter().chain([&read.name]).filter(|name| !(creates && name.table.is_empty()));
    for name in databases.filter(|name| !name.schema.is_empty()) {
        catalog.databases.entry(name.schema.clone()).or_insert_with(|| DatabaseDef { charset: WIDEST_CHARSET.into() });
    }
    absent.retain(|name| !creates && !name.table.is_empty() && !catalog.tables.contains_key(name));
    let unknown = TableEntry::Unknown { why: "its CREATE TABLE is not in the topic".into() };
    catalog.tables.extend(absent.iter().map(|name| (name.clone(), unknown.clone())));
    let applied = apply(&mut catalog, &read.sql, session);
    for name in &absent {
        if catalog.known(name).is_none() {
            catalog.tables.remove(name);
        }
    }
    (applied, catalog)
}

fn is_understood(applied: &Applied) -> bool {
    applied.lost.is_empty() && applied.unrecognised.is_none()
}

/// The change as the message has it, without definitions.
fn undefined(read: &Ddl, session: &Session) -> Ddl {
    let mut change = Ddl::new(read.kind, read.name.clone(), read.sql.clone());
    change.renamed_from.clone_from(&read.renamed_from);
    if let Some([from, to]) = affected_tables(&read.sql, session).as_deref()
        && change.renamed_from.is_none()
        && from != to
        && (folded(to) == folded(&read.name) || folded(from) == folded(&read.name))
        && tokens(&read.sql, session).any(|(word, _)| word.is("RENAME"))
    {
        (change.renamed_from, change.name) = (Some(from.clone()), to.clone());
    }
    change
}

fn folded(name: &TableName) -> TableName {
    TableName::new(name.schema.to_lowercase(), name.table.to_lowercase())
}

/// Writers send a `RENAME TABLE` of several tables as one statement for each. A target must see it whole, to tell a
/// table that is swapped for its copy from one that is moved away.
pub(crate) fn join_renames(changes: Vec<&mut Ddl>) {
    let quoted = |name: &TableName| [&name.schema, &name.table].map(|part| part.replace('`', "``")).join("`.`");
    let step = |change: &&mut Ddl| {
        let from = change.renamed_from.as_ref().filter(|_| change.kind == DdlKind::RenameTable)?;
        Some(format!("`{}` TO `{}`", quoted(from), quoted(&change.name)))
    };
    let Some(steps) = changes.iter().map(step).collect::<Option<Vec<_>>>().filter(|steps| steps.len() > 1) else {
        return;
    };
    let Some(first) = changes[0].statement.as_deref() else { return };
    let whole = Arc::new(DdlStatement { sql: format!("RENAME TABLE {}", steps.join(", ")), ..first.clone() });
    for change in changes {
        (change.statement, change.is_restated) = (Some(whole.clone()), true);
    }
}
