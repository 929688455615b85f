//! Relates what a read sees to a place in the log.
//!
//! A server logs a transaction first and commits it afterwards, which with semi-synchronous replication can be
//! seconds later. So no read sees anything beyond the end of the log, but it may well miss what the stream has
//! already delivered. A fence rules that out.

use std::time::Duration;

use changefeed_model::{Result, TableName};
use changefeed_mysql_binlog::GtidSet;
use tokio::time::{Instant, sleep, timeout};

use super::session::{Pool, Session};
use super::trouble::Trouble;
use crate::control::{Control, quoted_table};
use crate::cursor::{BinlogCursor, Gtids};
use crate::errors::{broken, code};
use crate::place::Place;

const LONGEST_FENCE: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(2);
/// For a lock, and with it.
const LONGEST_WAIT: Duration = Duration::from_millis(400);
const LONGEST_HOLD: Duration = Duration::from_millis(300);
const READ_ONLY_SERVER: u16 = 1290;
const START_VIEW: &str = "START TRANSACTION WITH CONSISTENT SNAPSHOT";

/// All that the stream has passed.
#[derive(Clone)]
pub(super) struct Fence {
    pub(super) place: Place,
    pub(super) gtids: Option<GtidSet>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fenced {
    EveryTable,
    ThisTable,
}

/// MySQL 5.7 and MariaDB count an XA commit as done before it shows. And once its client has gone, a prepared
/// transaction holds only InnoDB's own locks.
fn has_loose_xa(pool: &Pool) -> bool {
    pool.facts.session.mariadb || pool.facts.session.server_version < 80_000
}

impl Fence {
    /// Returns once every later read of the table sees all that.
    pub(super) async fn pass(&self, pool: &Pool, session: &mut Session, table: &TableName) -> Result<Fenced, Trouble> {
        let deadline = Instant::now() + LONGEST_FENCE;
        while !self.is_visible(pool, session).await? {
            if Instant::now() < deadline {
                sleep(POLL).await;
            } else if self.gtids.is_some() || pool.facts.session.mariadb {
                return Err(Trouble::Setback("transactions in the binlog have not yet committed".into()));
            } else {
                // A busy server always has some commit under way. The lock waits for this table's alone.
                return under_lock(pool, table, async |_| Ok(Fenced::ThisTable)).await;
            }
        }
        if has_loose_xa(pool) {
            outlast_xa_commits(session).await?;
        }
        Ok(Fenced::EveryTable)
    }

