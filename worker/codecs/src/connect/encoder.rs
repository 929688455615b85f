//! Keeps the prepared tables, and decides which events are sent at all.

use std::collections::HashMap;
use std::sync::Arc;

use changefeed_crds::settings::{Subject, table_topic};
use changefeed_model::{
    Ddl, DdlKind, Encoder, Fault, Messages, Origin, Reason, Result, RowBatch, RowEncoder, RowOp, SubjectSchema,
    TableDef, TableName, Transaction, TransactionId, Upcoming,
};

use super::address::Channel;
use super::notation::Notation;
use super::rows::{Skipped, Writer};
use super::source::{Connector, Place};
use super::table::PreparedTable;
use super::transaction::Transactions;
use super::{Context, ddl, schema};
use crate::table_cache::TableCache;

pub struct ConnectEncoder<N> {
    context: Arc<Context>,
    tables: TableCache<Arc<PreparedTable<N>>>,
    /// The last table with each name, as topics and schemas spell it.
    namesakes: HashMap<String, TableName>,
    transactions: Option<Transactions<N>>,
    heartbeats: Option<Channel<N>>,
    /// The schemas of those two.
    notices: Vec<Arc<SubjectSchema>>,
    /// One for each `Connector`, made with its first statement.
    schema_changes: [Option<Channel<N>>; 2],
    last_heartbeat_millis: u64,
}

impl<N: Notation> ConnectEncoder<N> {
    pub fn new(context: Context) -> Self {
        const CHECKED: &str = "resolving the settings has routed this topic";
        let context = Arc::new(context);
        let heartbeats = context.settings.heartbeat_interval.map(|_| {
            let key = ("io.debezium.connector.common.ServerNameKey".to_owned(), "serverName");
            Channel::new(Subject::Heartbeats, key, schema::heartbeat(), &context).expect(CHECKED)
        });
        let transactions =
            context.settings.provide_transaction_metadata.then(|| Transactions::new(&context).expect(CHECKED));
        let channels = heartbeats.iter().chain(transactions.iter().map(|transactions| &transactions.channel));
        Self {
            notices: channels.flat_map(|channel| channel.schemas.clone()).collect(),
            context,
            tables: TableCache::new(),
            namesakes: HashMap::new(),
            transactions,
            heartbeats,
            schema_changes: [None, None],
            last_heartbeat_millis: 0,
        }
    }

    #[inline]
    fn table(&mut self, table: &Arc<TableDef>, origin: &Origin) -> Result<&Arc<PreparedTable<N>>> {
        self.tables.get(table, || {
            let (context, name) = (&self.context, table.source_name());
            let spelling = table_topic(&context.common.cluster_id, &table.name.schema, &table.name.table);
            if let Some(other) = self.namesakes.insert(spelling.clone(), name.clone()).filter(|other| other != name) {
                let (first, second) = (name.min(&other), name.max(&other));
                context.doubtful_names.raise(format!(
                    "Tables {first} and {second} are both {spelling} in the names of topics and schemas, so their keys \
                     can be equal. Give one of them a target-table in sink.dispatchers."
                ));
            }
            PreparedTable::new(table, Connector::of(origin), context).map(Arc::new)
        })
    }

    /// `None` unless the statement is sent as a schema change.
    fn schema_changes(&mut self, ddl: &Ddl) -> Result<Option<(&Context, &Channel<N>)>> {
        if !self.context.settings.include_schema_changes || matches!(ddl.kind, DdlKind::CreateView | DdlKind::DropView)
        {
            return Ok(None);
        }
        let connector = Connector::of(ddl::origin(ddl));
        let channel = match &mut self.schema_changes[connector as usize] {
            Some(channel) => channel,
            empty => empty.insert(ddl::channel(&self.context, connector)?),
        };
        Ok(Some((&self.context, channel)))
    }

    /// `None` unless truncates are sent.
    fn truncated(&mut self, ddl: &Ddl) -> Result<Option<&Arc<PreparedTable<N>>>> {
        if self.context.settings.skipped.truncates || self.context.settings.flatten.is_some() {
            return Ok(None);
        }
        let unknown = || {
            let fault =
                Fault::new(Reason::ErrTableDefinition, format!("{} is truncated, and has no definition", ddl.name));
            match ddl::origin(ddl) {
                Origin::Kafka(_) => fault.with_remedy(
                    "The message of a truncate needs the table's CREATE in the source's topic. Skip it, or add t to \
                     sink.debezium.skipped-operations, and empty the table in the consumers.",
                ),
                _ => fault,
            }
        };
        self.table(ddl.table.as_ref().ok_or_else(unknown)?, ddl::origin(ddl)).map(Some)
    }

