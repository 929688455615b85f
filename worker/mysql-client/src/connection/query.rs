//! Plain statements. Rows stay the bytes that arrived.

use std::time::Duration;

use bytes::Bytes;
use changefeed_model::{Fault, Result, TableName};
use mysql_common::Row;
use mysql_common::io::ParseBuf;

use super::Connection;
use super::packets::{COM_QUERY, END, ERROR, OK};
use crate::{PATIENCE, sql};

const COM_FIELD_LIST: u8 = 0x04;
/// A row can begin with the same byte as the packet that ends them, but is then longer.
const LONGEST_END: usize = 8;
/// In the status that ends a result, of a procedure or of one statement among several.
const MORE_RESULTS: u8 = 0x08;
const NULL: u8 = 0xfb;
/// A long statement gets this much more time to be sent.
const SLOWEST_BYTES_PER_SECOND: usize = 1 << 20;

#[derive(Debug)]
pub enum QueryError {
    /// The server's answer, after which the connection can be used again.
    Refused {
        code: u16,
        message: String,
    },
    Failed(Fault),
}

impl From<Fault> for QueryError {
    fn from(fault: Fault) -> Self {
        Self::Failed(fault)
    }
}

/// What a statement has done.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Done {
    /// An UPDATE counts the rows that it matched, changed or not. `ON DUPLICATE KEY UPDATE` counts 2 for a row that it
    /// changed, and 1 for any other.
    pub affected: u64,
    /// Notes count too.
    pub warnings: u16,
    /// Such as `Records: 3  Duplicates: 1  Warnings: 0`, in the server's language.
    pub info: String,
    pub rows: Vec<Row>,
}

/// The connection is of no more use unless these are read to their end.
pub struct Rows<'a> {
    connection: &'a mut Connection,
    patience: Duration,
    is_within_result: bool,
    is_followed: bool,
    /// One for each statement that has ended.
    pub(crate) done: Vec<Done>,
}

impl Connection {
    /// The server may be silent for `patience` at a time.
    pub async fn query(&mut self, sql: &str, patience: Duration) -> Result<Rows<'_>, QueryError> {
        let mut rows = self.ask(sql, patience).await?;
        rows.begin().await?;
        Ok(rows)
    }

    /// Reads none of the answer.
    pub(crate) async fn ask(&mut self, sql: &str, patience: Duration) -> Result<Rows<'_>> {
        let limit = patience.saturating_add(Duration::from_secs((sql.len() / SLOWEST_BYTES_PER_SECOND) as u64));
        let sent = tokio::time::timeout(limit, self.packets.command(&[&[COM_QUERY], sql.as_bytes()].concat())).await;
        sent.map_err(|_| self.silent(limit))??;
        Ok(Rows { connection: self, patience, is_within_result: false, is_followed: true, done: Vec::new() })
    }

    /// The names of a table's columns in their stored order, with those that MariaDB hides from every statement.
    pub async fn stored_columns(&mut self, name: &TableName) -> Result<Vec<Vec<u8>>, QueryError> {
        /// A description begins with the catalog, the database and two names of the table.
        const NAME_CELL: usize = 4;
        self.query("SET NAMES utf8mb4", PATIENCE).await?;
        self.query(&format!("USE {}", sql::name(&name.schema)), PATIENCE).await?;
        self.packets.command(&[&[COM_FIELD_LIST], name.table.as_bytes(), &[0]].concat()).await?;
        let (side, mut names) = (self.packets.side, Vec::new());
        let mut rows =
            Rows { connection: self, patience: PATIENCE, is_within_result: true, is_followed: false, done: Vec::new() };
        while let Some(description) = rows.next().await? {
            let name = cells(&description).nth(NAME_CELL).and_then(|cell| cell.ok().flatten());
            names.push(name.ok_or_else(|| side.broken("the server describes a column without a name"))?.to_vec());
        }
        Ok(names)
    }

    fn silent(&self, patience: Duration) -> Fault {
        self.packets.side.broken(format!("it has not answered for {} s", patience.as_secs()))
    }
}

