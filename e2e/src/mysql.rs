//! A MySQL or MariaDB server of the test's own.

use std::fs;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use mysql_async::prelude::Queryable;
use mysql_async::{Conn, OptsBuilder, Row, Value};
use tempfile::TempDir;

use crate::flavor::Flavor;
use crate::janitor::scratch_dir;
use crate::port::Port;
use crate::process::{Process, Signal};
use crate::tools::{self, Entry};

/// How a server differs from MySQL's defaults.
#[derive(Clone, Debug)]
pub struct MysqlOptions {
    pub flavor: Flavor,
    /// Off by default, as in MySQL 8.4. MariaDB always has them; there this sets `gtid_strict_mode`.
    pub gtids: bool,
    /// More arguments for `mysqld`, such as `--binlog-row-metadata=FULL`.
    pub flags: Vec<String>,
    /// The address to listen on.
    pub host: Ipv4Addr,
}

impl Default for MysqlOptions {
    fn default() -> Self {
        Self { flavor: Flavor::default(), gtids: false, flags: Vec::new(), host: Ipv4Addr::LOCALHOST }
    }
}

impl MysqlOptions {
    pub fn flavor(self, flavor: Flavor) -> Self {
        Self { flavor, ..self }
    }

    pub fn gtids(self, gtids: bool) -> Self {
        Self { gtids, ..self }
    }

    /// Commits do not wait for the disk. They still outlive the server's process, though not the machine.
    pub fn quick(self) -> Self {
        self.flag("--sync-binlog=0").flag("--innodb-flush-log-at-trx-commit=2")
    }

    pub fn flag(mut self, flag: &str) -> Self {
        self.flags.push(flag.to_owned());
        self
    }
}

/// A running server with no databases, an empty binlog and the user [`Mysql::USER`].
pub struct Mysql {
    process: Process,
    options: MysqlOptions,
    port: Port,
    dir: TempDir,
}

impl Mysql {
    /// Has only the rights that the documentation asks for.
    pub const USER: &str = "cdc";
    /// Distinctive, so that a test can look for it where it must not appear.
    pub const PASSWORD: &str = "never-print-this-password";

    pub async fn start() -> Result<Self> {
        Self::start_with(MysqlOptions::default()).await
    }

    pub async fn start_with(options: MysqlOptions) -> Result<Self> {
        let dir = scratch_dir("mysql")?;
        tools::copy_tree(&template(options.flavor)?, &dir.path().join("data"))?;
        let port = Port::reserve()?;
        let mysql = Self { process: spawn(&options, &port, dir.path())?, options, port, dir };
        mysql.wait_until_up().await?;
        Ok(mysql)
    }

    /// Shuts the server down cleanly.
    pub async fn stop(&self) -> Result<()> {
        self.process.stop(Signal::TERM).await.map(drop)
    }

    /// Stops the server if it runs, and starts it again with the same data and address.
    pub async fn restart(&mut self) -> Result<()> {
        self.restart_with(self.options.clone()).await
    }

    /// Like [`Mysql::restart`], with other options.
    pub async fn restart_with(&mut self, options: MysqlOptions) -> Result<()> {
        if self.process.exit_status()?.is_none() {
            self.stop().await?;
        }
        self.process = spawn(&options, &self.port, self.dir.path())?;
        self.options = options;
        self.wait_until_up().await
    }

    /// A copy of the data as a crash would leave it now.
    pub async fn image(&self) -> Result<TempDir> {
        let image = scratch_dir("mysql-image")?;
        self.process.signal(Signal::STOP)?;
        self.process.wait_until_frozen().await?;
        let copied = tools::copy_tree(&self.data_folder(), &image.path().join("data"));
        self.process.signal(Signal::CONT)?;
        copied.map(|()| image)
    }

    /// Kills the server, and starts it at the same address with the data of a [`Mysql::image`].
    pub async fn restart_from(&mut self, image: TempDir) -> Result<()> {
        self.process.stop(Signal::KILL).await?;
        fs::remove_dir_all(self.data_folder())?;
        fs::rename(image.path().join("data"), self.data_folder())?;
        self.restart().await
    }

    /// It holds the binlog too.
    pub fn data_folder(&self) -> PathBuf {
        self.dir.path().join("data")
    }

    pub fn flavor(&self) -> Flavor {
        self.options.flavor
    }

    /// For signals and logs.
    pub fn process(&self) -> &Process {
        &self.process
    }

    /// `host:port`
    pub fn address(&self) -> String {
        format!("{}:{}", self.options.host, self.port)
    }

    /// The value for `source.uri`.
    pub fn uri(&self) -> String {
        format!("mysql://{}", self.address())
    }

    /// Where root connects, without a password.
    pub fn socket(&self) -> PathBuf {
        self.dir.path().join("socket")
    }

    /// A new session as root, for a transaction that must stay open.
    pub async fn connect(&self) -> Result<Conn> {
        let socket = self.socket();
        let options = OptsBuilder::default().user(Some("root")).socket(socket.to_str());
        Ok(Conn::new(options).await?)
    }

    /// Runs statements, separated by semicolons, as root in one new session.
    pub async fn exec(&self, sql: &str) -> Result<()> {
        self.run(sql).await.map(drop)
    }

    /// Like [`Mysql::exec`], and returns the rows as text, with `None` for NULL.
    pub async fn query(&self, sql: &str) -> Result<Vec<Vec<Option<String>>>> {
        let text = |value| match value {
            Value::Bytes(bytes) => Some(String::from_utf8_lossy(&bytes).into_owned()),
            _ => None,
        };
        let rows = self.run(sql).await?.into_iter();
        Ok(rows.map(|row| row.unwrap().into_iter().map(text).collect()).collect())
    }

    async fn run(&self, sql: &str) -> Result<Vec<Row>> {
        let mut session = self.connect().await?;
        let rows = async {
            let mut results = session.query_iter(sql).await?;
            let mut rows = Vec::new();
            while !results.is_empty() {
                rows.extend(results.collect::<Row>().await?);
            }
            // The failure of a later statement is only reported here.
            results.drop_result().await?;
            anyhow::Ok(rows)
        }
        .await
        .with_context(|| format!("running {sql:.500}"))?;
        session.disconnect().await?;
        Ok(rows)
    }

    async fn wait_until_up(&self) -> Result<()> {
        self.process.wait_until("MySQL to answer", async || self.exec("DO 1").await).await
    }
}

fn spawn(options: &MysqlOptions, port: &Port, dir: &Path) -> Result<Process> {
    let mut mysqld = options.flavor.server(&dir.join("data"), options.gtids)?;
    mysqld
        .arg(format!("--bind-address={}", options.host))
        .arg(format!("--port={port}"))
        .arg(format!("--socket={}", dir.join("socket").display()))
        .arg(format!("--tmpdir={}", dir.display()));
    Process::spawn("mysqld", mysqld.args(&options.flags), dir)
}

/// An initialised data folder. Copying it is ten times quicker than initialising another.
fn template(flavor: Flavor) -> Result<PathBuf> {
    let (user, password) = (Mysql::USER, Mysql::PASSWORD);
    let setup = format!(
        "CREATE USER {user} IDENTIFIED BY '{password}';\n\
         GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO {user};\n"
    );
    let entry = Entry {
        name: "mysql-data",
        description: &format!("an empty {flavor} data folder"),
        recipe: &format!("{}{setup}", flavor.prefix()?.display()),
    };
    entry.get_or_install(|data| flavor.initialize(data, &setup))
}
