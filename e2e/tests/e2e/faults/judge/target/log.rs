//! Reads the bank's tables from the files of a MySQL 8 binlog, with nothing of the product's.
//!
//! It needs no server, so it goes on while the target is down. It takes only whole transactions, which a crash keeps.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::{Entry, Write};
use crate::faults::judge::message::{Row, Table};

const MAGIC_BYTES: u64 = 4;
const HEADER_BYTES: usize = 19;
const CHECKSUM_BYTES: usize = 4;

const QUERY: u8 = 2;
const COMMIT: u8 = 16;
const TABLE_MAP: u8 = 19;
const INSERT: u8 = 30;
const UPDATE: u8 = 31;
const DELETE: u8 = 32;

const INT: u8 = 3;
const BIGINT: u8 = 8;
const TEXT: u8 = 252;

pub struct Log {
    folder: PathBuf,
    bank: String,
    checkpoints: String,
    number: u32,
    offset: u64,
}

enum Mapped {
    /// With the types of its columns.
    Bank(Table, Vec<u8>),
    Checkpoints,
    Other,
}

impl Log {
    /// The names are those of two databases.
    pub fn new(folder: PathBuf, bank: String, checkpoints: String) -> Self {
        Self { folder, bank, checkpoints, number: 1, offset: MAGIC_BYTES }
    }

    /// What was committed since the last call.
    pub fn read(&mut self) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        loop {
            let path = |number: u32| self.folder.join(format!("binlog.{number:06}"));
            let is_closed = path(self.number + 1).exists();
            let (mut file, mut bytes) = (File::open(path(self.number))?, Vec::new());
            file.seek(SeekFrom::Start(self.offset))?;
            file.read_to_end(&mut bytes)?;
            self.offset += self.parse(&bytes, &mut entries)? as u64;
            if !is_closed {
                return Ok(entries);
            }
            (self.number, self.offset) = (self.number + 1, MAGIC_BYTES);
        }
    }

    /// Returns how many bytes lie up to the end of the last whole transaction.
    fn parse(&self, bytes: &[u8], entries: &mut Vec<Entry>) -> Result<usize> {
        let (mut at, mut done, mut tables) = (0, 0, HashMap::new());
        let (mut writes, mut checkpoint) = (Vec::new(), None);
        while let Some(header) = bytes.get(at..at + HEADER_BYTES) {
            let (kind, size) = (header[4], Cursor(&header[9..]).number(4)? as usize);
            let Some(body) =
                bytes.get(at + HEADER_BYTES..at + size - CHECKSUM_BYTES).filter(|_| at + size <= bytes.len())
            else {
                break;
            };
            at += size;
            let mut body = Cursor(body);
            match kind {
                QUERY => {
                    let (database, sql) = query(body)?;
                    // These lie inside a transaction, whose end may not be in the file yet.
                    if sql == "BEGIN" || sql.starts_with("SAVEPOINT") || sql.starts_with("ROLLBACK TO") {
                        continue;
                    }
                    if database == self.bank || sql.contains(&self.bank) {
                        entries.push(Entry::Statement(sql));
                    }
                    done = at;
                }
                TABLE_MAP => _ = tables.insert(body.number(6)?, self.table(body)?),
                INSERT | UPDATE | DELETE => match tables.get(&body.number(6)?).context("rows have no table map")? {
                    Mapped::Bank(table, types) => rows(kind, *table, types, body, &mut writes)?,
                    Mapped::Checkpoints if kind != DELETE => checkpoint = checkpoint_time(body.0).or(checkpoint),
                    _ => {}
                },
                COMMIT => {
                    entries.push(Entry::Transaction {
                        writes: std::mem::take(&mut writes),
                        checkpoint: checkpoint.take(),
                    });
                    done = at;
                }
                _ => {}
            }
        }
        Ok(done)
    }

    fn table(&self, mut body: Cursor) -> Result<Mapped> {
        body.take(2)?;
        let (database, _, name, _) = (body.counted(1)?, body.take(1)?, body.counted(1)?, body.take(1)?);
        let table = Table::ALL.into_iter().find(|table| table.name().as_bytes() == name);
        Ok(match table {
            Some(table) if database == self.bank.as_bytes() => Mapped::Bank(table, body.counted(1)?.to_vec()),
            _ if database == self.checkpoints.as_bytes() => Mapped::Checkpoints,
            _ => Mapped::Other,
        })
    }
}

/// The session's database, and the text.
fn query(mut body: Cursor) -> Result<(String, String)> {
    let (_, length, _, _) = (body.take(8)?, body.number(1)?, body.take(2)?, body.counted(2)?);
    let (database, _) = (body.take(length as usize)?, body.take(1)?);
    Ok((String::from_utf8_lossy(database).into_owned(), String::from_utf8_lossy(body.0).into_owned()))
}

/// No table has more than eight columns, so each bitmap is one byte.
fn rows(kind: u8, table: Table, types: &[u8], mut body: Cursor, writes: &mut Vec<Write>) -> Result<()> {
    let (_flags, extra) = (body.take(2)?, body.number(2)? as usize);
    body.take(extra - 2 + if kind == UPDATE { 3 } else { 2 })?;
    while !body.0.is_empty() {
        let before = (kind != INSERT).then(|| image(types, &mut body)).transpose()?;
        let after = (kind != DELETE).then(|| image(types, &mut body)).transpose()?;
        writes.push(Write { table, before, after });
    }
    Ok(())
}

fn image(types: &[u8], body: &mut Cursor) -> Result<Row> {
    let (nulls, mut numbers, mut mark) = (body.number(1)?, Vec::new(), None);
    for (position, &kind) in types.iter().enumerate() {
        match kind {
            _ if nulls >> position & 1 == 1 => bail!("a column is NULL"),
            INT => mark = Some(body.number(4)? as usize),
            BIGINT => numbers.push(body.number(8)? as i64),
            TEXT => _ = body.counted(3)?,
            other => bail!("a column has the type {other}"),
        }
    }
    let [id, version, amount, seal] = numbers[..] else { bail!("the columns have the types {types:?}") };
    Ok(Row { id, version, amount, seal, mark })
}

/// Of the last record in these rows. Its own time follows its clock.
fn checkpoint_time(rows: &[u8]) -> Option<u64> {
    let text = String::from_utf8_lossy(rows);
    let time = text.rsplit_once(r#""clock":"#)?.1.split_once(r#""time_millis":"#)?.1;
    time.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
}

struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).context("an event ends early")
    }

    fn number(&mut self, width: usize) -> Result<u64> {
        Ok(self.take(width)?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// Bytes that follow their count.
    fn counted(&mut self, width: usize) -> Result<&'a [u8]> {
        let count = self.number(width)?;
        self.take(count as usize)
    }
}
