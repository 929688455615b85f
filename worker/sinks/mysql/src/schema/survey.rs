//! The two servers, and the reasons for which a table is refused. It changes nothing.

use std::sync::Arc;

use changefeed_crds::settings::Delivery;
use changefeed_model::{
    CopyState, Coverage, Ddl, Fault, Reason, Result, ShownTable, SourceSchema, SourceServer, TableDef, TableName,
};
use changefeed_mysql_client::shape::{Shape, triggers};
use changefeed_mysql_client::{Flavor, sql};
use changefeed_mysql_ddl::cascades;

use super::books::{Books, INTENTS};
use super::dialect::Dialect;
use crate::session::{Session, Target};

pub(super) struct Survey {
    pub(super) target: Target,
    pub(super) source: Arc<dyn SourceSchema>,
    pub(super) server: SourceServer,
    pub(super) dialect: Dialect,
    /// Otherwise the target may refuse the source's text for any reason.
    pub(super) is_one_release: bool,
    is_one_server: bool,
}

pub(super) fn leaves_out(target: &Target, name: &TableName) -> bool {
    name.schema.eq_ignore_ascii_case(&target.settings.checkpoint_database)
}

impl Survey {
    pub(super) async fn take(target: Target, source: Arc<dyn SourceSchema>, session: &mut Session) -> Result<Self> {
        let server = source.server().await?;
        let variables: Vec<(String, String)> = session
            .query("SHOW GLOBAL VARIABLES WHERE Variable_name IN ('server_uuid', 'server_id', 'hostname', 'port')")
            .await?;
        let variable = |name| variables.iter().find(|(key, _)| key == name).map(|(_, value)| value.clone());
        let identity = variable("server_uuid").or_else(|| Some(format!("mariadb-{}", variable("server_id")?)));
        // A server that was restored from the source's disk has its identity too.
        let is_one_server = [identity, variable("hostname"), variable("port")]
            == [server.identity.clone(), server.host_name.clone(), server.port.to_string()].map(Some);
        let dialect = Dialect::new(&server, &session.facts.version);
        let release = format!("{}.{}.", server.version / 10_000, server.version / 100 % 100);
        let is_one_release = session.facts.version.starts_with(&release) && session.flavor() != Flavor::Tidb;
        Ok(Self { target, source, server, dialect, is_one_release, is_one_server })
    }

    /// Whether the feed delivers that routed table.
    pub(super) fn delivers(&self, table: &TableDef) -> bool {
        self.source.captures(table.source_name()) && !leaves_out(&self.target, &table.name)
    }

    /// Whether the feed would read what it writes to that table or database of the target.
    pub(super) fn reads_back(&self, name: &TableName) -> bool {
        self.is_one_server && self.source.captures(name)
    }

    /// How the source has read the text of `ddl`, or without one, how it prints definitions.
    pub(super) fn reading(&self, ddl: Option<&Ddl>) -> changefeed_mysql_ddl::Session {
        let logged = ddl.and_then(|ddl| ddl.statement.as_ref()?.session.as_ref());
        changefeed_mysql_ddl::Session {
            database: ddl.map(|ddl| ddl.name.schema.clone()).unwrap_or_default(),
            sql_mode: logged.map_or(0, |logged| logged.sql_mode),
            explicit_defaults_for_timestamp: logged.is_none_or(|logged| logged.explicit_defaults_for_timestamp),
            server_version: self.server.version,
            mariadb: self.server.is_mariadb,
            ..Default::default()
        }
    }

    pub(super) fn check_checkpoint_unread(&self) -> Result<()> {
        let database = &self.target.settings.checkpoint_database;
        if !self.reads_back(&TableName::new(database, INTENTS.name)) {
            return Ok(());
        }
        let message =
            format!("the feed would read its own writes: the target is the source, and {database} is captured");
        Err(Fault::new(Reason::ErrTargetTable, message).with_remedy(format!("Add !{database}.* to filter.rules.")))
    }

