//! DDL from a topic on a table whose `CREATE TABLE` the topic lacks. Only its text tells what it does.

use changefeed_model::{DdlKind, Result, TableName};
use changefeed_mysql_ddl::{outline, table_statement};

use super::database::database_statement;
use super::{Attempt, Plan, Planner};

impl Planner<'_> {
    pub(super) async fn by_text(&mut self) -> Result<Plan> {
        let (ddl, steward) = (self.ddl, self.steward);
        let (survey, subject) = (&steward.survey, ddl.renamed_from.as_ref().unwrap_or(&ddl.name));
        let is_ours = steward.books.sources(subject).next().is_some() || survey.source.captures(subject);
        let is_there = self.shape(subject).await?.is_some();
        match (ddl.kind, &ddl.renamed_from) {
            (DdlKind::CreateTable, _) if is_there => return Ok(Plan::default()),
            (DdlKind::CreateTable, _) => {}
            (_, Some(from)) if !is_there || !is_ours => return self.arrival_without_rows(from).await,
            (DdlKind::RenameTable, Some(from)) => return self.rename_undefined(from).await,
            // Its first rows will make it, or find that it is gone.
            _ if !is_there => return Ok(Plan::default()),
            _ => {}
        }
        let reading = survey.reading(Some(ddl));
        // The target may understand what we do not.
        let outline = outline(&ddl.sql, &reading).unwrap_or_default();
        if outline.handles_files {
            return Ok(Plan::default());
        }
        if !outline.trades_between.is_empty() {
            return Err(self.underivable("it moves rows between tables whose definitions are not known"));
        }
        survey.check_cascades(&ddl.name, &ddl.sql, Some(ddl))?;
        let database = &ddl.name.schema;
        let text = survey.dialect.translate(&table_statement(&ddl.sql, &reading, None));
        let renames = outline.column_renames.iter().filter(|(old, new)| old.to_lowercase() != new.to_lowercase());
        Ok(Plan {
            first: Vec::from_iter(database_statement(survey, self.session, database, database, None).await?),
            attempts: vec![Attempt::logged(text)],
            watched: vec![subject.clone()],
            // Columns that trade their names can leave the definition as it was.
            rows_of: (renames.count() > 1 && *subject == ddl.name).then(|| subject.clone()),
            ..Plan::default()
        })
    }

    /// A rename from a table that the target does not have, whose rows no topic will bring.
    async fn arrival_without_rows(&mut self, from: &TableName) -> Result<Plan> {
        let to = &self.ddl.name;
        if self.shape(to).await?.is_some() {
            return Ok(Plan::default());
        }
        if self.was_touched(to) {
            return Err(self.underivable(format_args!("it is swapped for {from}, whose rows the topic does not have")));
        }
        self.steward.warnings.add(format!(
            "The source has renamed {from}, which the target lacks, to {to}. The target gets only its later changes."
        ));
        Ok(Plan::default())
    }
}
