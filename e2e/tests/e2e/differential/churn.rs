//! Tables under any DDL that the server accepts.
//!
//! DDL can change stored values, which no binlog shows. So a table is empty during each statement. It then gets
//! a few rows, what SELECT returns is noted, and a row in [`MARKS`] says where in the topic to compare.

use anyhow::Result;
use changefeed_e2e::Mysql;
use changefeed_model::Catalog;
use changefeed_mysql_ddl::{Session, affected_tables, apply};
use mysql_async::Conn;
use mysql_async::prelude::Queryable;

use super::oracle::{self, Form, Row};
use super::values::Types;
use super::workload::{attempt, writing_session};
use crate::binlog::random::Random;
use crate::ddl::generator::Generator;
use crate::ddl::oracle::Oracle;

pub const MARKS: &str = "d1.marks";

pub fn is_churned(table: &str) -> bool {
    table.starts_with("d1.") || table.starts_with("d2.")
}

/// A table's rows at one moment.
pub struct Mark {
    pub table: String,
    pub rows: Vec<Row>,
    pub after: String,
}

pub struct Churn {
    /// By the `id` of their rows.
    pub marks: Vec<Mark>,
    form: Form,
    generator: Generator,
    catalog: Catalog,
    oracle: Oracle,
    client: Conn,
    session: Session,
    writer: Conn,
}

impl Churn {
    /// The feed must have started, so that it has nothing to copy here.
    pub async fn start(server: &Mysql, form: Form, seed: u64) -> Result<Self> {
        let (oracle, mut client) =
            (Oracle::new(server.connect().await?, server.flavor()).await?, server.connect().await?);
        let mut catalog = Catalog::default();
        for sql in ["CREATE DATABASE d1 CHARSET utf8mb4", "CREATE DATABASE d2 CHARSET latin1"] {
            client.query_drop(sql).await?;
            apply(&mut catalog, sql, &oracle.server);
        }
        client.query_drop(format!("SET NAMES utf8mb4; USE d1; CREATE TABLE {MARKS} (id INT PRIMARY KEY)")).await?;
        let (session, mut writer) = (oracle.session_of(&mut client).await?, writing_session(server).await?);
        writer.query_drop("SET foreign_key_checks = 0").await?;
        let generator = Generator::new(seed, server.flavor());
        Ok(Self { marks: Vec::new(), form, generator, catalog, oracle, client, session, writer })
    }

    /// Runs one statement that the server accepts, and returns it.
    pub async fn step(&mut self, types: &Types, random: &mut Random) -> Result<String> {
        loop {
            let sql = self.generator.statement(&self.catalog);
            // What is documented to stop a feed is left to the tests of the tracker, as are keys that the server adds.
            let mut next = self.catalog.clone();
            if !apply(&mut next, &sql, &self.session).lost.is_empty() || sql.contains("invisible_primary_key") {
                continue;
            }
            if attempt(&mut self.client, &sql).await?.is_none() {
                // A refused RENAME INDEX leaves a mark in the server's table cache, which no log tells of.
                if sql.contains("RENAME INDEX") {
                    let tables = affected_tables(&sql, &self.session).unwrap_or_default();
                    self.client.query_drop(format!("FLUSH LOCAL TABLES {}", tables[0])).await?;
                }
                continue;
            }
            if sql.starts_with("SET") {
                self.session = self.oracle.session_of(&mut self.client).await?;
                continue;
            }
            self.catalog = next;
            let mut affected = affected_tables(&sql, &self.session).unwrap_or_default();
            if let Some(table) = affected.pop().filter(|table| self.catalog.known(table).is_some()) {
                self.mark(table.to_string(), &sql, types, random).await?;
            }
            return Ok(sql);
        }
    }

    async fn mark(&mut self, table: String, after: &str, types: &Types, random: &mut Random) -> Result<()> {
        let columns = oracle::columns(&mut self.writer, &table).await?;
        let written: Vec<_> = columns.iter().filter(|column| !column.generated).collect();
        let names = Vec::from_iter(written.iter().map(|column| format!("`{}`", column.name))).join(", ");
        let mut row =
            || format!("({})", Vec::from_iter(written.iter().map(|column| types.value_for(column, random))).join(", "));
        let rows = [row(), row(), row()].join(", ");
        self.writer.query_drop("BEGIN").await?;
        attempt(&mut self.writer, &format!("INSERT IGNORE INTO {table} ({names}) VALUES {rows}")).await?;
        if !written.is_empty() {
            let column = random.pick(&written);
            let value = types.value_for(column, random);
            attempt(&mut self.writer, &format!("UPDATE IGNORE {table} SET `{}` = {value} LIMIT 1", column.name))
                .await?;
        }
        let rows = oracle::rows(&mut self.writer, &table, &columns, self.form).await?;
        for sql in [
            format!("INSERT INTO {MARKS} VALUES ({})", self.marks.len()),
            format!("DELETE FROM {table}"),
            "COMMIT".into(),
        ] {
            self.writer.query_drop(sql).await?;
        }
        self.marks.push(Mark { table, rows, after: after.into() });
        Ok(())
    }
}
