//! Read-only connections to one server.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use changefeed_model::{Fault, Reason, Result, TableName};
use changefeed_mysql_client::shape::Shape;
use changefeed_mysql_client::{Client, Endpoint, Flavor, FromRow, cells, sql};
use tokio::sync::Semaphore;

/// A server says nothing while it sums a table that has no chunks.
const PATIENCE: Duration = Duration::from_secs(3600);
const LONGEST_STATEMENT: usize = 1 << 20;

/// Undoes what the server's own defaults could do to a result.
const SETUP: &str = "SET sql_mode = 'ALLOW_INVALID_DATES', autocommit = 1, sql_select_limit = 18446744073709551615, \
    wait_timeout = 86400";
const SETUP_UNLESS_TIDB: &str = "SET sql_auto_is_null = 0, max_join_size = 18446744073709551615, \
    sql_big_selects = 1, max_sort_length = 16384, lock_wait_timeout = 60, net_write_timeout = 600";

pub type Cells = Vec<Option<Vec<u8>>>;

pub struct Server {
    endpoint: Endpoint,
    pub flavor: Flavor,
    /// It lacks MD5 in FIPS mode, and from MySQL 9.6 on.
    pub has_md5: bool,
    /// How long a list of keys may be, in bytes.
    pub room: usize,
    idle: Mutex<Vec<Client>>,
    /// One for each connection that may be in use, however many shards the server has.
    turns: Semaphore,
}

impl Server {
    pub async fn open(endpoint: Endpoint, connections: usize) -> Result<Self> {
        let mut client = connect(&endpoint).await?;
        let has_md5 = client.try_query("SELECT 1 FROM DUAL WHERE MD5('') LIKE 'd41d8c%'").await?;
        let packet = client.query::<usize>("SELECT @@max_allowed_packet").await?.pop().unwrap_or_default();
        Ok(Self {
            endpoint,
            flavor: client.flavor(),
            has_md5: has_md5.is_ok_and(|rows| !rows.is_empty()),
            room: (packet / 2).min(LONGEST_STATEMENT),
            idle: Mutex::new(vec![client]),
            turns: Semaphore::new(connections),
        })
    }

    /// Lends a connection, and another once if that one turns out to be lost. So `work` must bear being done twice.
    pub async fn with<T>(&self, mut work: impl AsyncFnMut(&mut Client) -> Result<T>) -> Result<T> {
        let _turn = self.turns.acquire().await;
        let mut client = self.take().await?;
        let mut result = work(&mut client).await;
        if result.is_err() && !client.is_usable() {
            client = connect(&self.endpoint).await?;
            result = work(&mut client).await;
        }
        self.give_back(client);
        result
    }

    pub async fn query<T: FromRow>(&self, sql: &str) -> Result<Vec<T>> {
        self.with(async |client| {
            client.set_patience(PATIENCE);
            client.query(sql).await
        })
        .await
    }

    /// Gives each row's packet to `take`, and holds none.
    pub async fn stream(&self, sql: &str, mut take: impl FnMut(&[u8]) -> Result<()> + Send) -> Result<()> {
        let _turn = self.turns.acquire().await;
        let mut client = self.take().await?;
        client.set_patience(PATIENCE);
        let answer = client.for_each_row(sql, |packet| take(&packet)).await;
        self.give_back(client);
        Ok(answer??)
    }

    pub async fn shape(&self, table: &TableName) -> Result<Option<Shape>> {
        self.with(async |client| Shape::read(client, table).await).await
    }

    pub async fn estimate_rows(&self, table: &TableName) -> Result<u64> {
        let (schema, table) = (sql::text(&table.schema), sql::text(&table.table));
        let sql = format!(
            "SELECT table_rows FROM information_schema.tables WHERE table_schema = {schema} AND table_name = {table}"
        );
        Ok(self.query::<Option<u64>>(&sql).await?.pop().flatten().unwrap_or_default())
    }

    /// Says goodbye, so that the server logs no aborted connections.
    pub async fn close(&self) {
        let idle = std::mem::take(&mut *self.idle.lock().unwrap_or_else(PoisonError::into_inner));
        for client in idle {
            client.close().await;
        }
    }

    async fn take(&self) -> Result<Client> {
        let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        match idle {
            Some(client) => Ok(client),
            None => connect(&self.endpoint).await,
        }
    }

    fn give_back(&self, client: Client) {
        let mut idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        if client.is_usable() {
            idle.push(client);
        } else {
            // What ended one has most likely ended them all.
            idle.clear();
        }
    }
}

async fn connect(endpoint: &Endpoint) -> Result<Client> {
    let mut client = Client::open(endpoint).await?;
    let own: &[&str] = match client.flavor() {
        Flavor::Tidb => &["SET max_execution_time = 0"],
        Flavor::Mysql => &["SET max_execution_time = 0", SETUP_UNLESS_TIDB, "SET SESSION TRANSACTION READ ONLY"],
        Flavor::Mariadb => &[
            "SET max_statement_time = 0",
            "SET system_versioning_asof = DEFAULT",
            SETUP_UNLESS_TIDB,
            "SET SESSION TRANSACTION READ ONLY",
        ],
    };
    for statement in [SETUP, "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ"].iter().chain(own) {
        client.execute(statement).await?;
    }
    Ok(client)
}

/// The cells of a row, which must be `count`.
pub fn split(packet: &[u8], count: usize) -> Result<Vec<Option<&[u8]>>> {
    let cells = cells(packet).collect::<Result<Vec<_>, _>>().ok();
    cells.filter(|cells| cells.len() == count).ok_or_else(unreadable)
}

pub fn unreadable() -> Fault {
    Fault::new(Reason::ErrInternal, "a server's answer does not have the form that was asked for")
}
