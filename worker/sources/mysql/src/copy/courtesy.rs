//! Keeps a read from holding up writers.
//!
//! A read blocks no writer by itself. But DDL waits for it, and then every writer waits behind the DDL. So
//! while a read lasts, a second session keeps knocking at the table. If the server makes that one wait, it
//! makes writers wait too, and the read is killed. This needs no privilege: a user sees and may kill their
//! own sessions.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use changefeed_model::TableName;
use tokio::runtime::Handle;
use tokio::time::{sleep, timeout};

use super::session::Pool;
use super::trouble::Trouble;
use crate::control::quoted_table;

const KNOCK_EVERY: Duration = Duration::from_millis(150);
/// A knock that takes longer is looked into. It may only be a slow server.
const PROMPT: Duration = Duration::from_millis(100);
const ID_COLUMN: usize = 0;
const STATE_COLUMN: usize = 6;

/// Runs `read`, which uses the session with the id `reader`. After an error that session must be dropped.
pub(super) async fn yielding<T>(
    pool: &Arc<Pool>,
    table: &TableName,
    reader: u64,
    read: impl Future<Output = Result<T, Trouble>>,
) -> Result<T, Trouble> {
    let mut unfinished = Unfinished(Some((pool.clone(), reader)));
    // Between knocks the watch's sessions are in the pool, so the read's end seldom costs a connection.
    tokio::select! {
        outcome = read => {
            unfinished.0 = None;
            outcome
        }
        Err(trouble) = watch(pool, table) => Err(trouble),
    }
}

/// Kills a read that is given up, since a server that has no row to send does not notice a closed connection.
struct Unfinished(Option<(Arc<Pool>, u64)>);

impl Drop for Unfinished {
    fn drop(&mut self) {
        if let (Some((pool, reader)), Ok(runtime)) = (self.0.take(), Handle::try_current()) {
            // It fails if the read has ended by itself.
            runtime.spawn(async move { pool.ask(&format!("KILL {reader}")).await.is_ok() });
        }
    }
}

async fn watch(pool: &Pool, table: &TableName) -> Result<Infallible, Trouble> {
    let sql = format!("{} 1 FROM {} LIMIT 0", pool.select(), quoted_table(table));
    loop {
        sleep(KNOCK_EVERY).await;
        let mut knocker = pool.take().await?;
        let id = knocker.id;
        {
            let mut knock = pin!(knocker.ask(&sql));
            loop {
                if let Ok(answer) = timeout(PROMPT, &mut knock).await {
                    break answer.map(drop)?;
                }
                if is_waiting(pool, id).await? {
                    return Err(Trouble::Setback("it gave way to a statement that needs the table to itself".into()));
                }
            }
        }
        pool.give_back(knocker);
    }
}

async fn is_waiting(pool: &Pool, id: u64) -> Result<bool, Trouble> {
    let sessions = pool.ask("SHOW PROCESSLIST").await?;
    let state = (0..sessions.0.len()).find(|&row| sessions.text(row, ID_COLUMN) == id.to_string());
    Ok(state.is_some_and(|row| sessions.text(row, STATE_COLUMN).starts_with("Waiting for table")))
}
