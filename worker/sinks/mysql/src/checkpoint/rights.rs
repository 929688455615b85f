//! Looks for what would keep a claim from working, and changes nothing.

use changefeed_model::{Fault, Findings, Reason, Result};
use changefeed_mysql_client::{Flavor, Side, sql};

use super::tables;
use crate::session::{Session, Target};

pub(crate) async fn check(target: &Target) -> Findings {
    let mut findings = Findings::default();
    if let Err(fault) = look(target, &mut findings).await {
        findings.problems.push(fault);
    }
    findings
}

/// The server names only the first right that is missing. For an error about the checkpoint database, this names all.
pub(crate) fn with_all_rights(target: &Target, fault: Fault) -> Fault {
    match fault.reason {
        Reason::ErrSinkAccessDenied => fault.with_remedy(grant(target, "SELECT, INSERT, UPDATE, DELETE, CREATE")),
        _ => fault,
    }
}

fn grant(target: &Target, rights: &str) -> String {
    format!(
        "On the target: GRANT {rights} ON {}.* TO the sink's user.",
        sql::name(&target.settings.checkpoint_database)
    )
}

async fn look(target: &Target, findings: &mut Findings) -> Result<()> {
    let mut session = target.connect().await?;
    session.set_patience(changefeed_mysql_client::PATIENCE);
    let lacking = lacking_rights(target, &mut session).await?;
    if !lacking.is_empty() {
        let (rights, database) = (lacking.join(", "), &target.settings.checkpoint_database);
        let message = format!("the sink's user lacks {rights} on {database}, the checkpoint database");
        findings.problems.push(Fault::new(Reason::ErrSinkAccessDenied, message).with_remedy(grant(target, &rights)));
    }
    if let Err(refusal) = session
        .try_execute("SELECT IS_USED_LOCK('changefeed'), GET_LOCK(CONCAT('changefeed-', CONNECTION_ID()), 0)")
        .await?
    {
        let fault = Side::Sink.unavailable(format!("the target has no named locks, which the fence needs: {refusal}"));
        findings.problems.push(fault.with_remedy("Use a target that has GET_LOCK and IS_USED_LOCK."));
    }
    if session.facts.flavor != Flavor::Tidb {
        let read_only: String = session.one("SELECT @@GLOBAL.read_only").await?;
        // MySQL lets an administrator write all the same, and so this cannot be called a problem.
        if !["0", "OFF"].contains(&&*read_only) {
            findings
                .warnings
                .push("The target has read_only on, so it refuses the writes of an ordinary user.".to_owned());
        }
    }
    Ok(())
}

/// The server checks the rights to a statement when it prepares it, and before it looks for the table.
async fn lacking_rights(target: &Target, session: &mut Session) -> Result<Vec<&'static str>> {
    let mut lacking = Vec::new();
    for table in tables::ALL {
        let name = target.table(table.name);
        let mut probes = vec![
            ("SELECT", format!("SELECT 1 FROM {name}")),
            ("INSERT", format!("INSERT INTO {name} () VALUES ()")),
            ("UPDATE", format!("UPDATE {name} SET feed = ''")),
            ("DELETE", format!("DELETE FROM {name}")),
        ];
        if !matches!(table.exists(target, session).await, Ok(true)) {
            probes.push(("CREATE", table.create(target)));
        }
        for (right, statement) in probes {
            let answer = session.try_execute(&format!("PREPARE probe FROM {}", sql::text(&statement))).await?;
            if answer.is_err_and(|refusal| refusal.is_denied()) && !lacking.contains(&right) {
                lacking.push(right);
            }
        }
    }
    Ok(lacking)
}
