//! Looks for everything about a server and its tables that would stop a feed, or that it cannot see.
//! It only reads.

use changefeed_crds::filter::TableFilter;
use changefeed_model::{Catalog, Fault, Findings, Reason, Result, TableEntry, TableName};
use changefeed_mysql_client::{Client, Connection};

use crate::control::{Control, quoted};
use crate::definitions::is_pending;
use crate::errors::code;
use crate::replication::lacks_right_to_log;
use crate::server::{Server, patiently};

/// How many tables a warning names.
const NAMED: usize = 5;

/// Checks the login, the server's settings and the user's privileges.
pub async fn check_server(server: &Server, filter: &TableFilter) -> Findings {
    let mut findings = Findings::default();
    if let Err(fault) = examine(server, filter, &mut findings).await {
        findings.problems.push(fault);
    }
    findings
}

/// Whether the filter takes any table that exists.
pub fn captures_a_table(catalog: &Catalog, filter: &TableFilter) -> bool {
    catalog.tables.iter().any(|(name, _)| filter.matches(&name.schema, &name.table))
}

/// Warns of captured tables whose rows cannot be read, or cannot be told apart.
pub fn check_tables(catalog: &Catalog, filter: &TableFilter) -> Vec<String> {
    let keyless = captured(catalog, filter)
        .filter(|(_, entry)| matches!(entry, TableEntry::Known(table) if table.handle_key().is_empty()));
    let keyless = some_of(keyless.map(|(name, _)| name.to_string())).map(|tables| {
        format!(
            "Consumers cannot tell a repeated row from a new one in a table without a key: {tables}. Add a primary key."
        )
    });
    check_readable(catalog, filter).into_iter().chain(keyless).collect()
}

/// The one of those warnings that holds for a sink which never repeats a row without a key.
pub fn check_readable(catalog: &Catalog, filter: &TableFilter) -> Option<String> {
    let settled = captured(catalog, filter).filter(|(_, entry)| !is_pending(entry));
    let unknown = settled.filter_map(|(name, entry)| match entry {
        TableEntry::Unknown { why } => Some(format!("{name} ({why})")),
        TableEntry::Known(_) => None,
    });
    some_of(unknown).map(|tables| format!("These definitions cannot be read, so a change may stop the feed: {tables}."))
}

fn captured<'a>(catalog: &'a Catalog, filter: &TableFilter) -> impl Iterator<Item = (&'a TableName, &'a TableEntry)> {
    catalog.tables.iter().filter(|(name, _)| filter.matches(&name.schema, &name.table))
}

/// Fails where nothing more can be found out.
async fn examine(server: &Server, filter: &TableFilter, findings: &mut Findings) -> Result<()> {
    let replication = Connection::open(server.endpoint()).await?;
    match Control::open(server.clone()).await {
        Err(fault) if fault.reason == Reason::ErrSourceSettings => findings.problems.push(fault),
        // A missing privilege is named below.
        Err(fault) if fault.reason != Reason::ErrSourceAccessDenied => return Err(fault),
        _ => {}
    }

    let mut connection = Client::open(server.endpoint()).await?;
    // Asking beats reading the grants, which roles can hide.
    let mut missing = Vec::new();
    let answer = patiently(connection.try_query("SHOW BINARY LOGS")).await?;
    if answer.is_err_and(|refusal| refusal.code == code::PRIVILEGE_NEEDED) {
        missing.push("REPLICATION CLIENT");
    }
    if lacks_right_to_log(replication).await {
        missing.push("REPLICATION SLAVE");
    }
    if !missing.is_empty() {
        let account = connection.query::<String>("SELECT CURRENT_USER()").await?.pop().unwrap_or_default();
        let grant = format!("GRANT {} ON *.* TO {}", missing.join(", "), quoted_account(&account));
        let message = format!("the user {account} lacks {}", missing.join(" and "));
        findings
            .problems
            .push(Fault::new(Reason::ErrSourceAccessDenied, message).with_remedy(format!("On the server: {grant};")));
    }

    // On a server with very many tables this can time out, which must not keep a feed from running.
    let cascading = connection.query::<(String, String)>(
        "SELECT DISTINCT constraint_schema, table_name FROM information_schema.referential_constraints \
         WHERE update_rule NOT IN ('RESTRICT', 'NO ACTION') OR delete_rule NOT IN ('RESTRICT', 'NO ACTION') ORDER BY 1, 2",
    )
    .await
    .inspect_err(|fault| findings.warnings.push(format!("Cascading foreign keys were not looked for: {}.", fault.message)))
    .unwrap_or_default();
    let cascading = cascading.iter().filter(|(schema, table)| filter.matches(schema, table));
    findings.warnings.extend(some_of(cascading.map(|(schema, table)| format!("{schema}.{table}"))).map(|tables| {
        format!("The binlog lacks rows that a cascading foreign key changes, so those are not delivered: {tables}.")
    }));
    Ok(())
}

/// `account` is as `CURRENT_USER()` gives it.
pub(crate) fn quoted_account(account: &str) -> String {
    let (user, host) = account.rsplit_once('@').unwrap_or((account, "%"));
    format!("{}@{}", quoted(user), quoted(host))
}

/// `a, b and 7 more`, unless there are none.
fn some_of(mut names: impl Iterator<Item = String>) -> Option<String> {
    let named: Vec<String> = names.by_ref().take(NAMED).collect();
    let list = (!named.is_empty()).then(|| named.join(", "))?;
    Some(match names.count() {
        0 => list,
        more => format!("{list} and {more} more"),
    })
}
