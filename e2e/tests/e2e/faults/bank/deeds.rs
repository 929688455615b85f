//! The statements of the bank's writers.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Result};

use super::{ACCOUNTS, JOURNAL_ROWS, SLOT};
use crate::binlog::random::{Random, text};

/// A transaction's last statement.
pub fn signature(teller: u64, changes: u64) -> String {
    format!("UPDATE tellers SET version = version + 1, amount = {changes} WHERE id = {teller}")
}

/// Commits one random transaction that keeps the sum.
pub async fn transact(session: &mut Conn, teller: u64, serial: &AtomicU64, random: &mut Random) -> Result<()> {
    session.query_drop("BEGIN").await?;
    let serial = serial.fetch_add(1, Relaxed) + 1;
    let new_id = random.within(0..=ACCOUNTS - 1) * SLOT + 2 * serial;
    let (sum, note) = (random.within(1..=500) as i64, text(&random.string(12)));
    let pay = |ids: &[u64], sum: i64| {
        let ids = Vec::from_iter(ids.iter().map(u64::to_string)).join(",");
        format!("UPDATE accounts SET version = version + 1, amount = amount + {sum}, note = {note} WHERE id IN ({ids})")
    };

    let payees = match random.within(1..=150) {
        1 => random.within(200..=400),
        2..=15 => random.within(2..=10),
        _ => 1,
    };
    let (payer, payees) = (lock(session, 1, random).await?, lock(session, payees, random).await?);
    let payees = Vec::from_iter(payees.iter().map(|(id, _)| *id));
    let count = payees.len() as i64;
    let (mut statements, changes) = match (payer.first(), random.within(1..=10)) {
        (None, _) => (vec![], 0),
        (Some((id, _)), 1) => (vec![format!("UPDATE accounts SET id = {new_id}, version = 1 WHERE id = {id}")], 2),
        (Some(&(id, _)), 2) => {
            let open = format!("INSERT INTO accounts (id, version, amount, note) VALUES ({new_id}, 1, {sum}, {note})");
            (vec![open, pay(&[id], -sum)], 2)
        }
        (Some(&(id, amount)), 3) if count == 1 && payees != [id] => {
            (vec![format!("DELETE FROM accounts WHERE id = {id}"), pay(&payees, amount)], 2)
        }
        _ if count == 0 => (vec![], 0),
        (Some(&(id, _)), _) => (vec![pay(&[id], -sum * count), pay(&payees, sum)], 1 + payees.len() as u64),
    };

    // No count covers the journal, so a row that is inserted there stays for the final tables to show.
    let seeded = -(random.within(1..=JOURNAL_ROWS) as i64);
    statements.extend(match random.within(1..=40) {
        1 if seeded % 2 == 0 => Some(format!("DELETE FROM journal WHERE id = {seeded}")),
        2..=3 => Some(format!("INSERT INTO journal (id, version, amount, note) VALUES ({serial}, 1, {sum}, {note})")),
        4..=10 => {
            let rows = format!("id BETWEEN {seeded} - 9 AND {seeded}");
            Some(format!("UPDATE journal SET version = version + 1, amount = {sum} WHERE {rows}"))
        }
        _ => None,
    });
    for statement in statements.into_iter().chain([signature(teller, changes), "COMMIT".to_owned()]) {
        session.query_drop(statement).await?;
    }
    Ok(())
}

/// Up to `count` neighbours, with their amounts. Half of the time they are among the first, whose chains so grow long.
async fn lock(session: &mut Conn, count: u64, random: &mut Random) -> Result<Vec<(u64, i64)>> {
    let slots = if random.one_in(2) { 60 } else { ACCOUNTS };
    let from = random.within(0..=slots * SLOT);
    let sql = format!("SELECT id, amount FROM accounts WHERE id >= {from} AND id % 2 = 0 ORDER BY id LIMIT {count}");
    session.query(format!("{sql} FOR UPDATE")).await
}

/// Moves the columns too, so that a row which is read by the wrong definition breaks its seal.
pub async fn alter(session: &mut Conn) -> Result<()> {
    session.query_drop("DO GET_LOCK(DATABASE(), 3600)").await?;
    let old = current_mark(session).await?;
    let (new, after) = (old + 1, ["id", "version", "amount"][old % 3]);
    let add = format!("ADD COLUMN mark_{new} INT NOT NULL DEFAULT {new} AFTER {after}");
    session.query_drop(format!("ALTER TABLE accounts DROP COLUMN mark_{old}, {add}")).await?;
    session.query_drop("DO RELEASE_ALL_LOCKS()").await
}

pub async fn current_mark(session: &mut Conn) -> Result<usize> {
    let sql = "SELECT column_default FROM information_schema.columns \
               WHERE table_schema = DATABASE() AND table_name = 'accounts' AND column_name LIKE 'mark%'";
    Ok(session.query_first(sql).await?.unwrap_or_default())
}
