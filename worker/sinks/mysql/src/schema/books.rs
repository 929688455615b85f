//! What the checkpoint's database holds for DDL: the last intent, and the tables that the feed has filled.

use std::collections::{BTreeMap, HashSet};

use changefeed_model::{Boundary, Fault, Reason, Result, TableName};
use changefeed_mysql_client::{FromRow, sql};

use super::intent::Intent;
use crate::checkpoint::tables::Table;
use crate::checkpoint::{Fence, Lane};
use crate::session::{Session, Target};

pub(crate) const INTENTS: Table = Table {
    name: "ddl",
    columns: "feed VARBINARY(320) NOT NULL PRIMARY KEY, intent LONGTEXT NOT NULL",
    is_forgotten: true,
};
pub(crate) const FILLED: Table = Table {
    name: "filled",
    columns: "feed VARBINARY(320) NOT NULL, source_schema VARBINARY(256) NOT NULL, source_table VARBINARY(256) NOT NULL, \
        target_schema VARBINARY(256) NOT NULL, target_table VARBINARY(256) NOT NULL, \
        is_parked TINYINT NOT NULL, PRIMARY KEY (feed, source_schema, source_table)",
    is_forgotten: true,
};
/// Keeps a statement far below any `max_allowed_packet`.
const ROWS_PER_STATEMENT: usize = 200;

#[derive(Default)]
pub(super) struct Books {
    /// `None` once its statement is wholly behind the checkpoint.
    pub(super) intent: Option<Intent>,
    /// Those of earlier workers, which had the tables that this one has now.
    pub(super) inherited: Vec<Intent>,
    /// The target of each, by its name at the source. It stays here when the filter no longer captures it.
    pub(super) tables: BTreeMap<TableName, TableName>,
    /// Those that a rename took out of the filter. One that an edit of the filter took out may have other writers now.
    pub(super) parked: HashSet<TableName>,
}

/// What one transaction changes in them. All keys are the source's names.
#[derive(Default)]
pub(super) struct Entry {
    pub(super) intent: Option<Intent>,
    pub(super) gone: Vec<TableName>,
    pub(super) filled: Vec<(TableName, TableName)>,
    /// Whether those in `filled` are parked.
    pub(super) parks: bool,
}

impl Books {
    /// `at` is the stored checkpoint's. A target that no feed has claimed has empty books.
    pub(super) async fn read(target: &Target, session: &mut Session, at: Option<&Boundary>) -> Result<Self> {
        let mut books = Self { intent: Self::read_intent(target, session, at).await?, ..Self::default() };
        books.read_tables(target, session).await?;
        Ok(books)
    }

    pub(super) async fn read_intent(
        target: &Target,
        session: &mut Session,
        at: Option<&Boundary>,
    ) -> Result<Option<Intent>> {
        let json = rows::<Vec<u8>>(target, session, INTENTS.name, "intent", &target.slot_literal()).await?.pop();
        let Some(json) = json else { return Ok(None) };
        let intent: Intent = serde_json::from_slice(&json).map_err(|why| {
            let message = format!("the feed's row in {} cannot be read: {why}", target.table(INTENTS.name));
            Fault::new(Reason::ErrTargetTable, message).with_remedy(
                "Run the version of the worker that wrote it. Or see to it that the target has the DDL up to the \
                     checkpoint and none after, and delete the row.",
            )
        })?;
        Ok(Some(intent).filter(|intent| at.is_some_and(|at| intent.is_ahead_of(at))))
    }

    /// All of the feed's workers keep these.
    pub(super) async fn read_tables(&mut self, target: &Target, session: &mut Session) -> Result<()> {
        let columns = "source_schema, source_table, target_schema, target_table, is_parked";
        let filled: Vec<(String, String, String, String, bool)> =
            rows(target, session, FILLED.name, columns, &target.feed_literal()).await?;
        (self.tables, self.parked) = Default::default();
        for (a, b, c, d, is_parked) in filled {
            let source = TableName::new(a, b);
            self.parked.extend(is_parked.then(|| source.clone()));
            self.tables.insert(source, TableName::new(c, d));
        }
        Ok(())
    }

    /// Whether the target's table may be ahead of the checkpoint's boundary, so that it cannot be judged by it.
    pub(super) fn is_unsettled(&self, name: &TableName) -> bool {
        self.intent.iter().chain(&self.inherited).any(|intent| intent.touches(name))
    }

    /// The source's names of the tables that have this target.
    pub(super) fn sources<'a>(&'a self, name: &'a TableName) -> impl Iterator<Item = &'a TableName> {
        self.tables.iter().filter(move |(_, target)| *target == name).map(|(source, _)| source)
    }

    /// Stores the entry in one transaction, which proves the epoch.
    pub(super) async fn enter(&mut self, fence: &Fence, session: &mut Session, entry: Entry) -> Result<()> {
        let (target, feed) = (&fence.target, fence.target.feed_literal());
        let pair =
            |name: &TableName| format!("{}, {}", sql::bytes(name.schema.as_bytes()), sql::bytes(name.table.as_bytes()));
        session.execute("BEGIN").await?;
        fence.prove(session, Lane::DDL).await?;
        if let Some(intent) = &entry.intent {
            let json = serde_json::to_string(intent).map_err(|why| Fault::new(Reason::ErrInternal, why.to_string()))?;
            let (table, slot, json) = (target.table(INTENTS.name), target.slot_literal(), sql::text(&json));
            session.execute(&format!("REPLACE INTO {table} (feed, intent) VALUES ({slot}, {json})")).await?;
        }
        let table = target.table(FILLED.name);
        for gone in entry.gone.chunks(ROWS_PER_STATEMENT) {
            let names = Vec::from_iter(gone.iter().map(|name| format!("({})", pair(name)))).join(", ");
            let condition = format!("feed = {feed} AND (source_schema, source_table) IN ({names})");
            session.execute(&format!("DELETE FROM {table} WHERE {condition}")).await?;
        }
        for filled in entry.filled.chunks(ROWS_PER_STATEMENT) {
            let row =
                |(from, to): &(_, _)| format!("({feed}, {}, {}, {})", pair(from), pair(to), u8::from(entry.parks));
            let rows = Vec::from_iter(filled.iter().map(row));
            let columns = "feed, source_schema, source_table, target_schema, target_table, is_parked";
            session.execute(&format!("REPLACE INTO {table} ({columns}) VALUES {}", rows.join(", "))).await?;
        }
        session.execute("COMMIT").await?;

        self.intent = entry.intent.or(self.intent.take());
        for name in entry.gone.iter().chain(entry.filled.iter().map(|(name, _)| name)) {
            self.tables.remove(name);
            self.parked.remove(name);
        }
        self.parked.extend(entry.filled.iter().filter(|_| entry.parks).map(|(name, _)| name.clone()));
        self.tables.extend(entry.filled);
        Ok(())
    }
}

async fn rows<T: FromRow>(
    target: &Target,
    session: &mut Session,
    table: &str,
    columns: &str,
    key: &str,
) -> Result<Vec<T>> {
    let query = format!("SELECT {columns} FROM {} WHERE feed = {key}", target.table(table));
    match session.try_query(&query).await? {
        Ok(rows) => session.typed(&query, rows),
        Err(refusal) if refusal.is_missing() => Ok(Vec::new()),
        Err(refusal) => Err(refusal.into()),
    }
}
