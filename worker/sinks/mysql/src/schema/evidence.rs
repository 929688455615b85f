//! What tables looked like before a statement, which tells afterwards whether it has run.

use changefeed_model::{Result, TableName};
use changefeed_mysql_client::shape::{Shape, show_create};
use changefeed_mysql_client::{Flavor, Side, sql};
use serde::{Deserialize, Serialize};

use super::sender;
use crate::session::{Session, Target};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Evidence {
    /// `None` for a table that did not exist.
    definitions: Vec<(TableName, Option<String>)>,
    /// A checksum, for a statement that moves values and may leave every definition as it was. If that too stays
    /// the same, running the statement twice is as good as once.
    rows: Option<(TableName, String)>,
}

impl Evidence {
    pub(super) async fn take(
        target: &Target,
        session: &mut Session,
        tables: &[TableName],
        rows_of: Option<&TableName>,
    ) -> Result<Self> {
        let mut evidence = Self::default();
        for name in tables {
            evidence.definitions.push((name.clone(), show_create(session, name).await?.map(without_counters)));
        }
        if let Some(name) = rows_of {
            evidence.rows = Some((name.clone(), checksum(target, session, name).await?));
        }
        Ok(evidence)
    }

    /// The connection that sent the statement must be gone.
    pub(super) async fn shows_a_change(&self, target: &Target, session: &mut Session) -> Result<bool> {
        let tables: Vec<_> = self.definitions.iter().map(|(name, _)| name.clone()).collect();
        if session.flavor() == Flavor::Tidb {
            check_no_job(session, &tables).await?;
        }
        Ok(Self::take(target, session, &tables, self.rows.as_ref().map(|(name, _)| name)).await? != *self)
    }
}

/// TiDB's DDL is a job of the cluster, which outlives its connection.
async fn check_no_job(session: &mut Session, tables: &[TableName]) -> Result<()> {
    for name in tables {
        let query = format!(
            "SELECT JOB_ID FROM information_schema.DDL_JOBS WHERE DB_NAME = LOWER({}) AND LOWER(TABLE_NAME) = LOWER({}) \
             AND STATE NOT IN ('synced', 'cancelled', 'rollback done')",
            sql::text(&name.schema),
            sql::text(&name.table)
        );
        if let Some(job) = session.query::<u64>(&query).await?.pop() {
            return Err(Side::Sink.unavailable(format!("an earlier DDL on {name} still runs, as job {job}")));
        }
    }
    Ok(())
}

/// These move without DDL, as at a restart of the server.
fn without_counters(definition: String) -> String {
    let is_counter = |word: &&str| word.starts_with("AUTO_INCREMENT=") || word.starts_with("AUTO_RANDOM_BASE=");
    Vec::from_iter(definition.split(' ').filter(|word| !is_counter(word))).join(" ")
}

/// It goes by the columns' names, and not by their places.
async fn checksum(target: &Target, session: &mut Session, name: &TableName) -> Result<String> {
    let Some(shape) = Shape::read(session, name).await? else { return Ok(String::new()) };
    let cell = |name: &str| format!("IFNULL(SHA2(CAST({} AS BINARY), 256), '-')", sql::name(name));
    let mut cells: Vec<_> = shape.columns.iter().map(|column| cell(&column.name)).collect();
    cells.sort();
    let query = format!(
        "SELECT CONCAT(COUNT(*), ' ', IFNULL(SUM(CAST(CONV(LEFT(SHA2(CONCAT({}), 256), 15), 16, 10) AS UNSIGNED)), 0)) \
         FROM {}",
        cells.join(", "),
        sql::table(name)
    );
    let rows = sender::attended(target, session, &query).await??;
    Ok(session.typed::<String>(&query, rows)?.concat())
}
