//! Sends statements that may take hours, and still notices a target that is gone.

use std::time::{Duration, Instant};

use changefeed_model::meters::METERS;
use changefeed_model::{Fault, Result};
use changefeed_mysql_client::{Refusal, Row, Side, code};
use tokio::time::sleep;

use super::warnings::Warnings;
use crate::session::{Session, Target};

const BETWEEN_LOOKS: Duration = Duration::from_secs(4);
/// The queries that have queued behind a statement which waited for a lock get through in this time.
const AFTER_LOCK_WAIT: Duration = Duration::from_secs(1);

/// Runs DDL for `subject`, again for as long as it does not get its lock. The inner error is a refusal that will
/// last, so the statement has not run.
pub(super) async fn send(
    target: &Target,
    session: &mut Session,
    warnings: &Warnings,
    subject: &str,
    sql: &str,
) -> Result<Result<(), Refusal>> {
    let waiting = format!("DDL for {subject} waits for a lock on the target. End the transaction that uses the table.");
    loop {
        let began = Instant::now();
        match attended(target, session, sql).await? {
            Err(refusal) if matches!(refusal.code, code::LOCK_WAIT_TIMEOUT | code::DEADLOCK) => {
                warnings.add(waiting.clone());
                sleep(AFTER_LOCK_WAIT).await;
            }
            Err(refusal) if refusal.is_transient() => {
                return Err(refusal.into());
            }
            answer => {
                warnings.withdraw(&waiting);
                if answer.is_ok() {
                    METERS.target.ddl_micros.observe_time(began.elapsed());
                }
                return Ok(answer.map(drop));
            }
        }
    }
}

/// Waits for the answer for as long as other connections see the target at work on it.
pub(super) async fn attended(target: &Target, session: &mut Session, sql: &str) -> Result<Result<Vec<Row>, Refusal>> {
    let id = session.id();
    session.set_patience(Duration::MAX);
    let answer = tokio::select! {
        biased;
        answer = session.try_query(sql) => answer,
        fault = watch(target, id) => Err(fault),
    };
    session.set_patience(changefeed_mysql_client::PATIENCE);
    answer
}

async fn watch(target: &Target, id: u64) -> Fault {
    let query = format!("SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE ID = {id} AND COMMAND <> 'Sleep'");
    // The answer may be on its way at the first look.
    let mut was_idle = false;
    loop {
        sleep(BETWEEN_LOOKS).await;
        let look = async {
            let mut other = target.connect().await?;
            other.set_patience(changefeed_mysql_client::PATIENCE);
            other.one::<u64>(&query).await
        };
        match look.await {
            Err(fault) => return fault,
            Ok(0) if was_idle => return Side::Sink.broken("the answer to DDL was lost"),
            Ok(busy) => was_idle = busy == 0,
        }
    }
}
