//! The target, and connections to it whose settings do not depend on the server's defaults.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::time::Duration;

use changefeed_crds::settings::TargetSettings;
use changefeed_model::{Result, Secrets};
use changefeed_mysql_client::{Client, Endpoint, Flavor, PATIENCE, Statements, sql};

/// For a row or a table that another session holds. A wait that ends is reported, and tried again.
const LOCK_WAIT_SECONDS: u64 = 10;
/// The most that every server takes. A run ends with its checkpoint's connection, however quiet that is.
const IDLE_SECONDS: u64 = 2_147_483;

#[derive(Clone)]
pub(crate) struct Target {
    pub(crate) settings: Arc<TargetSettings>,
    pub(crate) endpoint: Endpoint,
    /// `namespace/name`, which keys the rows of the checkpoint database that all of its workers share.
    pub(crate) feed: Arc<str>,
    /// The worker's.
    pub(crate) index: u32,
}

impl Target {
    pub(crate) fn new(settings: TargetSettings, feed: String, secrets: Arc<dyn Secrets>) -> Self {
        Self {
            endpoint: Endpoint::target(&settings, secrets),
            settings: Arc::new(settings),
            feed: feed.into(),
            index: 0,
        }
    }

    pub(crate) fn slot(&self, index: u32) -> Self {
        Self { index, ..self.clone() }
    }

    /// Keys the rows that are one worker's own, in the column `feed` too.
    pub(crate) fn slot_key(&self) -> String {
        if self.index == 0 { self.feed.to_string() } else { format!("{}#{}", self.feed, self.index) }
    }

    pub(crate) fn slot_literal(&self) -> String {
        sql::bytes(self.slot_key().as_bytes())
    }

    /// Only for reading: a successor could not find this connection, to end it. Writers use `Fence::connect`.
    pub(crate) async fn connect(&self) -> Result<Session> {
        self.connect_for(self.statements()).await
    }

    pub(crate) fn statements(&self) -> Statements {
        if self.settings.multi_statements { Statements::Several } else { Statements::One }
    }

    pub(crate) async fn connect_for(&self, statements: Statements) -> Result<Session> {
        let mut client = Client::open_for(&self.endpoint, statements).await?;
        let about = "SELECT VERSION(), @@max_allowed_packet, @@lower_case_table_names, @@binlog_format LIMIT 1";
        let (version, max_allowed_packet, lower_case_table_names, log): (String, _, _, String) =
            client.one(about).await?;
        let facts = Facts { flavor: Flavor::of_version(&version), version, max_allowed_packet, lower_case_table_names };
        let logs_statements = facts.flavor != Flavor::Tidb && log == "STATEMENT";
        let mut session = Session { client, facts, logs_statements, patience: self.settings.read_timeout };
        session.reset().await?;
        Ok(session)
    }

    /// The quoted name of a table of the checkpoint database.
    pub(crate) fn table(&self, name: &str) -> String {
        format!("{}.{}", sql::name(&self.settings.checkpoint_database), sql::name(name))
    }

    /// It means the same under any `sql_mode`.
    pub(crate) fn feed_literal(&self) -> String {
        sql::bytes(self.feed.as_bytes())
    }
}

/// The condition for the rows of all slots of that feed.
pub(crate) fn of_any_slot(feed: &str) -> String {
    let [first, from, to] = ["", "#0", "#:"].map(|ending| sql::bytes(format!("{feed}{ending}").as_bytes()));
    format!("(feed = {first} OR feed > {from} AND feed < {to})")
}

#[derive(Clone, Debug)]
pub(crate) struct Facts {
    pub(crate) flavor: Flavor,
    pub(crate) version: String,
    /// As it was when the connection began, which is what holds for it.
    pub(crate) max_allowed_packet: usize,
    pub(crate) lower_case_table_names: u8,
}

/// Each statement commits by itself, unless it follows a `BEGIN`.
pub(crate) struct Session {
    client: Client,
    pub(crate) facts: Facts,
    logs_statements: bool,
    patience: Duration,
}

impl Session {
    /// Puts back the settings and the time limit that it began with. No transaction may be open.
    pub(crate) async fn reset(&mut self) -> Result<()> {
        self.client.set_patience(PATIENCE);
        let of_flavor = match self.facts.flavor {
            Flavor::Mysql => "completion_type = 0, sql_notes = 1, sql_big_selects = 1, max_execution_time = 0",
            Flavor::Mariadb => "completion_type = 0, sql_notes = 1, sql_big_selects = 1, max_statement_time = 0",
            // The fence needs a row that is locked when it is updated.
            Flavor::Tidb => "tidb_txn_mode = 'pessimistic', max_execution_time = 0",
        };
        let settings = format!(
            "SET NAMES utf8mb4, sql_mode = '{}', time_zone = '+00:00', timestamp = DEFAULT, autocommit = 1, \
             foreign_key_checks = 0, unique_checks = 1, sql_safe_updates = 0, sql_auto_is_null = 0, \
             sql_select_limit = {}, innodb_lock_wait_timeout = {LOCK_WAIT_SECONDS}, \
             lock_wait_timeout = {LOCK_WAIT_SECONDS}, wait_timeout = {IDLE_SECONDS}, {of_flavor}",
            sql::STRICT_MODE,
            u64::MAX,
        );
        self.client.execute(&settings).await?;
        // The weaker level locks no gaps, but a server that logs statements refuses to write under it.
        let level = if self.logs_statements { "REPEATABLE READ" } else { "READ COMMITTED" };
        self.client.execute(&format!("SET SESSION TRANSACTION ISOLATION LEVEL {level}")).await?;
        self.client.set_patience(self.patience);
        Ok(())
    }
}

impl Deref for Session {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl DerefMut for Session {
    fn deref_mut(&mut self) -> &mut Client {
        &mut self.client
    }
}
