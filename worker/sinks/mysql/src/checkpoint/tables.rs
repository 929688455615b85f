//! The tables of the checkpoint database. Any number of feeds share them.
//!
//! What is about a table (`filled`, `marks`, `members`) is keyed by the feed, and so follows the table from worker to
//! worker. All else is keyed by the slot.

use changefeed_model::Result;
use changefeed_mysql_client::{Client, sql};

use crate::session::Target;

/// Raise it for any change to these tables, and go on reading the older ones. `feed` and `format` of `feeds` must stay.
pub(super) const FORMAT: u64 = 1;

pub(crate) const FEEDS: &str = "feeds";
pub(super) const LANES: &str = "lanes";
pub(super) const DEFINITIONS: &str = "definitions";
pub(super) const RIVALS: &str = "rivals";

pub(crate) struct Table {
    pub(crate) name: &'static str,
    pub(crate) columns: &'static str,
    /// Whether cleanup deletes the rows whose `feed` is this one.
    pub(crate) is_forgotten: bool,
}

pub(super) const ALL: &[Table] = &[
    crate::merge::TARGETS,
    crate::merge::MEMBERS,
    crate::merge::OWNERS,
    // `owner` is random for each process, since a row that was deleted and made again gives out the same epochs.
    Table {
        name: FEEDS,
        columns: "feed VARBINARY(320) NOT NULL PRIMARY KEY, format INT UNSIGNED NOT NULL, \
            epoch BIGINT UNSIGNED NOT NULL, owner VARBINARY(32) NOT NULL, record LONGTEXT NULL",
        is_forgotten: true,
    },
    Table {
        name: LANES,
        columns: "feed VARBINARY(320) NOT NULL, lane INT UNSIGNED NOT NULL, run VARBINARY(32) NOT NULL, \
            writes BIGINT UNSIGNED NOT NULL, PRIMARY KEY (feed, lane)",
        is_forgotten: true,
    },
    Table {
        name: DEFINITIONS,
        columns: "feed VARBINARY(320) NOT NULL, id VARBINARY(32) NOT NULL, content MEDIUMBLOB NOT NULL, \
            PRIMARY KEY (feed, id)",
        is_forgotten: true,
    },
    Table {
        name: RIVALS,
        columns: "feed VARBINARY(320) NOT NULL, uid VARBINARY(255) NOT NULL, note TEXT NOT NULL, PRIMARY KEY (feed, uid)",
        is_forgotten: true,
    },
    crate::sink::MARKS,
    crate::schema::INTENTS,
    crate::schema::FILLED,
];

impl Table {
    pub(super) fn create(&self, target: &Target) -> String {
        let options = "ENGINE = InnoDB ROW_FORMAT = DYNAMIC DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin";
        format!("CREATE TABLE IF NOT EXISTS {} ({}) {options}", target.table(self.name), self.columns)
    }

    pub(crate) async fn exists(&self, target: &Target, client: &mut Client) -> Result<bool> {
        match client.try_execute(&format!("SELECT 1 FROM {} LIMIT 0", target.table(self.name))).await? {
            Ok(_) => Ok(true),
            Err(refusal) if refusal.is_missing() => Ok(false),
            Err(refusal) => Err(refusal.into()),
        }
    }
}

/// Where all exist, it needs no right to create anything, and logs nothing.
pub(super) async fn create_missing(target: &Target, client: &mut Client) -> Result<()> {
    for table in ALL {
        if table.exists(target, client).await? {
            continue;
        }
        if let Err(refusal) = client.try_execute(&table.create(target)).await? {
            if !refusal.is_missing() {
                return Err(refusal.into());
            }
            let database = sql::name(&target.settings.checkpoint_database);
            client.execute(&format!("CREATE DATABASE IF NOT EXISTS {database}")).await?;
            client.execute(&table.create(target)).await?;
        }
    }
    Ok(())
}
