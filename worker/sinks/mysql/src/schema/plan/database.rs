//! Databases.

use changefeed_model::{Catalog, DdlKind, Result, ShownDatabase, TableDef, TableName};
use changefeed_mysql_client::sql;

use super::{Attempt, Plan, Planner};
use crate::schema::survey::Survey;
use crate::session::Session;

/// Creates the table's database as the source has its own, unless the target has it.
pub(in crate::schema) async fn missing_database(
    survey: &Survey,
    session: &mut Session,
    table: &TableDef,
) -> Result<Option<Attempt>> {
    database_statement(survey, session, &table.source_name().schema, &table.name.schema, None).await
}

/// `None` if the target has the database `name`. See [`defaults`].
pub(in crate::schema) async fn database_statement(
    survey: &Survey,
    session: &mut Session,
    source: &str,
    name: &str,
    charset: Option<&str>,
) -> Result<Option<Attempt>> {
    if defaults_of(session, name).await?.is_some() {
        return Ok(None);
    }
    let defaults = defaults(survey, session, source, charset).await?.unwrap_or_default();
    Ok(Some(Attempt::derived(format!("CREATE DATABASE IF NOT EXISTS {} {defaults}", sql::name(name)))))
}

/// `None` if the target has no such database.
async fn defaults_of(session: &mut Session, name: &str) -> Result<Option<ShownDatabase>> {
    let query = format!(
        "SELECT SCHEMA_NAME, DEFAULT_CHARACTER_SET_NAME, DEFAULT_COLLATION_NAME FROM information_schema.SCHEMATA \
         WHERE SCHEMA_NAME = {}",
        sql::text(name)
    );
    let folds = session.facts.lower_case_table_names != 0;
    let found =
        session.query::<(String, String, String)>(&query).await?.into_iter().find(|(found, ..)| folds || found == name);
    Ok(found.map(|(_, charset, collation)| ShownDatabase { charset: spelled(charset), collation }))
}

/// The options that give the defaults of the source's database today, as far as the target has them. `charset` is that
/// at the feed's position, if it is known.
async fn defaults(
    survey: &Survey,
    session: &mut Session,
    source: &str,
    charset: Option<&str>,
) -> Result<Option<String>> {
    let today = survey.source.database(source).await?;
    let today = today.filter(|today| charset.is_none_or(|charset| spelled(today.charset.clone()) == charset));
    if let Some(today) = &today {
        let collation = sql::text(&survey.dialect.collation(&today.collation));
        let query =
            format!("SELECT CHARACTER_SET_NAME FROM information_schema.COLLATIONS WHERE COLLATION_NAME = {collation}");
        if let Some(charset) = session.query::<Option<String>>(&query).await?.pop().flatten() {
            return Ok(Some(format!("CHARACTER SET {} COLLATE {collation}", sql::text(&charset))));
        }
    }
    let charset = charset.map(str::to_owned).or(today.map(|today| today.charset));
    Ok(charset.filter(|name| !name.is_empty()).map(|name| format!("CHARACTER SET {}", sql::text(&name))))
}

/// As definitions have it.
fn spelled(charset: String) -> String {
    if charset == "utf8" { "utf8mb3".to_owned() } else { charset }
}

impl Planner<'_> {
    /// The options that a new table needs where the target's database has other defaults than the source's had.
    pub(super) async fn table_defaults(&mut self, table: &TableDef) -> Result<Option<String>> {
        let (survey, source) = (&self.steward.survey, &table.source_name().schema);
        if let Some(held) =
            defaults_of(self.session, &table.name.schema).await?.filter(|it| it.charset == table.charset)
        {
            // Today's collation may be newer than the statement, unless the table has it too.
            let has = |collation: &str| {
                let option = format!("COLLATE={collation}");
                self.shown.is_some_and(|shown| shown.sql.split_whitespace().any(|word| word == option))
            };
            let today = survey.source.database(source).await?;
            if today.is_none_or(|today| today.collation == held.collation || !has(&today.collation)) {
                return Ok(None);
            }
        }
        defaults(survey, self.session, source, Some(&table.charset)).await
    }

    pub(super) async fn define_database(&mut self) -> Result<Plan> {
        let (ddl, survey) = (self.ddl, &self.steward.survey);
        let (name, source) = (&ddl.name.schema, &ddl.renamed_from.as_ref().unwrap_or(&ddl.name).schema);
        // An empty character set stands for the default of the source's server.
        let reading = changefeed_mysql_ddl::Session { server_charset: String::new(), ..survey.reading(Some(ddl)) };
        let mut catalog = Catalog::default();
        changefeed_mysql_ddl::apply(&mut catalog, &ddl.sql, &reading);
        let charset = catalog.databases.values().next().map(|it| it.charset.as_str()).filter(|it| !it.is_empty());

        let creation = database_statement(survey, self.session, source, name, charset).await?;
        let derived = match (creation, charset) {
            (Some(creation), _) if ddl.kind == DdlKind::AlterDatabase => {
                return Ok(Plan { first: vec![creation], ..Plan::default() });
            }
            (Some(creation), _) => creation,
            // Other options, such as READ ONLY, are for the source alone.
            (None, Some(_)) if ddl.kind == DdlKind::AlterDatabase => {
                let defaults = defaults(survey, self.session, source, charset).await?.unwrap_or_default();
                Attempt::derived(format!("ALTER DATABASE {} {defaults}", sql::name(name)))
            }
            (None, _) => return Ok(Plan::default()),
        };
        let is_portable = !survey.dialect.is_foreign() && !ddl.sql.to_ascii_uppercase().contains("ONLY");
        let text = is_portable.then(|| Attempt::logged(ddl.sql.clone()));
        Ok(Plan { attempts: text.into_iter().chain([derived]).collect(), ..Plan::default() })
    }

    /// The database stays if it has tables or routines that are not the feed's.
    pub(super) async fn drop_database(&mut self) -> Result<Plan> {
        let (ddl, steward) = (self.ddl, self.steward);
        let (name, source) = (&ddl.name.schema, &ddl.renamed_from.as_ref().unwrap_or(&ddl.name).schema);
        let is_kept = |table: &TableName| steward.survey.source.captures(table) || steward.books.parked.contains(table);
        let ours = steward.books.tables.iter().filter(|(table, _)| table.schema == *source && is_kept(table));
        let ours: Vec<_> = ours.map(|(_, target)| target).collect();
        let mut statements: Vec<_> =
            ours.iter().map(|table| format!("DROP TABLE IF EXISTS {}", sql::table(table))).collect();

        let query = format!(
            "SELECT TABLE_NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA = {} AND TABLE_TYPE <> 'VIEW'",
            sql::text(name)
        );
        let folds = self.session.facts.lower_case_table_names != 0;
        let is_ours = |found: &String| {
            let is_same = |table: &str| table == found || (folds && table.to_lowercase() == found.to_lowercase());
            ours.iter().any(|table| table.schema == *name && is_same(&table.table))
        };
        let table = self.session.query::<String>(&query).await?.into_iter().find(|found| !is_ours(found));
        let query =
            format!("SELECT ROUTINE_NAME FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA = {}", sql::text(name));
        match table.or(self.session.query::<String>(&query).await?.pop()) {
            None => statements.push(format!("DROP DATABASE IF EXISTS {}", sql::name(name))),
            Some(other) => steward.warnings.add(format!(
                "The source has dropped {source}. The target keeps {name}, since {other} is not this feed's."
            )),
        }
        Ok(Plan::repeatable(statements))
    }
}
