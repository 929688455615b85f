//! DDL, in the target's names and for its table's topic.

use std::sync::Arc;

use changefeed_model::{Catalog, Ddl, DdlKind, DdlStatement, Fault, Reason, Result, TableName};
use changefeed_mysql_ddl::with_names;

use crate::plan::Plan;
use crate::rules::Rules;
use crate::tables::Tables;

#[derive(Default)]
pub struct Statements {
    /// The last whole statement and what it became, which its other changes share.
    last: Option<(Arc<DdlStatement>, Arc<DdlStatement>)>,
}

impl Statements {
    /// `None` for an outbox's.
    pub fn route(
        &mut self,
        ddl: &Ddl,
        rules: &Rules,
        tables: &mut Tables,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Ddl>> {
        let routed = match ddl.name.table.as_str() {
            "" => Some(of_database(ddl, rules, tables)?),
            _ => of_table(ddl, rules, tables, warnings)?,
        };
        match routed {
            Some(routed) if rules.has_targets() => self.reword(ddl, routed, rules, &tables.catalog).map(Some),
            routed => Ok(routed),
        }
    }

    fn reword(&mut self, ddl: &Ddl, mut routed: Ddl, rules: &Rules, catalog: &Catalog) -> Result<Ddl> {
        let database = ddl.statement.as_ref().map_or(&ddl.name.schema, |statement| &statement.database);
        let reworded = |sql: &str| {
            let target = |name: &TableName| match name.table.as_str() {
                "" => routed.name.clone(),
                _ => rules.target(&as_stored(name, ddl, catalog)),
            };
            with_names(sql, database, ddl.is_of_mariadb(), target).map_err(|why| failed(ddl, why))
        };
        if let Some(statement) = &ddl.statement
            && !self.last.as_ref().is_some_and(|(last, _)| Arc::ptr_eq(last, statement))
        {
            let sql = reworded(&statement.sql)?;
            // Text that stays as it is may still rely on the session's database.
            let target = rules.target_database(database).ok().filter(|_| sql != statement.sql && !database.is_empty());
            let (origin, database) = (statement.origin.clone(), target.unwrap_or_else(|| database.clone()));
            self.last = Some((
                statement.clone(),
                Arc::new(DdlStatement { origin, database, sql, session: statement.session.clone() }),
            ));
        }
        // A server refuses RENAME TABLE to the same name, and takes this.
        let stays = routed.kind == DdlKind::RenameTable && routed.renamed_from.as_ref() == Some(&routed.name);
        routed.sql = if stays {
            let name = [&ddl.name.schema, &ddl.name.table].map(|part| part.replace('`', "``")).join("`.`");
            reworded(&format!("ALTER TABLE `{name}` RENAME TO `{name}`"))?
        } else {
            reworded(&ddl.sql)?
        };
        routed.is_restated |= stays;
        routed.statement = ddl.statement.as_ref().and(self.last.as_ref()).map(|(_, routed)| routed.clone());
        Ok(routed)
    }
}

fn failed(ddl: &Ddl, why: impl std::fmt::Display) -> Fault {
    let message = format!("a statement on {} cannot be put in the target's names: {why}", ddl.subject());
    Fault::new(Reason::ErrTableRoutingFailed, message)
}

/// A server that folds names to lower case logs them as they were written.
fn as_stored(written: &TableName, ddl: &Ddl, catalog: &Catalog) -> TableName {
    let exists = |name: &TableName| {
        *name == ddl.name || Some(name) == ddl.renamed_from.as_ref() || catalog.tables.contains_key(name)
    };
    let folded = TableName::new(written.schema.to_lowercase(), written.table.to_lowercase());
    if !exists(written) && exists(&folded) { folded } else { written.clone() }
}

fn of_database(ddl: &Ddl, rules: &Rules, tables: &Tables) -> Result<Ddl> {
    let source = &ddl.name.schema;
    // Such a sink knows each table's target, and removes just this database's tables or their rows.
    if tables.merges && ddl.kind == DdlKind::DropDatabase {
        let name = TableName::new(rules.target_database(source).unwrap_or_else(|_| source.clone()), "");
        return Ok(Ddl { renamed_from: (name != ddl.name).then(|| ddl.name.clone()), name, ..ddl.clone() });
    }
    let target = rules.target_database(source).map_err(|why| failed(ddl, why))?;
    // A consumer would drop tables that the source keeps, or keep some that it drops.
    let is_astray = |(to, from): &(&TableName, &TableName)| (from.schema == *source) != (to.schema == target);
    if ddl.kind == DdlKind::DropDatabase
        && let Some((to, from)) = tables.targets().filter(is_astray).min()
    {
        return Err(failed(ddl, format_args!("it would drop {target}, while {from} is delivered as {to}")));
    }
    Ok(Ddl { name: TableName::new(target, ""), ..ddl.clone() })
}

fn of_table(ddl: &Ddl, rules: &Rules, tables: &mut Tables, warnings: &mut Vec<String>) -> Result<Option<Ddl>> {
    let (old_name, name) = (ddl.renamed_from.as_ref().unwrap_or(&ddl.name), &ddl.name);
    let previous = ddl.previous.as_ref().and_then(|table| match rules.captures(old_name) {
        true => tables.known(table).or_else(|| Plan::new(table, rules).ok().map(Arc::new)),
        false => Plan::uncaptured(table, name, rules).ok().map(Arc::new),
    });
    if ddl.kind == DdlKind::DropTable || ddl.renamed_from.is_some() {
        tables.remove(old_name);
    }
    let plan = match &ddl.table {
        Some(table) if rules.captures(name) => Some(tables.plan(table, rules, warnings)?.clone()),
        Some(table) => Plan::uncaptured(table, old_name, rules).ok().map(Arc::new),
        None => None,
    };

    // A rename goes where the table's earlier rows went, if there were any.
    let home = if rules.captures(old_name) { old_name } else { name };
    if rules.outbox(home).is_some() {
        return Ok(None);
    }
    let plan = plan.filter(|plan| !plan.is_outbox);
    let moved = |at| plan.as_ref()?.kept.binary_search(at).ok();
    Ok(Some(Ddl {
        name: rules.target(name),
        renamed_from: ddl.renamed_from.as_ref().map(|name| rules.target(name)),
        defined_columns: ddl.defined_columns.iter().filter_map(moved).collect(),
        table: plan.map(|plan| plan.table.clone()),
        previous: previous.map(|plan| plan.table.clone()),
        topic: rules.topic(home)?,
        ..ddl.clone()
    }))
}
