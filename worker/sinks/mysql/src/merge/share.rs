//! One member's rows of a merged table. All of this runs in its caller's transaction.

use std::collections::HashMap;

use changefeed_model::{Fault, Reason, Result, TableDef, TableName};
use changefeed_mysql_client::{Refusal, Row, Side, sql};

use super::key::{Found, Key, in_parts};
use super::registry::{MEMBERS, Member, OWNERS, Roll, TargetId};
use crate::session::{Session, Target};

pub(crate) struct Share {
    target: Target,
    id: TargetId,
    name: TableName,
    /// The same, quoted.
    pub(super) table: String,
    pub(super) key: Key,
    number: u32,
    /// The members' numbers as they were read, from the lowest. Any higher one has joined since.
    numbers: Vec<u32>,
    /// This member, for errors.
    pub(super) description: String,
}

pub(super) enum Failure {
    Lost(Fault),
    Refused(Refusal),
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::Lost(fault)
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Lost(fault) => fault,
            Failure::Refused(refusal) => refusal.into(),
        }
    }
}

/// The outer error is the connection's, and the inner one the server's answer.
fn nested<T>(outcome: Result<T, Failure>) -> Result<Result<T, Refusal>> {
    match outcome {
        Ok(value) => Ok(Ok(value)),
        Err(Failure::Refused(refusal)) => Ok(Err(refusal)),
        Err(Failure::Lost(fault)) => Err(fault),
    }
}

impl Share {
    pub(super) fn new(target: &Target, roll: &Roll, member: &Member, table: &TableDef) -> Self {
        Self {
            target: target.clone(),
            id: roll.id,
            name: table.name.clone(),
            table: sql::table(&table.name),
            key: Key::of(table),
            number: member.number,
            numbers: roll.members.iter().map(|member| member.number).collect(),
            description: member.to_string(),
        }
    }

    /// Removes this member's rows with exactly those keys, and leaves any other's. A key is the literals of the
    /// table's handle key.
    pub(crate) async fn clear(&self, session: &mut Session, keys: &[&[String]]) -> Result<Result<(), Refusal>> {
        nested(self.remove(session, keys).await)
    }

    /// The same for the few rows that `condition` finds.
    pub(crate) async fn clear_where(&self, session: &mut Session, condition: &str) -> Result<Result<(), Refusal>> {
        match nested(self.select(session, &format!("{condition} FOR UPDATE")).await)? {
            Ok(rows) => self.clear(session, &Vec::from_iter(rows.iter().map(|row| &row.literals[..]))).await,
            Err(refusal) => Ok(Err(refusal)),
        }
    }

    /// Makes the rows that it has just inserted this member's.
    pub(crate) async fn own(&self, session: &mut Session, keys: &[&[String]]) -> Result<Result<(), Refusal>> {
        nested(self.enter(session, keys).await)
    }

    /// Names another member whose row `condition` finds, if there is one. `row` describes the change that it keeps out.
    pub(crate) async fn collision(
        &self,
        session: &mut Session,
        condition: &str,
        row: &str,
    ) -> Result<Result<Option<Fault>, Refusal>> {
        nested(self.other_holder(session, condition).await.map(|holder| {
            let Self { name, description, .. } = self;
            let message = format!("{row} cannot go into {name}: {description} collides with a row of {}", holder?);
            Some(Fault::new(Reason::ErrKeyCollision, message).with_remedy(
                "Delete the row that is in the way from the target, or leave this one out: kubectl changefeed skip NAME. \
                 If the tables' keys overlap, give each a target of its own in sink.dispatchers.",
            ))
        }))
    }

    pub(super) async fn remove(&self, session: &mut Session, keys: &[&[String]]) -> Result<(), Failure> {
        let own = self.lock_own(session, keys).await?;
        for condition in self.key.any_of(own.iter().map(|row| &row.literals[..]), session) {
            session.try_execute(&format!("DELETE FROM {} WHERE {condition}", self.table)).await??;
        }
        for entries in self.entries_of(&own, session) {
            session.try_execute(&format!("DELETE FROM {entries}")).await??;
        }
        Ok(())
    }

    /// Those of the rows that are this member's, which they stay until the transaction ends.
    pub(super) async fn lock_own(&self, session: &mut Session, keys: &[&[String]]) -> Result<Vec<Found>, Failure> {
        let rows = self.with_keys(session, keys).await?;
        self.own_among(session, rows, " FOR UPDATE").await
    }

