//! Answers a sink's questions about today's tables, databases and views.

use std::sync::Arc;

use async_trait::async_trait;
use changefeed_crds::filter::TableFilter;
use changefeed_model::{Result, ShownDatabase, ShownTable, ShownView, SourceSchema, SourceServer, TableName};
use changefeed_mysql_ddl::parse_create_table;
use mysql_common::Row;
use tokio::sync::Mutex;

use crate::control::{Control, literal, quoted_table};
use crate::errors::code;
use crate::server::Server;

pub fn source_schema(server: Server, filter: TableFilter) -> Arc<dyn SourceSchema> {
    Arc::new(Shown { server, filter, idle: Mutex::default() })
}

struct Shown {
    server: Server,
    filter: TableFilter,
    /// Kept for the next question, unless the last one failed.
    idle: Mutex<Option<Control>>,
}

impl Shown {
    async fn connect(&self) -> Result<Control> {
        let idle = self.idle.lock().await.take();
        match idle {
            Some(control) => Ok(control),
            None => Control::open(self.server.clone()).await,
        }
    }

    async fn answer<T>(&self, control: Control, answer: T) -> Result<T> {
        *self.idle.lock().await = Some(control);
        Ok(answer)
    }
}

#[async_trait]
impl SourceSchema for Shown {
    async fn server(&self) -> Result<SourceServer> {
        // The address may lead to another server by now.
        self.idle.lock().await.take();
        let mut control = self.connect().await?;
        let variables: Vec<(String, String)> = control
            .query("SHOW GLOBAL VARIABLES WHERE Variable_name IN ('hostname', 'port', 'innodb_native_foreign_keys')")
            .await?;
        let variable = |name| variables.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value.as_str());
        let (is_mariadb, version) = (control.facts.session.mariadb, control.facts.session.server_version);
        let server = SourceServer {
            identity: control.facts.server_uuid.to_string(),
            host_name: variable("hostname").to_owned(),
            port: variable("port").parse().unwrap_or_default(),
            is_mariadb,
            version,
            folds_names: control.facts.session.lower_case_names,
            logs_cascades: !is_mariadb && version >= 90_600 && variable("innodb_native_foreign_keys") != "ON",
        };
        self.answer(control, server).await
    }

    async fn table(&self, name: &TableName) -> Result<Option<ShownTable>> {
        let mut control = self.connect().await?;
        let shown = show_create(&mut control, "TABLE", name).await?.filter(|sql| sql.starts_with("CREATE TABLE"));
        let shown = shown.map(|sql| {
            let definition = parse_create_table(&sql, name, &control.facts.session).ok();
            ShownTable { sql, definition }
        });
        self.answer(control, shown).await
    }

    async fn database(&self, name: &str) -> Result<Option<ShownDatabase>> {
        let mut control = self.connect().await?;
        let sql = format!(
            "SELECT default_character_set_name, default_collation_name FROM information_schema.schemata \
             WHERE schema_name = {}",
            literal(name)
        );
        let found = control.query::<(String, String)>(&sql).await?.pop();
        self.answer(control, found.map(|(charset, collation)| ShownDatabase { charset, collation })).await
    }

    async fn collations(&self, name: &TableName) -> Result<Vec<(String, String)>> {
        let mut control = self.connect().await?;
        let sql = format!(
            "SELECT column_name, collation_name FROM information_schema.columns \
             WHERE table_schema = {} AND table_name = {} AND collation_name IS NOT NULL",
            literal(&name.schema),
            literal(&name.table)
        );
        let collations = control.query(&sql).await?;
        self.answer(control, collations).await
    }

    async fn zone_offset(&self, zone: &str, second: u64) -> Result<Option<i64>> {
        let mut control = self.connect().await?;
        let utc = format!("FROM_UNIXTIME({second})");
        let sql = format!("SELECT TIMESTAMPDIFF(SECOND, {utc}, CONVERT_TZ({utc}, '+00:00', {}))", literal(zone));
        let offset = control.query::<Option<i64>>(&sql).await?.pop().flatten();
        self.answer(control, offset).await
    }

    async fn views(&self) -> Result<Vec<ShownView>> {
        let mut control = self.connect().await?;
        let sql = "SELECT table_schema, table_name FROM information_schema.tables WHERE table_type = 'VIEW'";
        let mut views = Vec::new();
        for (schema, table) in control.query::<(String, String)>(sql).await? {
            let name = TableName::new(schema, table);
            if self.captures(&name) {
                views.push(ShownView { sql: show_create(&mut control, "VIEW", &name).await?, name });
            }
        }
        self.answer(control, views).await
    }

    fn captures(&self, name: &TableName) -> bool {
        match name.table.as_str() {
            "" => self.filter.matches_schema(&name.schema),
            table => self.filter.matches(&name.schema, table),
        }
    }
}

/// `None` for an object that is gone, or that the user may not see.
async fn show_create(control: &mut Control, object: &str, name: &TableName) -> Result<Option<String>> {
    const NOT_A_VIEW: u16 = 1347;
    const BROKEN_VIEW: u16 = 1356;

    match control.try_query::<Row>(&format!("SHOW CREATE {object} {}", quoted_table(name))).await? {
        Ok(mut rows) => {
            let bytes = rows.pop().and_then(|mut row| row.take_opt::<Vec<u8>, _>(1)?.ok());
            Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
        }
        Err(refusal) => match refusal.code {
            code::NO_SUCH_TABLE
            | code::UNKNOWN_DATABASE
            | code::TABLE_ACCESS_DENIED
            | code::DATABASE_ACCESS_DENIED
            | NOT_A_VIEW
            | BROKEN_VIEW => Ok(None),
            _ => Err(refusal.into()),
        },
    }
}
