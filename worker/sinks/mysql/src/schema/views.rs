//! Makes the views that the source has at a feed's first start. They hold no rows, so none stops the feed.

use std::sync::Arc;

use changefeed_model::{Result, TableDef};
use changefeed_mysql_client::shape::Shape;
use changefeed_mysql_ddl::view_statement;

use super::Steward;
use super::plan::{Attempt, database_statement};
use super::survey::leaves_out;
use crate::checkpoint::Lane;
use crate::session::Session;

impl Steward {
    pub(super) async fn copy_views(&self, session: &mut Session, tables: &[Arc<TableDef>]) -> Result<()> {
        let survey = &self.survey;
        let is_routed = tables.iter().any(|table| table.name != *table.source_name());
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