    fn truncate(&mut self, transaction: &Transaction, ddl: &Ddl, now_millis: u64, out: &mut Messages) -> Result<()> {
        let place = Place::of_statement(ddl::origin(ddl), transaction);
        if let Some(table) = self.truncated(ddl)? {
            return Writer::new(table, place, now_millis).truncate(out);
        }
        let Context { settings, losses, .. } = &*self.context;
        let remedy = match (settings.skipped.truncates, &settings.flatten) {
            // Whoever chose to skip the server's truncates has not thought of those that the copy makes up.
            (true, _) if !settings.skipped.by_default && place.edges.is_none() => return Ok(()),
            (_, Some(_)) => "A flattened message cannot carry that.",
            (_, None) => "Set sink.debezium.skipped-operations to none to send truncates.",
        };
        let name = ddl.table.as_ref().map_or(&ddl.name, |table| table.source_name());
        let what = if place.edges.is_some() { "is copied again from its start" } else { "was truncated" };
        losses.truncates.raise(format!("Table {name} {what}, and consumers were not told to empty it. {remedy}"));
        Ok(())
    }
}

impl<N: Notation> Encoder for ConnectEncoder<N> {
    fn schemas(&mut self, of: Upcoming<'_>) -> Result<&[Arc<SubjectSchema>]> {
        Ok(match of {
            _ if !N::IS_AVRO => &[],
            Upcoming::Notices => &self.notices,
            Upcoming::Rows(table, origin) => &self.table(table, origin)?.schemas,
            Upcoming::Ddl(ddl) if ddl.kind == DdlKind::TruncateTable => {
                self.truncated(ddl)?.map_or(&[][..], |table| &table.schemas)
            }
            Upcoming::Ddl(ddl) => self.schema_changes(ddl)?.map_or(&[][..], |(_, channel)| &channel.schemas),
        })
    }

    fn begin(&mut self, id: &TransactionId, transaction: &Transaction, _: u64, out: &mut Messages) {
        if let Some(transactions) = &mut self.transactions {
            transactions.begin(id, transaction, out);
        }
    }

    fn rows(&mut self, _: &Transaction, batch: &RowBatch) -> Result<Arc<dyn RowEncoder>> {
        let skipped = self.context.settings.skipped;
        if match batch.op() {
            RowOp::Insert => skipped.inserts,
            RowOp::Update => skipped.updates,
            RowOp::Delete => skipped.deletes,
            RowOp::Read => false,
        } {
            return Ok(Arc::new(Skipped));
        }
        let table = self.table(batch.table(), batch.origin())?.clone();
        Ok(match &mut self.transactions {
            Some(transactions) => transactions.rows(table, batch),
            None => table,
        })
    }

    fn ddl(&mut self, transaction: &Transaction, ddl: &Ddl, now_millis: u64, out: &mut Messages) -> Result<()> {
        if ddl.kind == DdlKind::TruncateTable {
            return self.truncate(transaction, ddl, now_millis, out);
        }
        self.tables.forget(ddl);
        if let Some(gone) = ddl.renamed_from.as_ref().or((ddl.kind == DdlKind::DropTable).then_some(&ddl.name)) {
            self.namesakes.remove(&table_topic(&self.context.common.cluster_id, &gone.schema, &gone.table));
        }
        if let Some(channel) = self.schema_changes(ddl)? {
            ddl::write(channel, transaction, ddl, now_millis, out);
        }
        Ok(())
    }

    fn commit(&mut self, _: &Transaction, _: u64, out: &mut Messages) {
        if let Some(transactions) = &mut self.transactions {
            transactions.commit(out);
        }
    }

    fn heartbeat(&mut self, now_millis: u64, out: &mut Messages) {
        if let (Some(channel), Some(interval)) = (&self.heartbeats, self.context.settings.heartbeat_interval)
            && u128::from(now_millis.abs_diff(self.last_heartbeat_millis)) >= interval.as_millis()
            && channel.schemas.iter().all(|schema| schema.id.get().is_some())
        {
            self.last_heartbeat_millis = now_millis;
            channel.send(out, &self.context.common.cluster_id, &[], |members| members.integer("ts_ms", now_millis));
        }
    }

    fn warnings(&self) -> Vec<String> {
        let names = self.context.doubtful_names.list("More names are not valid in Avro; the worker's log has them.");
        self.context.losses.list().into_iter().chain(names).collect()
    }
}
