//! Who writes to which table, in the checkpoint database.

use std::collections::BTreeMap;
use std::fmt;

use changefeed_model::{Fault, Reason, Result, TableDef, TableName};
use changefeed_mysql_client::{Client, Side, sql};
use sha2::{Digest, Sha256};

use crate::checkpoint::tables::{FEEDS, Table};
use crate::session::{Session, Target};

/// A row's lock orders all changes to that target's members. No number is given twice while an entry may hold it.
pub(crate) const TARGETS: Table = Table {
    name: "targets",
    columns: "target BINARY(16) NOT NULL PRIMARY KEY, last_member INT UNSIGNED NOT NULL, changed_by VARBINARY(320) NULL",
    is_forgotten: false,
};
pub(crate) const MEMBERS: Table = Table {
    name: "members",
    columns: "target BINARY(16) NOT NULL, number INT UNSIGNED NOT NULL, target_schema VARCHAR(255) NOT NULL, \
        target_table VARCHAR(255) NOT NULL, feed VARBINARY(320) NOT NULL, source_schema VARCHAR(255) NOT NULL, \
        source_table VARCHAR(255) NOT NULL, definition LONGTEXT NOT NULL, PRIMARY KEY (target, number)",
    is_forgotten: false,
};
pub(crate) const OWNERS: Table = Table {
    name: "owners",
    columns: "target BINARY(16) NOT NULL, row_key BINARY(20) NOT NULL, number INT UNSIGNED NOT NULL, \
        PRIMARY KEY (target, row_key)",
    is_forgotten: false,
};

const ENTRIES_PER_DELETE: u64 = 10_000;

/// Stands for a target table's name, as its server compares names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct TargetId([u8; 16]);

impl TargetId {
    pub fn of(name: &TableName, session: &Session) -> Self {
        let name = sql::table(name);
        let name = if session.facts.lower_case_table_names == 0 { name } else { name.to_lowercase() };
        Self(std::array::from_fn(|at| Sha256::digest(&name)[at]))
    }
}

/// As SQL.
impl fmt::Display for TargetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&sql::bytes(&self.0))
    }
}

#[derive(Clone, Debug)]
pub(super) struct Member {
    pub number: u32,
    pub feed: String,
    pub source: TableName,
    /// As routed, so under the target's name.
    pub definition: TableDef,
}

impl fmt::Display for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (feed {})", self.source, self.feed)
    }
}

/// One target's members, while its row is locked.
#[derive(Clone, Debug)]
pub(super) struct Roll {
    pub id: TargetId,
    pub last_member: u32,
    /// The slot whose worker is running DDL on it.
    pub changed_by: Option<String>,
    /// By number.
    pub members: Vec<Member>,
}

impl Roll {
    pub fn find(&self, feed: &str, source: &TableName) -> Option<&Member> {
        self.members.iter().find(|member| member.feed == feed && member.source == *source)
    }

    /// Adds the table, or notes its definition, and gives its number.
    pub fn enrol(&mut self, feed: &str, table: &TableDef) -> u32 {
        let (source, definition) = (table.source_name(), TableDef { route: None, ..table.clone() });
        if let Some(member) = self.members.iter_mut().find(|member| member.feed == feed && member.source == *source) {
            member.definition = definition;
            return member.number;
        }
        self.last_member += 1;
        self.members.push(Member { number: self.last_member, feed: feed.into(), source: source.clone(), definition });
        self.last_member
    }
}

/// Locks the targets' rows for the open transaction, and reads their members.
pub(super) async fn lock(target: &Target, session: &mut Session, ids: &[TargetId]) -> Result<BTreeMap<TargetId, Roll>> {
    let empty = |id: &TargetId| (*id, Roll { id: *id, last_member: 0, changed_by: None, members: Vec::new() });
    let mut rolls: BTreeMap<_, _> = ids.iter().map(empty).collect();
    if rolls.is_empty() {
        return Ok(rolls);
    }
    let (targets, members) = (target.table(TARGETS.name), target.table(MEMBERS.name));
    let rows = Vec::from_iter(rolls.keys().map(|id| format!("({id}, 0)"))).join(", ");
    let insert =
        format!("INSERT INTO {targets} (target, last_member) VALUES {rows} ON DUPLICATE KEY UPDATE target = target");
    session.execute(&insert).await?;

    let wanted = format!("target IN ({})", Vec::from_iter(rolls.keys().map(TargetId::to_string)).join(", "));
    let query = format!("SELECT target, last_member, changed_by FROM {targets} WHERE {wanted} FOR UPDATE");
    for (id, last_member, changed_by) in session.query::<([u8; 16], u32, Option<String>)>(&query).await? {
        if let Some(roll) = rolls.get_mut(&TargetId(id)) {
            (roll.last_member, roll.changed_by) = (last_member, changed_by);
        }
    }
    let query = format!(
        "SELECT target, number, feed, source_schema, source_table, definition FROM {members} WHERE {wanted} \
         ORDER BY target, number FOR UPDATE"
    );
    for (id, number, feed, schema, table, json) in
        session.query::<([u8; 16], u32, String, String, String, String)>(&query).await?
    {
        let source = TableName::new(schema, table);
        let definition = serde_json::from_str(&json).map_err(|why| {
            let message = format!("{members} has a definition of {source} (feed {feed}) that cannot be read: {why}");
            Fault::new(Reason::ErrCheckpointUnreadable, message)
                .with_remedy("Run the same version in all feeds that write to one table.")
        })?;
        if let Some(roll) = rolls.get_mut(&TargetId(id)) {
            roll.last_member = roll.last_member.max(number);
            roll.members.push(Member { number, feed, source, definition });
        }
    }
    Ok(rolls)
}

