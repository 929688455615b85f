//! Tables under any DDL that the server accepts.
//!
//! DDL can change stored values, which no binlog shows. So a table is empty during each statement. It then gets
//! a few rows, what SELECT returns is noted, and a row in [`MARKS`] says where in the topic to compare.
//!
//! A database as the sink runs the DDL too, so there rows stay through it, unless it is another kind of server.
//! Every few statements a table moves to [`SHELF`] with its rows, and an empty one takes its place.

use anyhow::Result;
use changefeed_e2e::{Flavor, Mysql};
use changefeed_model::{Catalog, ColumnType, TableDef};
use changefeed_mysql_ddl::{Session, affected_tables, apply};
use mysql_async::Conn;
use mysql_async::prelude::Queryable;

use super::oracle::{self, Column, Form, Row};
use super::values::Types;
use super::workload::{Mirror, attempt, writing_session};
use crate::binlog::random::Random;
use crate::ddl::generator::Generator;
use crate::ddl::oracle::Oracle;

pub const MARKS: &str = "d1.marks";

pub const SHELF: &str = "shelf";

/// How the tables' passing states are kept for the end, when they are judged.
#[derive(Clone, Copy)]
pub enum Evidence {
    Marks(Form),
    Shelf(Mirror),
}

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
    evidence: Evidence,
    flavor: Flavor,
    shelved: usize,
    generator: Generator,
    catalog: Catalog,
    oracle: Oracle,
    client: Conn,
    session: Session,
    writer: Conn,
}

impl Churn {
    /// The feed must have started, so that it has nothing to copy here.
    pub async fn start(server: &Mysql, evidence: Evidence, seed: u64) -> Result<Self> {
        let (oracle, mut client) =
            (Oracle::new(server.connect().await?, server.flavor()).await?, server.connect().await?);
        let mut catalog = Catalog::default();
        if let Evidence::Shelf(_) = evidence {
            client.query_drop(format!("CREATE DATABASE {SHELF}")).await?;
        }
        for sql in ["CREATE DATABASE d1 CHARSET utf8mb4", "CREATE DATABASE d2 CHARSET latin1"] {
            client.query_drop(sql).await?;
            apply(&mut catalog, sql, &oracle.server);
        }
        client.query_drop(format!("SET NAMES utf8mb4; USE d1; CREATE TABLE {MARKS} (id INT PRIMARY KEY)")).await?;
        let (session, mut writer) = (oracle.session_of(&mut client).await?, writing_session(server).await?);
        writer.query_drop("SET foreign_key_checks = 0").await?;
        let (flavor, generator) = (server.flavor(), Generator::new(seed, server.flavor()));
        Ok(Self {
            marks: Vec::new(),
            evidence,
            flavor,
            shelved: 0,
            generator,
            catalog,
            oracle,
            client,
            session,
            writer,
        })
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
            if let Evidence::Shelf(mirror) = self.evidence
                && !self.make_way(&sql, &next, mirror).await?
            {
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
                match self.evidence {
                    Evidence::Marks(form) => self.mark(table.to_string(), form, &sql, types, random).await?,
                    Evidence::Shelf(mirror) => self.stock(table.to_string(), mirror, types, random).await?,
                }
            }
            return Ok(sql);
        }
    }

    /// Whether the mirror can be asked to follow a statement that leads to `next`.
    async fn make_way(&mut self, sql: &str, next: &Catalog, mirror: Mirror) -> Result<bool> {
        // INSERT IGNORE lets in rows that no strict session could write: each generated column here is NULL, and most
        // floats are beyond any counter.
        let refuses_its_rows = |table: &TableDef| {
            table.columns.iter().any(|column| {
                let is_float = matches!(column.kind, ColumnType::Float { .. } | ColumnType::Double { .. });
                (column.generated.is_some() && !column.nullable) || (column.auto_increment && is_float)
            })
        };
        let mut tables = next.tables.keys().filter_map(|name| next.known(name));
        if tables.any(|table| refuses_its_rows(table) || (mirror.needs_keys && table.handle_key().is_empty())) {
            return Ok(false);
        }
        // Under this setting any ALTER may give a TIMESTAMP an ON UPDATE, and the log has it only if one is defined.
        let affected = affected_tables(sql, &self.session).unwrap_or_default();
        let mut columns = affected.iter().filter_map(|name| self.catalog.known(name)).flat_map(|table| &table.columns);
        if !self.session.explicit_defaults_for_timestamp
            && !sql.contains(" TIMESTAMP")
            && columns.any(|it| matches!(it.kind, ColumnType::Timestamp { .. }) && !it.nullable && it.default.is_none())
        {
            return Ok(false);
        }
        // What these give the rows that are there depends on the user, or on the order in which the rows lie.
        if sql.starts_with("ALTER")
            && ["AUTO_INCREMENT", "SERIAL", "user()", "IGNORE"].iter().any(|it| sql.contains(it))
        {
            for table in affected {
                attempt(&mut self.writer, &format!("DELETE FROM {table}")).await?;
            }
        }
        Ok(true)
    }

    async fn stock(&mut self, table: String, mirror: Mirror, types: &Types, random: &mut Random) -> Result<()> {
        self.write(&table, types, random).await?;
        self.writer.query_drop("COMMIT").await?;
        let is_alike = mirror.flavor == self.flavor;
        if table == "d1.parent" || (is_alike && !random.one_in(3)) {
            return Ok(());
        }
        self.shelved += 1;
        let shelved = format!("{SHELF}.t{}", self.shelved);
        let statements = [format!("RENAME TABLE {table} TO {shelved}"), format!("CREATE TABLE {table} LIKE {shelved}")];
        // The shelf may have a constraint of the same name, and a default may be one that this session cannot make.
        for sql in statements {
            if attempt(&mut self.writer, &sql).await?.is_none() {
                attempt(&mut self.writer, &format!("DELETE FROM {table}")).await?;
                break;
            }
            println!("{sql};");
            apply(&mut self.catalog, &sql, &self.oracle.server);
        }
        Ok(())
    }

    /// Begins a transaction that inserts a few rows and changes one.
    async fn write(&mut self, table: &str, types: &Types, random: &mut Random) -> Result<Vec<Column>> {
        let columns = oracle::columns(&mut self.writer, table).await?;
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
        Ok(columns)
    }

    async fn mark(&mut self, table: String, form: Form, after: &str, types: &Types, random: &mut Random) -> Result<()> {
        let columns = self.write(&table, types, random).await?;
        let rows = oracle::rows(&mut self.writer, &table, &columns, form).await?;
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
