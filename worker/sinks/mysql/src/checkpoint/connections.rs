//! Finds a slot's connections on the server, and ends them.
//!
//! A writer's connection holds two named locks, which the server releases once it has ended and rolled back. One is its
//! lane's, so a lane has one connection. The other has the connection's id in its name, since TiDB does not say who holds
//! a lock, and an id that was merely stored could be another connection's after a restart.

use std::time::Duration;

use changefeed_model::{Fault, Result};
use changefeed_mysql_client::{Flavor, PATIENCE, Side, Statements, code, sql};
use sha2::{Digest, Sha256};
use tokio::time::Instant;

use super::fence::{Fence, Lane};
use super::tables::LANES;
use crate::session::{Session, Target};

const WAIT_FOR_LANE: Duration = Duration::from_secs(10);

/// What may be ended is listed first. Then `fence`, if there is one, must still stand: so nothing listed is a successor's.
type Warrant<'a> = Option<&'a Fence>;

/// Connects, and becomes the lane's only connection. Its time limit is short.
pub(super) async fn take(target: &Target, lane: Lane, warrant: Warrant<'_>) -> Result<Session> {
    // DDL is the source's text, which must not bring a second statement.
    let statements = if lane == Lane::DDL { Statements::One } else { target.statements() };
    let mut session = target.connect_for(statements).await?;
    session.set_patience(PATIENCE);
    let (name, began) = (lock_name(target, lane), Instant::now());
    let mark = format!("SELECT GET_LOCK(CONCAT('{name}-', CONNECTION_ID()), 0)");
    if session.one::<Option<u8>>(&mark).await? != Some(1) {
        return Err(Side::Sink.unavailable("the target does not give this connection a named lock"));
    }
    // A claim takes a moment, and two that ended each other would both fail.
    let mut seconds = if lane == Lane::CLAIM { 2 } else { 0 };
    while session.one::<Option<u8>>(&format!("SELECT GET_LOCK('{name}', {seconds})")).await? != Some(1) {
        let found = end(target, &mut session, lane, warrant).await?;
        if began.elapsed() > WAIT_FOR_LANE {
            return Err(found.obstacle());
        }
        seconds = 1;
    }
    Ok(session)
}

/// Ends the connections of all lanes, but not DDL that runs. It does not wait for them to go.
pub(super) async fn end_all(target: &Target, session: &mut Session, warrant: Warrant<'_>) -> Result<()> {
    let in_use = format!(
        "SELECT lane FROM {} WHERE feed = {} AND IS_USED_LOCK(CONCAT('{}', lane)) IS NOT NULL",
        target.table(LANES),
        target.slot_literal(),
        lock_prefix(target),
    );
    for lane in session.query::<u32>(&in_use).await? {
        end(target, session, Lane(lane), warrant).await?;
    }
    Ok(())
}

enum Found {
    Ended,
    RunningDdl(u64),
    /// A user sees and ends only their own connections.
    OutOfReach,
}

async fn end(target: &Target, session: &mut Session, lane: Lane, warrant: Warrant<'_>) -> Result<Found> {
    let list = if session.facts.flavor == Flavor::Tidb { "CLUSTER_PROCESSLIST" } else { "PROCESSLIST" };
    let marked = format!(
        "SELECT ID, COMMAND FROM information_schema.{list} \
         WHERE ID <> CONNECTION_ID() AND IS_USED_LOCK(CONCAT('{}-', ID)) IS NOT NULL",
        lock_name(target, lane),
    );
    let connections: Vec<(u64, String)> = session.query(&marked).await?;
    if let Some(fence) = warrant {
        fence.confirm(session).await?;
    }
    let mut found = Found::OutOfReach;
    for (id, command) in connections {
        // An ALTER may have run for hours, and whoever is next can wait for it.
        if lane == Lane::DDL && command == "Query" {
            found = Found::RunningDdl(id);
            continue;
        }
        match session.try_execute(&format!("KILL CONNECTION {id}")).await? {
            Err(refusal) if refusal.code == code::KILL_DENIED => continue,
            Err(refusal) if refusal.code != code::UNKNOWN_CONNECTION => return Err(refusal.into()),
            _ => tracing::debug!(id, lane = lane.0, "ended an earlier connection to the target"),
        }
        if matches!(found, Found::OutOfReach) {
            found = Found::Ended;
        }
    }
    Ok(found)
}

impl Found {
    fn obstacle(self) -> Fault {
        let (message, remedy) = match self {
            Self::Ended => (
                "the target is still rolling back what an earlier connection of this feed has left".to_owned(),
                "Wait. The feed goes on by itself.",
            ),
            Self::RunningDdl(id) => (
                format!("an earlier DDL of this feed still runs on the target, in connection {id}"),
                "Wait: the feed goes on when it ends. SHOW PROCESSLIST on the target shows what it does.",
            ),
            Self::OutOfReach => (
                "an earlier connection of this feed is still open on the target, under another user".to_owned(),
                "Stop the worker that has it, or KILL the connections of the feed's former user on the target.",
            ),
        };
        Side::Sink.unavailable(message).with_remedy(remedy)
    }
}

/// Held by a worker while it prepares its tables.
pub(crate) fn start_lock(target: &Target) -> String {
    format!("{}start", lock_prefix(target))
}

/// A name has at most 64 characters.
fn lock_prefix(target: &Target) -> String {
    let feed = format!("{}.{}", sql::name(&target.settings.checkpoint_database), target.slot_key());
    format!("changefeed-{}-", hex::encode(&Sha256::digest(feed)[..12]))
}

fn lock_name(target: &Target, lane: Lane) -> String {
    format!("{}{}", lock_prefix(target), lane.0)
}
