//! What a comparison needs of a feed: its tables as it routes them, its checkpoint, and its source's log.

use std::sync::Arc;

use changefeed_crds::settings::{Matcher, MysqlSettings, Settings, SourceMode, StartFrom};
use changefeed_model::{
    Boundary, Checkpoint, Concealment, Destination, Fault, Findings, Reason, Result, Secrets, TableDef, TableEntry,
    TableName,
};
use changefeed_source_mysql::{Server, Trail, locate};

use crate::plan::condition;

pub struct Feed {
    pub(crate) settings: Settings,
    pub(crate) source: MysqlSettings,
    pub(crate) secrets: Arc<dyn Secrets>,
    destination: Box<dyn Destination>,
    server: Server,
}

/// One source table of a target.
pub(crate) struct Member {
    pub feed: usize,
    pub source: TableName,
    /// Its name for people.
    pub label: String,
    /// As the sink gets it.
    pub routed: Arc<TableDef>,
    masked: Vec<String>,
    pub condition: Option<String>,
    pub notes: Vec<String>,
}

impl Member {
    pub fn delivers(&self, column: &str) -> bool {
        self.routed.columns.iter().any(|own| own.name.to_lowercase() == column.to_lowercase())
    }

    pub fn masks(&self, column: &str) -> bool {
        self.masked.contains(&column.to_lowercase())
    }
}

/// The captured tables as they are now.
#[derive(Default)]
pub(crate) struct Captured {
    pub members: Vec<Member>,
    /// Those whose definition cannot be read, and why.
    pub unknown: Vec<(TableName, String)>,
}

impl Feed {
    /// Of `destination` only the checkpoint is read.
    pub fn new(settings: Settings, secrets: Arc<dyn Secrets>, destination: Box<dyn Destination>) -> Result<Self> {
        let Some(source) = settings.source.mysql().cloned() else {
            let message =
                format!("the feed {}/{} reads a topic, which has no tables", settings.namespace, settings.name);
            return Err(Fault::new(Reason::ErrInvalidSpec, message).with_remedy(
                "Give a copy of its file with another name, whose source is the database that the topic comes from. \
                 Compare with --wait 0, once the changes have stopped and the feed has caught up.",
            ));
        };
        Ok(Self { server: Server::new(source.clone(), secrets.clone()), source, settings, secrets, destination })
    }

    pub(crate) fn name(&self) -> String {
        format!("{}/{}", self.settings.namespace, self.settings.name)
    }

    pub(crate) async fn checkpoint(&self) -> Result<Option<Checkpoint>> {
        crate::slots::lowest_checkpoint(&*self.destination).await
    }

    /// The log from the checkpoint on; or without one, from now on.
    pub(crate) async fn trail(&self, checkpoint: Option<&Checkpoint>) -> Result<Trail> {
        let from = match checkpoint {
            Some(checkpoint) => checkpoint.position.boundary.clone(),
            None => self.log_end().await?,
        };
        Trail::open(self.server.clone(), self.settings.filter.clone(), from).await
    }

    pub(crate) fn is_copying(&self, checkpoint: &Checkpoint, table: &TableName) -> bool {
        let copy = &checkpoint.position.boundary.copy;
        copy.tally.tables_left > 0 && copy.awaits(table, self.settings.source.mode() != SourceMode::Follow)
    }

    /// `number` is this feed's place among `count`.
    pub(crate) async fn captured(&self, number: usize, count: usize) -> Result<Captured> {
        let (at, mut captured, mut tables) = (self.log_end().await?, Captured::default(), Vec::new());
        for (name, entry) in &at.catalog.tables {
            match entry {
                _ if !self.settings.filter.matches(&name.schema, &name.table) => {}
                TableEntry::Known(table) => tables.push(table.clone()),
                TableEntry::Unknown { why } => captured.unknown.push((name.clone(), why.clone())),
            }
        }
        // While it lives, `Concealment` knows its masks.
        let mut router = changefeed_route::transform(&self.settings, &*self.secrets)?;
        let mut findings = Findings::default();
        if let Some(router) = &mut router {
            tables = router.start(&at, tables, &mut findings);
        }
        if let Some(problem) = findings.problems.into_iter().next() {
            return Err(problem);
        }
        for routed in tables {
            let Some(table) = at.catalog.known(routed.source_name()) else { continue };
            let label = if count > 1 { format!("{} of {}", table.name, self.name()) } else { table.name.to_string() };
            captured.members.push(self.member(number, label, table, routed.clone())?);
        }
        Ok(captured)
    }

    fn member(&self, feed: usize, label: String, table: &TableDef, routed: Arc<TableDef>) -> Result<Member> {
        let (name, Settings { changes, source, .. }) = (&table.name, &self.settings);
        let applies = |matcher: &Matcher| matcher.tables.matches(&name.schema, &name.table);
        let masked = (0..table.columns.len()).filter(|&at| Concealment::hides(table, at));
        let masked = masked.map(|at| table.columns[at].name.to_lowercase()).collect();
        let mut member = Member { feed, source: name.clone(), label, routed, masked, condition: None, notes: vec![] };

        let mut notes = Vec::new();
        for column in table.columns.iter().filter(|column| !member.delivers(&column.name)) {
            notes.push(format!("the column {} is not compared, since a selector drops it", column.name));
        }
        if let Some(entry) = changes.row_conditions.iter().find(|entry| applies(&entry.matcher)) {
            member.condition = Some(condition::for_server(&entry.condition, &table.columns)?);
            notes.push(format!("only the source's rows that meet {} are compared", entry.condition.field));
        }
        let filters = changes.event_filters.iter().filter(|entry| applies(&entry.matcher));
        let mut gaps: Vec<_> = filters.map(|entry| entry.field.as_str()).collect();
        if !changes.ignored_start_ts.is_empty() {
            gaps.push("spec.filter.ignore-txn-start-ts");
        }
        if source.snapshot_conditions().iter().any(|entry| entry.matcher.matches(&name.schema, &name.table)) {
            gaps.push("spec.source.snapshot-filter");
        }
        notes.extend(gaps.iter().map(|field| format!("what {field} has left out shows as a difference")));
        Ok(Member { notes, ..member })
    }

    async fn log_end(&self) -> Result<Boundary> {
        Ok(locate(self.server.clone(), &self.settings.filter, &StartFrom::Latest, None).await?.position.boundary)
    }
}