    async fn is_visible(&self, pool: &Pool, session: &mut Session) -> Result<bool, Trouble> {
        if pool.facts.session.mariadb {
            return Ok(mariadb_view(session).await? >= self.place);
        }
        if let Some(ours) = &self.gtids {
            // A transaction joins this set only once it has committed.
            let executed = session.ask("SELECT @@GLOBAL.gtid_executed").await?;
            let executed: GtidSet = executed.text(0, 0).parse().map_err(broken)?;
            return Ok(ours.difference(&executed).is_empty());
        }
        // From its way into the log until it has committed, a transaction is counted by one of these two.
        let anonymous = session.ask("SHOW GLOBAL STATUS LIKE 'Ongoing_anonymous_transaction_count'").await?;
        Ok(anonymous.number(0, 1)? == 0 && session.ask("SELECT @@GLOBAL.gtid_owned").await?.text(0, 0).is_empty())
    }
}

/// A fence at the cursor for every table, which takes no lock. A busy MySQL without GTIDs cannot show that no commit is
/// under way. There it must do that the log still grows after a second, as it would not behind a commit that hangs.
pub(crate) async fn await_commits(control: &mut Control, cursor: &BinlogCursor) -> Result<()> {
    let pool = Pool::new(control.server.clone(), control.facts.clone());
    let gtids = cursor.gtids.as_ref().map(Gtids::to_set);
    let fence = Fence { place: Place::new(&cursor.file.name, cursor.offset), gtids };
    let is_exact = fence.gtids.is_some() || pool.facts.session.mariadb;
    let passage = async {
        let (mut session, began, mut late_end) = (pool.take().await?, Instant::now(), None);
        while !fence.is_visible(&pool, &mut session).await? {
            if began.elapsed() > LONGEST_FENCE {
                let end = control.log_end().await?.place();
                if !is_exact && *late_end.get_or_insert(end) < end {
                    break;
                }
            }
            if began.elapsed() > 2 * LONGEST_FENCE {
                return Err(broken("transactions in its binlog have not yet committed").into());
            }
            sleep(POLL).await;
        }
        if has_loose_xa(&pool) { outlast_xa_commits(&mut session).await } else { Ok(()) }
    };
    passage.await.map_err(|trouble: Trouble| match trouble {
        Trouble::Setback(message) | Trouble::Refused { message, .. } => broken(message),
        Trouble::Label(fault) | Trouble::Fault(fault) => fault,
    })
}

/// Starts a transaction in `reader`, and returns the place in the log that its view of the table equals. The
/// table's engine must have transactions.
pub(super) async fn view_by_lock(pool: &Pool, reader: &mut Session, table: &TableName) -> Result<Place, Trouble> {
    under_lock(pool, table, async |locker| {
        reader.ask(START_VIEW).await?;
        locker.ask(pool.facts.show_log_status()).await?.place((0, 0), (0, 1))
    })
    .await
}

/// The same on MariaDB, which names the place itself. But that place can lie beyond an XA commit that the
/// view lacks, so there is none if one may have been under way.
pub(super) async fn view_by_mariadb(
    pool: &Pool,
    reader: &mut Session,
    table: &TableName,
    fence: &Fence,
) -> Result<Option<Place>, Trouble> {
    const XA_COMMITS: &str = "SHOW GLOBAL STATUS LIKE 'Com_xa_commit'";
    let begun_before = reader.ask(XA_COMMITS).await?.number(0, 1)?;
    fence.pass(pool, reader, table).await?;
    reader.ask(START_VIEW).await?;
    let place = mariadb_view(reader).await?;
    Ok((reader.ask(XA_COMMITS).await?.number(0, 1)? == begun_before).then_some(place))
}

/// Waits out the XA commits that are under way. Each is listed until it shows;
/// one that stays for a second is taken to be merely prepared.
async fn outlast_xa_commits(session: &mut Session) -> Result<(), Trouble> {
    let (mut listed, deadline) = (session.ask("XA RECOVER").await?.0, Instant::now() + LONGEST_FENCE);
    while !listed.is_empty() && Instant::now() < deadline {
        sleep(POLL).await;
        let still = session.ask("XA RECOVER").await?.0;
        listed.retain(|xid| still.contains(xid));
    }
    Ok(())
}

/// Where the session's view lies in the log; or, without one, the last commit.
async fn mariadb_view(session: &mut Session) -> Result<Place, Trouble> {
    let status = session.ask("SHOW SESSION STATUS LIKE 'Binlog_snapshot_%'").await?;
    let row = |name| (0..status.0.len()).find(|&row| status.text(row, 0) == name).unwrap_or(usize::MAX);
    status.place((row("Binlog_snapshot_file"), 1), (row("Binlog_snapshot_position"), 1))
}

/// Does `work` while no transaction that has written to the table is open or prepared.
///
/// Waiting for a read lock holds up no writer, unless the wait is for InnoDB's, so it never comes while their
/// transactions overlap. Only then is a write lock tried, which makes them queue. Should this process freeze, the
/// server ends the wait for a lock after a second, and takes one away after another.
async fn under_lock<T>(
    pool: &Pool,
    table: &TableName,
    work: impl AsyncFnOnce(&mut Session) -> Result<T, Trouble>,
) -> Result<T, Trouble> {
    let busy = || Trouble::Setback("it always has an open or a prepared transaction, so it cannot be locked".into());
    let mut locker = match lock(pool, table, "READ").await? {
        Some(locker) => locker,
        None => lock(pool, table, "WRITE").await?.ok_or_else(busy)?,
    };
    let locked = async {
        let result = work(&mut locker).await?;
        // This fails if the lock was lost meanwhile.
        locker.ask("UNLOCK TABLES").await?;
        Ok(result)
    };
    let slow = |_| Err(Trouble::Setback("the server answered too slowly while it was locked".into()));
    timeout(LONGEST_HOLD, locked).await.unwrap_or_else(slow)
}

/// Returns the session that holds the lock, until it is dropped; or `None` if the lock is not to be had.
async fn lock(pool: &Pool, table: &TableName, mode: &str) -> Result<Option<Session>, Trouble> {
    let (mut locker, mut killer) = (pool.take().await?, pool.take().await?);
    locker.ask("SET SESSION TRANSACTION READ WRITE").await?;
    locker.ask("SET wait_timeout = 1").await?;
    if has_loose_xa(pool) {
        // Then InnoDB locks the table too, which waits until each transaction that wrote to it is logged and shows.
        locker.ask("SET autocommit = 0, innodb_table_locks = 1, innodb_lock_wait_timeout = 1").await?;
    }
    let answer = timeout(LONGEST_WAIT, locker.ask(&format!("LOCK TABLES {} {mode}", quoted_table(table)))).await;
    if answer.is_err() {
        // The server would not notice a closed connection while it waits.
        killer.ask(&format!("KILL {}", locker.id)).await?;
    }
    pool.give_back(killer);
    match answer {
        Ok(Ok(_)) => Ok(Some(locker)),
        Err(_) | Ok(Err(Trouble::Refused { code: READ_ONLY_SERVER, .. })) => Ok(None),
        Ok(Err(Trouble::Refused { code: code::DATABASE_ACCESS_DENIED, .. })) => Err(Trouble::Setback(format!(
            "it is written to without a pause, and the feed's user may not lock it. GRANT LOCK TABLES on the \
             database {} to that user",
            table.schema
        ))),
        Ok(Err(trouble)) => Err(trouble),
    }
}
