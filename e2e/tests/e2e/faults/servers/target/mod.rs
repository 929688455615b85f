//! A feed into a MySQL server of its own, through a network that can fail.

mod obstacles;
mod outages;
pub mod relayed;
mod unsound;

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Feed, Flavor, Mysql, Proxy, Signal};

use super::short_set;
use super::stores::at_step;
use crate::faults::fault::{Fault, Mode, Phase, fault};
use crate::faults::rig::{Servers, last_lines};
use crate::faults::sinks::Target;
use crate::faults::worker::{freezes, kills};
use crate::mysql_sink::contents::{compare_databases, compare_rows};
use crate::mysql_sink::rig::{diff_finds_equal, start_servers};

const UNAVAILABLE: &str = "ErrSinkUnavailable";

pub struct Mirrored<const FROM_MARIADB: bool> {
    proxy: Proxy,
    source: Mysql,
    target: Mysql,
}

impl<const FROM_MARIADB: bool> Servers for Mirrored<FROM_MARIADB> {
    type Sink = Target;
    const LABEL: &str = if FROM_MARIADB { "mariadb-to-mysql/" } else { "mysql-to-mysql/" };

    async fn start() -> Result<Self> {
        let flavor = if FROM_MARIADB { Flavor::MariaDb } else { Flavor::default() };
        let (source, target) = start_servers(flavor, Flavor::default()).await?;
        Ok(Self { proxy: Proxy::to(&target.address())?, source, target })
    }

    fn source(&self) -> &Mysql {
        &self.source
    }

    fn sink(&self) -> Result<Target> {
        Ok(Target {
            address: self.proxy.address(),
            data_folder: self.target.data_folder(),
            source_socket: self.socket(),
        })
    }

    /// The judge knows the target from its log. SELECT and `diff` must agree with it.
    async fn review(&self, feed: &Feed, database: &str) -> Result<()> {
        let rows = self.compare(feed, database).await?;
        let compared = diff_finds_equal(&feed.manifest()).await?;
        ensure!(compared == rows as u64, "diff has compared {compared} of {rows} rows");
        Ok(())
    }

    fn logs(&self) -> String {
        format!("---- the target ----\n{}", last_lines(&self.target.process().logs()))
    }
}

impl<const FROM_MARIADB: bool> Mirrored<FROM_MARIADB> {
    /// Selects the feed's tables on both servers. Returns the number of rows.
    async fn compare(&self, feed: &Feed, database: &str) -> Result<usize> {
        if feed.spec["sink"]["delivery"] == Mode::ExactlyOnce.name() {
            return compare_databases((&self.source, database), (&self.target, database)).await;
        }
        let mut rows = 0;
        for table in ["accounts", "parcels", "tellers"].map(|table| format!("{database}.{table}")) {
            rows += compare_rows((&self.source, &table), (&self.target, &table)).await?;
        }
        Ok(rows)
    }
}

/// The first value that a query gives.
async fn number(server: &Mysql, sql: &str) -> Result<i64> {
    let value = server.query(sql).await?.into_iter().flatten().flatten().next();
    Ok(value.with_context(|| format!("{sql} gives nothing"))?.parse()?)
}

/// Every fault of the worker that this sink has.
fn deaths<const M: bool>() -> Vec<Fault<Mirrored<M>>> {
    let steps = [
        at_step!("rows-written"),
        at_step!("epoch-proved"),
        at_step!("rows-committed"),
        at_step!("intent-written"),
        at_step!("ddl-written"),
        at_step!("record-written"),
    ];
    let others = [
        fault!("kill-at-random", kills::at_random).times(2).may_repeat(),
        fault!("kill-at-before-ddl", kills::at_step, "before-ddl").may_repeat().only_in(Phase::Stream),
        fault!("kill-at-definitions-written", kills::at_step, "new-definitions-written")
            .may_repeat()
            .only_in(Phase::Snapshot),
        fault!("kill-during-ddl", obstacles::killed_during_ddl).may_repeat().only_in(Phase::Snapshot),
        fault!("stale-during-ddl", obstacles::stale_during_ddl).may_repeat().only_in(Phase::Stream),
        fault!("freeze-alone", freezes::alone).only_in(Phase::Stream),
        fault!("sigterm", kills::terminate),
    ];
    steps.into_iter().flatten().chain(others).collect()
}

fn troubles<const M: bool>() -> Vec<Fault<Mirrored<M>>> {
    let (snapshot, stream) = (Phase::Snapshot, Phase::Stream);
    let faults = [
        fault!("target-killed", outages::restarted, Signal::KILL),
        fault!("target-restarted", outages::restarted, Signal::TERM).only_in(stream),
        fault!("target-frozen", outages::frozen).only_in(stream),
        fault!("target-read-only", outages::read_only).only_in(snapshot),
        fault!("packets-dropped", outages::packets_dropped).only_in(snapshot),
        fault!("connections-killed", outages::connections_killed),
        fault!("answer-lost-for-commit", outages::commit_unanswered),
        fault!("answer-lost-for-ddl", outages::ddl_unanswered),
        fault!("password-changed", outages::password_changed).only_in(stream),
        fault!("source-killed", outages::source_killed).only_in(stream),
        fault!("rows-locked", obstacles::rows_locked).only_in(stream),
        fault!("row-refused", obstacles::row_refused),
        fault!("packet-limit-lowered", obstacles::packet_limit_lowered).only_in(stream),
    ];
    faults.map(Fault::may_repeat).into()
}

pub fn of_the_worker() -> Vec<Fault<Mirrored<false>>> {
    deaths()
}

pub fn of_the_target() -> Vec<Fault<Mirrored<false>>> {
    troubles()
}

/// Those that the source's positions, or DDL that is not run as it was written, have a part in.
pub fn from_mariadb() -> Vec<Fault<Mirrored<true>>> {
    let names =
        ["kill-at-random", "kill-at-ddl-written", "stale-at-intent-written", "answer-lost-for-ddl", "source-killed"];
    deaths().into_iter().chain(troubles()).filter(|fault| names.contains(&fault.name)).collect()
}

#[test]
fn a_feed_to_mysql_outlives_a_kill_a_stale_worker_and_a_lost_answer() -> Result<()> {
    let faults = deaths::<false>().into_iter().chain(troubles()).collect();
    short_set(faults, Mode::AtLeastOnce, &["kill-at-rows-committed", "stale-at-rows-written", "answer-lost-for-ddl"])
}

#[test]
fn a_feed_from_mariadb_to_mysql_applies_each_change_once() -> Result<()> {
    let faults = deaths::<true>().into_iter().chain(troubles()).collect();
    short_set(faults, Mode::ExactlyOnce, &["kill-at-ddl-written", "stale-at-intent-written", "answer-lost-for-commit"])
}
