//! What the two ways of copying share, and how they speak between two transactions of the stream.

use std::sync::Arc;

use changefeed_model::{Boundary, Ddl, DdlKind, DdlStatement, Event, Events, Origin, Result, TableDef, TableName};

use super::agenda::Agenda;
use super::delivered::Delivered;
use super::pace::Pace;
use super::visibility::Fence;
use crate::control::quoted_table;
use crate::follower::Follower;
use crate::place::Place;

pub(super) struct Books {
    pub(super) agenda: Agenda,
    pub(super) delivered: Delivered,
    pub(super) pace: Pace,
    /// The stream's last one. Its `copy` is out of date.
    pub(super) of_stream: Boundary,
}

impl Books {
    pub(super) fn boundary(&self) -> Boundary {
        Boundary { copy: self.agenda.state().clone(), ..self.of_stream.clone() }
    }
}

pub(super) struct Turn<'a> {
    pub(super) books: &'a mut Books,
    pub(super) follower: &'a mut Follower,
    /// Where the stream stands.
    pub(super) place: Place,
    pub(super) out: &'a mut Events,
}

impl Turn<'_> {
    pub(super) fn fence(&self) -> Fence {
        Fence { place: self.place, gtids: self.follower.cursor().gtids.as_ref().map(|gtids| gtids.to_set()) }
    }

    pub(super) async fn log_end(&mut self) -> Result<Place> {
        Ok(self.follower.control().log_end().await?.place())
    }

    /// Lets the checkpoint follow the agenda.
    pub(super) fn publish(&mut self) {
        if self.books.agenda.is_done() {
            return self.milestone();
        }
        self.out.events.push(Event::Progress(self.books.boundary()));
    }

    /// Has the checkpoint follow it before anything more is sent. The clock moves past the rows copied so
    /// far, so that a watermark covers them even if the server is idle.
    pub(super) fn milestone(&mut self) {
        self.books.of_stream = self.follower.tick().1;
        self.out.events.push(Event::Milestone(self.books.boundary()));
    }

    /// It has a `commit_ts` of its own, between the table's old rows and its new ones. A milestone must follow.
    pub(super) fn truncate(&mut self, name: &TableName) {
        self.follower.tick();
        let (stamp, boundary) = self.follower.tick();
        let table = boundary.catalog.known(name).cloned();
        let ddl = self.made_up(DdlKind::TruncateTable, name, table, format!("TRUNCATE TABLE {}", quoted_table(name)));
        tracing::info!(table = %name, "the copy starts over with a truncate");
        self.out.events.push(Event::CopyDdl { stamp, ddl });
    }

    /// `sql` is the table's `SHOW CREATE TABLE`.
    pub(super) fn announce(&mut self, table: &Arc<TableDef>, sql: String) {
        self.out.weight += 2 * sql.len();
        let mut ddl = self.made_up(DdlKind::CreateTable, &table.name, Some(table.clone()), sql);
        ddl.defined_columns = (0..table.columns.len()).collect();
        self.out.events.push(Event::CopyDdl { stamp: self.books.of_stream.clock.between_transactions(), ddl });
    }

    fn made_up(&self, kind: DdlKind, name: &TableName, table: Option<Arc<TableDef>>, sql: String) -> Box<Ddl> {
        let origin = Origin::Copy(self.follower.copy_origin());
        let statement =
            Some(Arc::new(DdlStatement { origin, database: name.schema.clone(), sql: sql.clone(), session: None }));
        let previous = table.clone().filter(|_| kind == DdlKind::TruncateTable);
        Box::new(Ddl { table, previous, statement, ..Ddl::new(kind, name.clone(), sql) })
    }
}