impl Rows<'_> {
    /// The results of a procedure, or of several statements, follow one another as if they were one.
    pub async fn next(&mut self) -> Result<Option<Bytes>, QueryError> {
        loop {
            if self.is_within_result {
                let packet = self.packet().await?;
                let Some(end) = as_end(&packet) else { return Ok(Some(packet)) };
                let (warnings, status) = match *end {
                    [low, high, status, ..] => (u16::from_le_bytes([low, high]), status),
                    _ => (0, 0),
                };
                self.end(Done { warnings, ..Done::default() }, status);
            } else if self.is_followed {
                self.begin().await?;
            } else {
                return Ok(None);
            }
        }
    }

    async fn begin(&mut self) -> Result<(), QueryError> {
        let packet = self.packet().await?;
        let side = self.connection.packets.side;
        match &packet[..] {
            [OK, rest @ ..] => {
                let (done, status) = parse_done(rest).ok_or_else(|| side.broken("its answer is cut short"))?;
                self.end(done, status);
            }
            // The second asks for a file of ours, which no statement here offers.
            [] | [NULL | END, ..] => return Err(self.connection.packets.unexpected(&packet).into()),
            _ => {
                // The columns' descriptions end as the rows do.
                while as_end(&self.packet().await?).is_none() {}
                self.is_within_result = true;
            }
        }
        Ok(())
    }

    fn end(&mut self, done: Done, status: u8) {
        self.done.push(done);
        (self.is_within_result, self.is_followed) = (false, status & MORE_RESULTS != 0);
    }

    async fn packet(&mut self) -> Result<Bytes, QueryError> {
        let packet = loop {
            if let Some(packet) = self.connection.packets.buffered()? {
                break packet;
            }
            let filled = tokio::time::timeout(self.patience, self.connection.packets.fill()).await;
            filled.map_err(|_| self.connection.silent(self.patience))??;
        };
        match &packet[..] {
            [ERROR, low, high, b'#', _, _, _, _, _, message @ ..] => Err(QueryError::Refused {
                code: u16::from_le_bytes([*low, *high]),
                message: String::from_utf8_lossy(message).into_owned(),
            }),
            [ERROR, ..] => Err(self.connection.packets.unexpected(&packet).into()),
            _ => Ok(packet),
        }
    }
}

fn as_end(packet: &[u8]) -> Option<&[u8]> {
    packet.strip_prefix(&[END]).filter(|_| packet.len() <= LONGEST_END)
}

/// Gives the low byte of the status too.
fn parse_done(packet: &[u8]) -> Option<(Done, u8)> {
    let mut rest = ParseBuf(packet);
    let (affected, _insert_id) = (rest.checked_eat_lenenc_int()?, rest.checked_eat_lenenc_int()?);
    let (status, warnings) = (rest.checked_eat_u16_le()?, rest.checked_eat_u16_le()?);
    let info = String::from_utf8_lossy(rest.checked_eat_lenenc_str().unwrap_or_default()).into_owned();
    Some((Done { affected, warnings, info, rows: Vec::new() }, status as u8))
}

/// The cells of a row, with `None` for NULL. An error is the last item.
pub fn cells(packet: &[u8]) -> impl Iterator<Item = Result<Option<&[u8]>, &'static str>> {
    let mut rest = ParseBuf(packet);
    std::iter::from_fn(move || match rest.0 {
        [] => None,
        [NULL, after @ ..] => {
            rest = ParseBuf(after);
            Some(Ok(None))
        }
        _ => Some(rest.checked_eat_lenenc_str().map(Some).ok_or_else(|| {
            rest = ParseBuf(&[]);
            "the server sent a row that is cut short"
        })),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_that_is_cut_short_is_noticed() {
        let answer = [0xfc, 0x10, 0x27, 7, MORE_RESULTS, 0, 2, 0, 2, b'o', b'k'];
        assert_eq!(
            parse_done(&answer),
            Some((Done { affected: 10_000, warnings: 2, info: "ok".into(), rows: Vec::new() }, MORE_RESULTS))
        );
        assert!((0..8).all(|length| parse_done(&answer[..length]).is_none()));

        let row = Vec::from_iter(cells(&[1, b'a', NULL, 0, 5, b'b']));
        assert!(matches!(row[..], [Ok(Some(b"a")), Ok(None), Ok(Some(b"")), Err(_)]), "{row:?}");
    }
}