    /// Fails for a table that no target could be kept equal to.
    pub(super) fn check_source(&self, table: &TableDef, shown: Option<&ShownTable>) -> Result<()> {
        let name = table.source_name();
        if self.reads_back(&table.name) {
            let message = format!(
                "the feed would read its own writes: the target is the source, and {name} goes to {}, which is captured",
                table.name
            );
            return Err(Fault::new(Reason::ErrTargetTable, message).with_remedy(
                "Point sink.uri at another server, or route the table in sink.dispatchers to a name that filter.rules \
                 does not match.",
            ));
        }
        if table.handle_key().is_empty() && self.target.settings.delivery != Delivery::ExactlyOnce {
            let message = format!(
                "{name} has neither a primary key nor a unique one on NOT NULL columns, so a replay would repeat its rows"
            );
            let fault = Fault::new(Reason::ErrKeylessTable, message);
            return Err(match self.source.topic_format() {
                None => fault,
                Some(_) => fault.with_remedy(
                    "If it has a key that the topic's messages do not name, give the target's table that key and set \
                     sink.safe-mode to true. Otherwise set sink.delivery: exactly-once, or exclude it in filter.rules.",
                ),
            });
        }
        shown.map_or(Ok(()), |shown| self.check_cascades(name, &shown.sql, None))
    }

    /// `text` defines or alters the table.
    pub(super) fn check_cascades(&self, name: &TableName, text: &str, of: Option<&Ddl>) -> Result<()> {
        let found = if self.server.logs_cascades { Vec::new() } else { cascades(text, &self.reading(of)) };
        if found.is_empty() {
            return Ok(());
        }
        let verb = if of.is_some() { "gets" } else { "has" };
        let message =
            format!("{name} {verb} the foreign key {}, whose changes the source does not log", found.join(" and "));
        let fault = Fault::new(Reason::ErrForeignKeyCascade, message);
        Err(match of {
            None => fault,
            Some(_) => fault.with_remedy(
                "Exclude the table in filter.rules. Or make the foreign key RESTRICT at the source, skip this \
                 statement, and mend what the key has changed meanwhile with kubectl changefeed diff.",
            ),
        })
    }

    /// Fails unless the target's table stores the rows, and nothing else happens.
    pub(super) async fn check_target(&self, session: &mut Session, table: &TableDef, shape: &Shape) -> Result<()> {
        self.check_kind(session, table, shape).await?;
        let misfits = self.dialect.misfits(table, shape);
        if misfits.is_empty() {
            return Ok(());
        }
        let (name, source) = (&table.name, table.source_name());
        let message = format!("the target's {name} cannot hold the rows of {source}: {}", misfits.join("; "));
        Err(Fault::new(Reason::ErrTargetTable, message))
    }

    /// The part of `check_target` that does not depend on columns.
    pub(super) async fn check_kind(&self, session: &mut Session, table: &TableDef, shape: &Shape) -> Result<()> {
        let (name, quoted) = (&table.name, sql::table(&table.name));
        let refused = |what: String, remedy: String| {
            Err(Fault::new(Reason::ErrTargetTable, format!("the target's {name} {what}")).with_remedy(remedy))
        };
        if shape.is_view {
            return refused(
                "is a view".into(),
                format!("On the target: DROP VIEW {quoted}; or route the table elsewhere."),
            );
        }
        if !shape.is_transactional {
            let engine = shape.engine.as_deref().unwrap_or("an unknown engine");
            let remedy = format!("On the target: ALTER TABLE {quoted} ENGINE = InnoDB;");
            return refused(format!("is in {engine}, which has no transactions"), remedy);
        }
        match &triggers(session, name).await?[..] {
            [] => Ok(()),
            names => refused(
                format!("has the trigger {}, which would fire for rows that the source has finished", names.join(", ")),
                "Drop the trigger on the target, and create it again at the cut-over.".into(),
            ),
        }
    }
}

/// For a table that the target lacks. Fails if the feed has filled one for it, and no copy will fill the new one.
pub(super) fn check_replaceable(table: &TableDef, books: &Books, is_copied_anew: bool) -> Result<()> {
    let source = table.source_name();
    let Some(filled) = books.tables.get(source).filter(|_| !is_copied_anew) else { return Ok(()) };
    let message = match &table.name {
        name if name == filled => format!("the target's {name} is gone, with the rows of {source} that it had"),
        name => format!("the target has no {name}, and the rows of {source} so far have gone to {filled}"),
    };
    Err(Fault::new(Reason::ErrTargetTable, message).with_remedy(format!(
        "Restore the table. Or have it made and copied again: kubectl changefeed resnapshot NAME --table {source}. To go on \
         without the earlier rows, create it empty."
    )))
}

/// Whether the table's copy is yet to begin.
pub(super) fn is_copied_anew(name: &TableName, copy: &CopyState) -> bool {
    match copy.tables.get(name) {
        Some(Coverage::Stale) => true,
        _ if copy.asked.contains(name) => copy.begun.iter().all(|begun| begun.name != *name),
        // In mode `follow`, only what was asked for is left.
        None => copy.asked.is_empty() && copy.tally.tables_left > 0,
        Some(Coverage::Part | Coverage::Whole) => false,
    }
}
