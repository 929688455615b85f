//! What a database sink can learn about a source that is a topic: nothing but what its changes carry.

use std::sync::Arc;

use async_trait::async_trait;
use changefeed_crds::filter::TableFilter;
use changefeed_model::{
    MessageFormat, Result, ShownDatabase, ShownTable, ShownView, SourceSchema, SourceServer, TableName,
};
use changefeed_mysql_ddl::Session;

pub fn source_schema(
    filter: TableFilter,
    format: Arc<dyn MessageFormat>,
    has_watermarks: bool,
) -> Arc<dyn SourceSchema> {
    Arc::new(Topic { filter, format, has_watermarks })
}

struct Topic {
    filter: TableFilter,
    format: Arc<dyn MessageFormat>,
    has_watermarks: bool,
}

#[async_trait]
impl SourceSchema for Topic {
    /// Its DDL is read as that of a recent MySQL.
    async fn server(&self) -> Result<SourceServer> {
        Ok(SourceServer { version: Session::default().server_version, ..SourceServer::default() })
    }

    async fn table(&self, _: &TableName) -> Result<Option<ShownTable>> {
        Ok(None)
    }

    async fn database(&self, _: &str) -> Result<Option<ShownDatabase>> {
        Ok(None)
    }

    async fn collations(&self, _: &TableName) -> Result<Vec<(String, String)>> {
        Ok(Vec::new())
    }

    async fn zone_offset(&self, _: &str, _: u64) -> Result<Option<i64>> {
        Ok(None)
    }

    async fn views(&self) -> Result<Vec<ShownView>> {
        Ok(Vec::new())
    }

    fn captures(&self, name: &TableName) -> bool {
        name.is_captured_by(&self.filter)
    }

    fn topic_format(&self) -> Option<Arc<dyn MessageFormat>> {
        Some(self.format.clone())
    }

    fn keeps_commit_order(&self) -> bool {
        self.has_watermarks
    }
}
