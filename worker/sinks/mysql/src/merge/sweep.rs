//! Work on all of one member's rows, in short transactions. Its feed writes no rows meanwhile, and the others go on.

use std::time::Duration;

use changefeed_model::{Fault, Reason, Result};

use super::key::ROWS_PER_STATEMENT;
use super::share::{Failure, Share};
use crate::checkpoint::{Fence, Lane};
use crate::session::Session;

const ROWS_PER_READ: usize = 10 * ROWS_PER_STATEMENT;
/// For a deadlock with another member's writers.
const TRIES: u32 = 5;

pub(super) enum Work {
    Remove,
    /// Runs the assignments on the rows that `condition` finds.
    Set {
        assignments: String,
        condition: String,
    },
}

impl Share {
    pub(super) async fn sweep(&self, fence: &Fence, session: &mut Session, work: &Work) -> Result<()> {
        // A read may pass many rows before it finds one.
        session.set_patience(Duration::MAX);
        let condition = if let Work::Set { condition, .. } = work { condition.as_str() } else { "TRUE" };
        let mut beyond = "TRUE".to_owned();
        loop {
            let page = format!("({condition}) AND {beyond} ORDER BY {} LIMIT {ROWS_PER_READ}", self.key.order());
            let rows = self.select(session, &page).await?;
            let Some(last) = rows.last() else { break };
            beyond = self.key.after(&last.literals);
            // This only spares the others' rows a lock. Each step asks again, under one.
            let own = self.own_among(session, rows, "").await?;
            for rows in own.chunks(ROWS_PER_STATEMENT) {
                let keys: Vec<_> = rows.iter().map(|row| &row.literals[..]).collect();
                let mut tries = 1;
                while let Err(failure) = self.step(fence, session, work, &keys).await {
                    match failure {
                        Failure::Refused(refusal) if refusal.is_transient() && tries < TRIES => tries += 1,
                        Failure::Refused(refusal) if !refusal.is_transient() && !refusal.is_denied() => {
                            let Self { table, description, .. } = self;
                            let message =
                                format!("{table} refuses what DDL does to the rows of {description}: {refusal}");
                            return Err(Fault::new(Reason::ErrDdlRefused, message));
                        }
                        failure => return Err(failure.into()),
                    }
                    session.execute("ROLLBACK").await?;
                }
            }
        }
        session.set_patience(fence.target.settings.read_timeout);
        Ok(())
    }

    async fn step(&self, fence: &Fence, session: &mut Session, work: &Work, keys: &[&[String]]) -> Result<(), Failure> {
        session.execute("BEGIN").await?;
        match work {
            Work::Remove => self.remove(session, keys).await?,
            Work::Set { assignments, .. } => {
                let own = self.lock_own(session, keys).await?;
                for condition in self.key.any_of(own.iter().map(|row| &row.literals[..]), session) {
                    session
                        .try_execute(&format!("UPDATE {} SET {assignments} WHERE {condition}", self.table))
                        .await??;
                }
            }
        }
        fence.prove(session, Lane::MEMBERS).await?;
        session.try_execute("COMMIT").await??;
        Ok(())
    }
}
