//! Routing, between a made-up source and no encoder.

mod dispatch;
mod masks;
mod outbox;
mod targets;

use std::fmt;
use std::sync::Arc;

use changefeed_crds::manifest::parse_feed;
use changefeed_crds::settings::Settings;
use changefeed_model::{
    Boundary, Catalog, Clock, Cursor, Ddl, DdlStatement, Event, Events, Fault, Findings, Origin, Reason, Result,
    RowBatch, RowBatchBuilder, RowOp, Secrets, TableDef, TableName, Transform, Value,
};
use changefeed_mysql_ddl::{Session, apply};
use serde_json::json;

const KEY: &[u8] = b"sixteen or more bytes";

/// A feed of all but the database `other`, from a server whose sessions use `shop`.
struct Rig {
    transform: Box<dyn Transform>,
    at: Boundary,
    tables: Vec<Arc<TableDef>>,
    findings: Findings,
}

#[derive(Debug)]
struct Nowhere;

impl fmt::Display for Nowhere {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("nowhere")
    }
}

impl Cursor for Nowhere {
    fn to_json(&self) -> serde_json::Value {
        json!(null)
    }
}

impl Secrets for Nowhere {
    fn optional(&self, secret: &str, key: &str) -> Result<Option<Vec<u8>>> {
        self.required(secret, key).map(Some)
    }

    fn required(&self, secret: &str, _: &str) -> Result<Vec<u8>> {
        Ok(if secret == "short" { b"pepper".to_vec() } else { KEY.to_vec() })
    }
}

fn settings(keys: serde_json::Value) -> Settings {
    let kafka = json!({"uri": "kafka://kafka/own", "protocol": "debezium", "checkpoint-topic": "shop.saved"});
    let mut sink = if keys["uri"].as_str().is_some_and(|uri| uri.starts_with("mysql:")) { json!({}) } else { kafka };
    sink.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    let feed = json!({
        "apiVersion": "changefeed.dev/v1alpha1", "kind": "Changefeed", "metadata": {"name": "orders"},
        "spec": {
            "source": {"uri": "mysql://db", "secret": "cdc"}, "filter": {"rules": ["*.*", "!other.*"]}, "sink": sink,
        },
    });
    Settings::resolve(&parse_feed(&feed).unwrap()).unwrap()
}

fn changes(catalog: &mut Catalog, sql: &str) -> Vec<Ddl> {
    let applied = apply(catalog, sql, &Session { database: "shop".into(), ..Session::default() });
    assert!(applied.lost.is_empty() && applied.unrecognised.is_none(), "{sql}: {applied:?}");
    let statement =
        Arc::new(DdlStatement { origin: Origin::Snapshot, database: "shop".into(), sql: sql.into(), session: None });
    applied.changes.into_iter().map(|ddl| Ddl { statement: Some(statement.clone()), ..ddl }).collect()
}

impl Rig {
    /// `tables` are what follows `CREATE TABLE`.
    fn new(sink: serde_json::Value, tables: &[&str]) -> Self {
        Self::of_worker(&settings(sink), tables, |_| true)
    }

    fn of_worker(settings: &Settings, tables: &[&str], owns: fn(&TableName) -> bool) -> Self {
        let mut catalog = Catalog::default();
        for database in ["shop", "eu", "other"] {
            changes(&mut catalog, &format!("CREATE DATABASE {database}"));
        }
        let created = tables.iter().flat_map(|table| changes(&mut catalog, &format!("CREATE TABLE {table}")));
        let tables =
            created.filter(|ddl| ddl.name.schema != "other" && owns(&ddl.name)).filter_map(|ddl| ddl.table).collect();
        let at = Boundary::new(Arc::new(Nowhere), Clock::starting_at(0), 0, catalog);
        let mut transform = changefeed_route::transform(settings, &Nowhere).unwrap().unwrap();
        let mut findings = Findings::default();
        let tables = transform.start(&at, tables, &mut findings);
        Self { transform, at, tables, findings }
    }

    fn pass(&mut self, event: Event) -> Result<Option<Event>> {
        let mut out = Events::default();
        self.transform.pass(event, &mut out)?;
        self.findings.warnings.append(&mut out.warnings);
        Ok(out.events.pop())
    }

    fn commit(&mut self) -> Boundary {
        match self.pass(Event::Commit(self.at.clone())) {
            Ok(Some(Event::Commit(boundary))) => boundary,
            other => panic!("{other:?}"),
        }
    }

    fn ddl(&mut self, sql: &str) -> Result<Vec<Ddl>> {
        let mut routed = Vec::new();
        for ddl in changes(Arc::make_mut(&mut self.at.catalog), sql) {
            match self.pass(Event::Ddl { ordinal: 0, ddl: Box::new(ddl) })? {
                Some(Event::Ddl { ddl, .. }) => routed.push(*ddl),
                Some(Event::Unfit(unfit)) => return Err(unfit.fault),
                _ => {}
            }
        }
        self.commit();
        Ok(routed)
    }

    /// As when a filter drops the statement.
    fn unseen_ddl(&mut self, sql: &str) {
        changes(Arc::make_mut(&mut self.at.catalog), sql);
        self.commit();
    }

    fn batch(&self, table: &str, op: RowOp, values: &[Value<'_>]) -> RowBatch {
        let table = self.at.catalog.known(&TableName::new("shop", table)).unwrap().clone();
        let mut batch = RowBatchBuilder::new(table, op, Origin::Snapshot, Default::default());
        values.iter().for_each(|value| batch.push(*value));
        batch.finish()
    }

    fn rows(&mut self, table: &str, op: RowOp, values: &[Value<'_>]) -> Result<RowBatch> {
        match self.pass(Event::Rows { first_ordinal: 7, batch: self.batch(table, op, values) })? {
            Some(Event::Rows { first_ordinal: 7, batch }) => Ok(batch),
            other => panic!("{other:?}"),
        }
    }

    /// The only one found at the start.
    fn problem(mut self) -> Result<()> {
        assert!(self.findings.problems.len() <= 1, "{:?}", self.findings);
        self.findings.problems.pop().map_or(Ok(()), Err)
    }
}

fn values(batch: &RowBatch) -> Vec<Value<'_>> {
    batch.rows().flat_map(|row| [row.before(), row.after()]).flatten().flat_map(|image| image.values()).collect()
}

fn column_names(table: &TableDef) -> Vec<&str> {
    table.columns.iter().map(|column| column.name.as_str()).collect()
}

#[track_caller]
fn assert_fails<T: fmt::Debug>(outcome: Result<T>, reason: Reason, text: &str) {
    let fault: Fault = outcome.unwrap_err();
    assert!(fault.reason == reason && fault.message.contains(text), "{fault}");
}

#[test]
fn a_feed_without_rules_has_no_stage() {
    assert!(changefeed_route::transform(&settings(json!({})), &Nowhere).unwrap().is_none());
    assert!(changefeed_route::guard(&settings(json!({}))).is_none());
}