/// Stores what `rolls` say, where it is not what `lock` has read.
pub(super) async fn store(
    target: &Target,
    session: &mut Session,
    read: &BTreeMap<TargetId, Roll>,
    rolls: &BTreeMap<TargetId, Roll>,
) -> Result<()> {
    let (targets, members) = (target.table(TARGETS.name), target.table(MEMBERS.name));
    let (mut heads, mut rows) = (Vec::new(), Vec::new());
    for (old, roll) in read.values().zip(rolls.values()) {
        let id = roll.id;
        if (old.last_member, &old.changed_by) != (roll.last_member, &roll.changed_by) {
            let feed = roll.changed_by.as_ref().map_or("NULL".to_owned(), |feed| sql::bytes(feed.as_bytes()));
            heads.push(format!("({id}, {}, {feed})", roll.last_member));
        }
        for Member { number, .. } in
            old.members.iter().filter(|old| roll.members.iter().all(|it| it.number != old.number))
        {
            session.execute(&format!("DELETE FROM {members} WHERE target = {id} AND number = {number}")).await?;
        }
        for Member { number, feed, source, definition } in &roll.members {
            if old.members.iter().any(|old| (old.number, &old.source, &old.definition) == (*number, source, definition))
            {
                continue;
            }
            let json = serde_json::to_string(definition).map_err(|why| Side::Sink.broken(why))?;
            let [schema, table, source_schema, source_table, json] =
                [&definition.name.schema, &definition.name.table, &source.schema, &source.table, &json]
                    .map(|it| sql::text(it));
            let feed = sql::bytes(feed.as_bytes());
            rows.push(format!("({id}, {number}, {schema}, {table}, {feed}, {source_schema}, {source_table}, {json})"));
        }
    }
    for (table, rows) in [(targets, heads), (members, rows)] {
        for rows in super::key::in_parts(&rows, session) {
            session.execute(&format!("REPLACE INTO {table} VALUES {}", rows.join(", "))).await?;
        }
    }
    Ok(())
}

/// The targets that `condition`, about the table of members, finds.
pub(super) async fn targets_where(target: &Target, session: &mut Session, condition: &str) -> Result<Vec<TargetId>> {
    let query = format!("SELECT DISTINCT target FROM {} WHERE {condition}", target.table(MEMBERS.name));
    Ok(session.query::<[u8; 16]>(&query).await?.into_iter().map(TargetId).collect())
}

/// Each target with each feed that has a member in it, for a reader outside the sink. It creates and locks nothing.
pub async fn feeds_of_targets(client: &mut Client, checkpoint_database: &str) -> Result<Vec<(TableName, String)>> {
    let members = sql::table(&TableName::new(checkpoint_database, MEMBERS.name));
    let query = format!("SELECT target_schema, target_table, feed FROM {members}");
    let rows: Vec<(String, String, String)> = match client.try_query(&query).await? {
        Err(refusal) if refusal.is_missing() => Vec::new(),
        answer => client.typed(&query, answer?)?,
    };
    Ok(rows.into_iter().map(|(schema, table, feed)| (TableName::new(schema, table), feed)).collect())
}

/// Removes the entries of members up to that number, none of whom is left.
pub(super) async fn discard_entries(target: &Target, session: &mut Session, id: TargetId, up_to: u32) -> Result<()> {
    let owners = target.table(OWNERS.name);
    let delete = format!("DELETE FROM {owners} WHERE target = {id} AND number <= {up_to} LIMIT {ENTRIES_PER_DELETE}");
    while session.execute(&delete).await?.affected == ENTRIES_PER_DELETE {}
    let unused = format!("target = {id} AND last_member = {up_to} AND changed_by IS NULL");
    session.execute(&format!("DELETE FROM {} WHERE {unused}", target.table(TARGETS.name))).await.map(drop)
}

pub(crate) fn unmark_sql(target: &Target) -> String {
    format!("UPDATE {} SET changed_by = NULL WHERE changed_by = {}", target.table(TARGETS.name), target.slot_literal())
}

/// For a feed that is cleaned up. It stays a member of a table that other feeds write to, since its rows stay there.
pub(crate) async fn forget(target: &Target, session: &mut Session) -> Result<()> {
    if !MEMBERS.exists(target, session).await? {
        return Ok(());
    }
    session.execute(&unmark_sql(target)).await?;
    let (feeds, own) = (target.table(FEEDS), format!("feed = {}", target.feed_literal()));
    for ids in targets_where(target, session, &own).await?.chunks(super::members::TABLES_PER_TRANSACTION) {
        session.execute("BEGIN").await?;
        let read = lock(target, session, ids).await?;
        let living: Vec<String> = session.query(&format!("SELECT feed FROM {feeds}")).await?;
        let mut rolls = read.clone();
        for roll in rolls.values_mut().filter(|roll| roll.members.iter().all(|member| !living.contains(&member.feed))) {
            roll.members.clear();
        }
        store(target, session, &read, &rolls).await?;
        session.execute("COMMIT").await?;
        for roll in rolls.values().filter(|roll| roll.members.is_empty()) {
            discard_entries(target, session, roll.id, roll.last_member).await?;
        }
    }
    Ok(())
}
