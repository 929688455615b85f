//! A connection with known settings, which gives typed rows and says what each statement has done.
//!
//! Where a result is nested, the outer error is the connection's and the inner one is the server's answer.

use std::time::Duration;

use bytes::Bytes;
use changefeed_model::Result;
use mysql_common::constants::ColumnType;
use mysql_common::packets::Column;
use mysql_common::prelude::FromRow;
use mysql_common::{Row, Value};

use crate::{Connection, Done, Endpoint, Flavor, PATIENCE, QueryError, Refusal, Side, Statements, cells};

/// The server's own modes would change how definitions are spelled.
const SETUP: &str = "SET NAMES utf8mb4, sql_mode = '', time_zone = '+00:00', sql_quote_show_create = ON";
/// A statement may hold rows, which do not belong in a message.
const QUOTED_CHARS: usize = 200;

pub struct Client {
    /// `None` after a statement that failed or was cancelled, whose answer the next one would take for its own.
    connection: Option<Connection>,
    side: Side,
    id: u64,
    flavor: Flavor,
    patience: Duration,
}

/// The answers to several statements. The server runs none after one that it refuses.
#[derive(Debug)]
pub struct Batch {
    pub done: Vec<Done>,
    /// For the statement after those that are done.
    pub refusal: Option<Refusal>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    /// `Note`, `Warning` or `Error`.
    pub level: String,
    pub code: u16,
    pub message: String,
}

impl Client {
    pub async fn open(endpoint: &Endpoint) -> Result<Self> {
        Self::open_for(endpoint, Statements::One).await
    }

    pub async fn open_for(endpoint: &Endpoint, statements: Statements) -> Result<Self> {
        let connection = Connection::open_for(endpoint, statements).await?;
        let (side, id, flavor) = (endpoint.side, connection.id, connection.flavor);
        let mut client = Self { connection: Some(connection), side, id, flavor, patience: PATIENCE };
        client.execute(SETUP).await?;
        Ok(client)
    }

    /// How long the server may be silent. `Duration::MAX` is for ever.
    pub fn set_patience(&mut self, patience: Duration) {
        self.patience = patience;
    }

    /// As `KILL` takes it.
    pub fn id(&self) -> u64 {
        self.id
    }

    pub fn flavor(&self) -> Flavor {
        self.flavor
    }

    pub fn side(&self) -> Side {
        self.side
    }

    /// False once a statement has gone unanswered.
    pub fn is_usable(&self) -> bool {
        self.connection.is_some()
    }

    pub async fn query<T: FromRow>(&mut self, sql: &str) -> Result<Vec<T>> {
        let rows = self.try_query(sql).await??;
        self.typed(sql, rows)
    }

    /// For a statement that always gives a row.
    pub async fn one<T: FromRow>(&mut self, sql: &str) -> Result<T> {
        self.query(sql).await?.pop().ok_or_else(|| self.side.broken(format!("{sql:.QUOTED_CHARS$} gave no row")))
    }

    pub async fn try_query(&mut self, sql: &str) -> Result<Result<Vec<Row>, Refusal>> {
        let Batch { done, refusal } = self.try_batch(sql).await?;
        Ok(refusal.map_or_else(|| Ok(done.into_iter().flat_map(|done| done.rows).collect()), Err))
    }

    pub fn typed<T: FromRow>(&self, sql: &str, rows: Vec<Row>) -> Result<Vec<T>> {
        let typed: Result<Vec<T>, _> = rows.into_iter().map(T::from_row_opt).collect();
        typed.map_err(|_| self.side.broken(format!("the answer to {sql:.QUOTED_CHARS$} cannot be read")))
    }

    /// Gives each row as it arrives, for [`cells`]. An error of `each` ends the connection.
    pub async fn for_each_row(
        &mut self,
        sql: &str,
        mut each: impl FnMut(Bytes) -> Result<()>,
    ) -> Result<Result<(), Refusal>> {
        Ok(self.exchange(sql, |_, row| each(row)).await?.refusal.map_or(Ok(()), Err))
    }

    pub async fn execute(&mut self, sql: &str) -> Result<Done> {
        Ok(self.try_execute(sql).await??)
    }

    /// Of several statements, it gives what the last has done.
    pub async fn try_execute(&mut self, sql: &str) -> Result<Result<Done, Refusal>> {
        let Batch { mut done, refusal } = self.try_batch(sql).await?;
        Ok(refusal.map_or_else(|| Ok(done.pop().unwrap_or_default()), Err))
    }

    /// More than one statement needs [`Statements::Several`].
    pub async fn try_batch(&mut self, sql: &str) -> Result<Batch> {
        let (side, mut rows) = (self.side, Vec::<(usize, Row)>::new());
        let gather = |statement, packet: Bytes| {
            let values = cells(&packet).map(|cell| cell.map(Value::from));
            let values: Vec<Value> = values.collect::<Result<_, _>>().map_err(|cause| side.broken(cause))?;
            // Cells are text, and are taken by their place, so the columns need no descriptions.
            let columns = match rows.last() {
                Some((_, last)) if last.len() == values.len() => last.columns(),
                _ => vec![Column::new(ColumnType::MYSQL_TYPE_VAR_STRING); values.len()].into(),
            };
            rows.push((statement, mysql_common::row::new_row(values, columns)));
            Ok(())
        };
        let mut batch = self.exchange(sql, gather).await?;
        for (statement, row) in rows {
            if let Some(done) = batch.done.get_mut(statement) {
                done.rows.push(row);
            }
        }
        Ok(batch)
    }

    /// Those of the last statement, up to the server's `max_error_count`.
    pub async fn warnings(&mut self) -> Result<Vec<Warning>> {
        let rows: Vec<(String, u16, Vec<u8>)> = self.query("SHOW WARNINGS").await?;
        // A message may quote a value, cut anywhere.
        let warning = |(level, code, text): (_, _, Vec<u8>)| Warning {
            level,
            code,
            message: String::from_utf8_lossy(&text).into_owned(),
        };
        Ok(rows.into_iter().map(warning).collect())
    }

    pub async fn close(mut self) {
        if let Some(connection) = self.connection.take() {
            connection.close().await;
        }
    }

    /// Each row comes with the number of its statement.
    async fn exchange(&mut self, sql: &str, mut each: impl FnMut(usize, Bytes) -> Result<()>) -> Result<Batch> {
        let side = self.side;
        let mut connection =
            self.connection.take().ok_or_else(|| side.broken("an earlier statement was not answered"))?;
        let mut rows = connection.ask(sql, self.patience).await?;
        let refusal = loop {
            match rows.next().await {
                Ok(Some(row)) => each(rows.done.len(), row)?,
                Ok(None) => break None,
                Err(QueryError::Refused { code, message }) => break Some(Refusal { code, message, side }),
                Err(QueryError::Failed(fault)) => return Err(fault),
            }
        };
        let done = rows.done;
        self.connection = Some(connection);
        Ok(Batch { done, refusal })
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        if let (Some(connection), Ok(runtime)) = (self.connection.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(connection.close());
        }
    }
}
