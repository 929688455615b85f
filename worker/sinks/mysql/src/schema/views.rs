//! Makes the views that the source has at a feed's first start. They hold no rows, so none stops the feed.

use changefeed_model::{Boundary, Result, TableName};
use changefeed_mysql_client::shape::Shape;
use changefeed_mysql_ddl::view_statement;

use super::Steward;
use super::plan::{Attempt, database_statement};
use super::survey::leaves_out;
use crate::checkpoint::Lane;
use crate::session::Session;

impl Steward {
    /// A view may read the tables of any worker, so the one that finds all of them made goes on to the views.
    pub(super) async fn copy_views_if_last(&mut self, session: &mut Session, at: &Boundary) -> Result<()> {
        self.books.read_tables(&self.fence.target, session).await?;
        let (survey, filled) = (&self.survey, &self.books.tables);
        let is_due = |name: &&TableName| survey.source.captures(name) && !leaves_out(&survey.target, name);
        let mut due = at.catalog.tables.keys().filter(is_due).filter(|name| at.catalog.known(name).is_some());
        if !due.all(|name| filled.contains_key(name)) {
            return Ok(());
        }
        self.copy_views(session, filled.iter().any(|(source, name)| source != name)).await
    }

    pub(super) async fn copy_views(&self, session: &mut Session, is_routed: bool) -> Result<()> {
        let survey = &self.survey;
        let mut due = Vec::new();
        for view in survey.source.views().await? {
            if leaves_out(&survey.target, &view.name) || Shape::read(session, &view.name).await?.is_some() {
                continue;
            }
            match view.sql.and_then(|sql| view_statement(&sql, &survey.reading(None))) {
                _ if is_routed => self.lacks_view(&view.name, "the feed renames tables"),
                None => self.lacks_view(&view.name, "the source's user lacks SHOW VIEW"),
                Some(sql) => due.push((view.name, survey.dialect.translate(&sql))),
            }
        }
        // A view may read another, so those that fail are tried again for as long as any succeeds.
        while !due.is_empty() {
            let (tried, mut refused) = (due.len(), Vec::new());
            self.fence.prove(session, Lane::DDL).await?;
            for (name, sql) in due {
                let database = database_statement(survey, session, &name.schema, &name.schema, None).await?;
                let steps: Vec<_> = database.into_iter().chain([Attempt::derived(sql.clone())]).collect();
                if let Err(refusal) = self.run_each(session, &name.to_string(), None, &steps).await? {
                    refused.push((name, sql, refusal));
                }
            }
            if refused.len() == tried {
                refused.iter().for_each(|(name, _, refusal)| self.lacks_view(name, refusal));
                break;
            }
            due = refused.into_iter().map(|(name, sql, _)| (name, sql)).collect();
        }
        Ok(())
    }

    pub(super) fn lacks_view(&self, name: impl std::fmt::Display, why: impl std::fmt::Display) {
        self.warnings.add(format!("The target does not have the view {name} as the source does: {why}."));
    }
}
