//! What the copy asks the server about its tables: which there are, how large, of what kind, and whether their
//! conditions hold up.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::{Duration, Instant};

use changefeed_crds::filter::TableFilter;
use changefeed_crds::settings::SnapshotCondition;
use changefeed_model::{Catalog, Fault, Reason, Result, TableName};

use super::agenda::Agenda;
use super::key_order::KeyOrder;
use super::session::Pool;
use super::trouble::Trouble;
use crate::control::{Control, literal, quoted_table};
use crate::errors::code;

/// An estimate makes the server open the table. Those that there is no time for get the others' mean.
const TIME_FOR_ESTIMATES: Duration = Duration::from_secs(2);
const ESTIMATES_PER_QUERY: usize = 200;
/// A condition is tried beforehand on this many of its tables.
const TRIALS: usize = 20;

/// The captured tables that the catalog lacks, as after a new grant.
pub(super) async fn unlisted(control: &mut Control, filter: &TableFilter, catalog: &Catalog) -> Result<Vec<TableName>> {
    let mut names = crate::definitions::table_names(control).await?;
    names.retain(|name| !catalog.tables.contains_key(name) && filter.matches(&name.schema, &name.table));
    Ok(names)
}

pub(super) async fn estimate(pool: &Pool, agenda: &mut Agenda) -> Result<(), Trouble> {
    let mut by_schema = BTreeMap::<_, Vec<_>>::new();
    agenda.left().for_each(|name| by_schema.entry(&name.schema).or_default().push(&name.table));
    let (mut session, deadline) = (pool.take().await?, Instant::now() + TIME_FOR_ESTIMATES);
    if !pool.facts.session.mariadb && pool.facts.session.server_version >= 80_000 {
        // Otherwise the figures can be a day old.
        session.ask("SET information_schema_stats_expiry = 0").await?;
    }
    let groups: Vec<_> = by_schema
        .iter()
        .flat_map(|(schema, all)| all.chunks(ESTIMATES_PER_QUERY).map(move |some| (schema, some)))
        .collect();
    let mut known = HashMap::new();
    for (schema, tables) in groups {
        if Instant::now() >= deadline {
            break;
        }
        let sql = format!(
            "SELECT table_name, table_rows FROM information_schema.tables WHERE table_schema = {} AND table_name IN ({})",
            literal(schema),
            tables.iter().map(|table| literal(table)).collect::<Vec<_>>().join(", ")
        );
        let answer = session.ask(&sql).await?;
        let entry = |row| Some((TableName::new(*schema, answer.text(row, 0)), answer.number(row, 1).ok()?));
        known.extend((0..answer.0.len()).filter_map(entry));
    }
    let mean = known.values().fold(0, |sum: u64, rows| sum.saturating_add(*rows)) / known.len().max(1) as u64;
    for name in agenda.left().cloned().collect::<Vec<_>>() {
        agenda.expect_rows(&name, known.get(&name).copied().unwrap_or(mean));
    }
    Ok(())
}

/// What a definition does not show can keep a key from being walked. An index that is hidden or a hash gives
/// no order. And under a NO PAD collation, MariaDB orders an index on CHAR by the padded value and compares
/// the stripped one, which would skip rows.
pub(super) async fn is_misordered(pool: &Pool, name: &TableName, order: &KeyOrder) -> Result<bool, Trouble> {
    let session = &pool.facts.session;
    let of_table = format!("table_schema = {} AND table_name = {}", literal(&name.schema), literal(&name.table));
    let or_hidden = match (session.mariadb, session.server_version) {
        (true, _) => "OR ignored = 'YES'",
        (false, 80_000..) => "OR is_visible = 'NO'",
        (false, _) => "",
    };
    let mut sql = format!(
        "SELECT 1 FROM information_schema.statistics WHERE {of_table} AND index_name = {} \
         AND (index_type = 'HASH' {or_hidden})",
        literal(&order.index)
    );
    let padded: Vec<_> = order.padded_columns().map(literal).collect();
    if session.mariadb && !padded.is_empty() {
        sql += &format!(
            " UNION SELECT 1 FROM information_schema.columns WHERE {of_table} AND column_name IN ({}) \
             AND collation_name LIKE '%nopad%'",
            padded.join(", ")
        );
    }
    Ok(!pool.ask(&sql).await?.0.is_empty())
}

/// Where the user's own grants show every table: in these databases, or with `None` everywhere.
pub(super) async fn wholly_seen(control: &mut Control) -> Result<Option<HashSet<String>>> {
    let ours = "privilege_type = 'SELECT' AND REPLACE(grantee, '''', '') = CURRENT_USER()";
    if !control.query::<u8>(&format!("SELECT 1 FROM information_schema.user_privileges WHERE {ours}")).await?.is_empty()
    {
        return Ok(None);
    }
    let sql = format!("SELECT table_schema FROM information_schema.schema_privileges WHERE {ours}");
    Ok(Some(control.query(&sql).await?.into_iter().collect()))
}

/// Only such an engine shows a read the table as it was when its transaction began.
pub(super) async fn is_innodb(pool: &Pool, name: &TableName) -> Result<bool, Trouble> {
    let (schema, table) = (literal(&name.schema), literal(&name.table));
    let sql =
        format!("SELECT engine FROM information_schema.tables WHERE table_schema = {schema} AND table_name = {table}");
    let engines = pool.ask(&sql).await?;
    Ok(engines.0.len() == 1 && engines.text(0, 0) == "InnoDB")
}

/// All that apply to the table, ready to follow an AND.
pub(super) fn condition_for(conditions: &[SnapshotCondition], name: &TableName) -> Option<String> {
    let applying = conditions.iter().filter(|condition| condition.matcher.matches(&name.schema, &name.table));
    applying.map(|condition| format!("({})", condition.sql)).reduce(|all, next| format!("{all} AND {next}"))
}

/// A misspelt table would be copied whole, so that is an error too. `captured` lists every captured table.
pub(super) async fn try_conditions(
    pool: &Pool,
    conditions: &[SnapshotCondition],
    agenda: &Agenda,
    captured: &[&TableName],
) -> Result<()> {
    let mut problems = Vec::new();
    for condition in conditions {
        let applies = |name: &&TableName| condition.matcher.matches(&name.schema, &name.table);
        let mut problem = (!captured.iter().any(applies)).then(|| "matches no captured table".to_owned());
        for name in agenda.left().filter(applies).take(TRIALS) {
            let sql = format!("SELECT 1 FROM {} WHERE ({}) LIMIT 0", quoted_table(name), condition.sql);
            match pool.ask(&sql).await {
                Err(Trouble::Fault(fault)) => return Err(fault),
                Err(Trouble::Refused { code, message }) if !is_gone(code, &message, name) => {
                    problem.get_or_insert(format!("cannot be applied to {name}: {message}"));
                }
                _ => {}
            }
        }
        problems.extend(problem.map(|problem| format!("source.snapshot-filter for {} {problem}", condition.tables)));
    }
    if problems.is_empty() {
        return Ok(());
    }
    Err(Fault::new(Reason::ErrCopyFailed, problems.join("; ")).with_remedy("Correct or remove that entry."))
}

/// The stream will come to the statement that dropped or renamed it.
fn is_gone(number: u16, message: &str, name: &TableName) -> bool {
    number == code::UNKNOWN_DATABASE || (number == code::NO_SUCH_TABLE && message.contains(&name.to_string()))
}