    pub(super) async fn own_among(
        &self,
        session: &mut Session,
        rows: Vec<Found>,
        lock: &str,
    ) -> Result<Vec<Found>, Failure> {
        let owners = self.owners(session, &rows, lock).await?;
        Ok(rows.into_iter().zip(owners).filter(|(_, owner)| *owner == self.number).map(|(row, _)| row).collect())
    }

    /// `rest` follows `WHERE`.
    pub(super) async fn select(&self, session: &mut Session, rest: &str) -> Result<Vec<Found>, Failure> {
        let rows =
            session.try_query(&format!("SELECT {} FROM {} WHERE {rest}", self.key.cells(), self.table)).await??;
        let cells = |row: &Row| {
            Vec::from_iter((0..row.len()).map(|at| row.get_opt(at).and_then(Result::ok).unwrap_or_default()))
        };
        Ok(rows.iter().map(|row| self.key.found(&cells(row))).collect())
    }

    async fn with_keys(&self, session: &mut Session, keys: &[&[String]]) -> Result<Vec<Found>, Failure> {
        let mut rows = Vec::new();
        for condition in self.key.any_of(keys.iter().copied(), session) {
            rows.extend(self.select(session, &format!("{condition} FOR UPDATE")).await?);
        }
        Ok(rows)
    }

    async fn enter(&self, session: &mut Session, keys: &[&[String]]) -> Result<(), Failure> {
        let Self { id, number, name, .. } = self;
        let rows = self.with_keys(session, keys).await?;
        if rows.len() < keys.len() {
            let message =
                format!("{name} does not find rows of {} by the keys they were written with", self.description);
            return Err(Fault::new(Reason::ErrTargetTable, message).into());
        }
        let entries: Vec<_> = rows.iter().map(|row| format!("({id}, {}, {number})", sql::bytes(&row.digest))).collect();
        for entries in in_parts(&entries, session) {
            // An entry may have outlived a row that was deleted by hand.
            let (owners, entries) = (self.target.table(OWNERS.name), entries.join(", "));
            session
                .try_execute(&format!(
                    "INSERT INTO {owners} VALUES {entries} ON DUPLICATE KEY UPDATE number = {number}"
                ))
                .await??;
        }
        Ok(())
    }

    /// The number of each row's member.
    async fn owners(&self, session: &mut Session, rows: &[Found], lock: &str) -> Result<Vec<u32>, Failure> {
        let mut entries = HashMap::<[u8; 20], u32>::new();
        for wanted in self.entries_of(rows, session) {
            let query = format!("SELECT row_key, number FROM {wanted}{lock}");
            let found = session.try_query(&query).await??;
            entries.extend(session.typed::<([u8; 20], u32)>(&query, found)?);
        }
        let (Some(&first), Some(last)) = (self.numbers.first(), self.numbers.last()) else {
            return Err(Side::Sink.broken("a merged table has no members").into());
        };
        let is_member = |number: &&u32| *number > last || self.numbers.contains(number);
        Ok(rows.iter().map(|row| entries.get(&row.digest).filter(is_member).copied().unwrap_or(first)).collect())
    }

    /// Each is the table of entries and a `WHERE`.
    fn entries_of(&self, rows: &[Found], session: &Session) -> Vec<String> {
        let (owners, id) = (self.target.table(OWNERS.name), self.id);
        let digests: Vec<_> = rows.iter().map(|row| sql::bytes(&row.digest)).collect();
        let parts = in_parts(&digests, session).into_iter();
        parts.map(|part| format!("{owners} WHERE target = {id} AND row_key IN ({})", part.join(", "))).collect()
    }

    async fn other_holder(&self, session: &mut Session, condition: &str) -> Result<Option<String>, Failure> {
        let rows = self.select(session, &format!("{condition} LIMIT 100")).await?;
        let owners = self.owners(session, &rows, "").await?;
        let Some(number) = owners.into_iter().find(|owner| *owner != self.number) else { return Ok(None) };
        let query = format!(
            "SELECT source_schema, source_table, feed FROM {} WHERE target = {} AND number = {number}",
            self.target.table(MEMBERS.name),
            self.id
        );
        let found = session.try_query(&query).await??;
        Ok(Some(match session.typed::<(String, String, String)>(&query, found)?.pop() {
            Some((schema, table, feed)) => format!("{schema}.{table} (feed {feed})"),
            None => "a table that is no longer merged into it".to_owned(),
        }))
    }
}
