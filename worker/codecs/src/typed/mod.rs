//! Reads messages as typed rows, for the Kafka source. Each protocol's own part is the `typed` in its folder.
//!
//! No value changes on the way. A column gets the widest type that fits what its message says, a value that its type
//! cannot hold exactly is refused, and a message is refused with any part of it. What a reader remembers only saves
//! work, but for the schemas that it is told of.

mod conform;
pub mod declaration;
mod json;
pub mod number;
pub mod sent;
pub mod shape;
pub mod statement;
mod time;
pub mod value;

use std::sync::Arc;

use changefeed_crds::settings::{CodecSettings, Protocol};
use changefeed_model::{
    MessageFormat, MessageReader, Need, Origin, ReadRows, Reading, RowBatch, TableDef, TableName, Tso, Unread,
};

use crate::DecodeError;
use crate::decode::claim::Claims;

pub type Result<T> = std::result::Result<T, Unread>;

pub fn malformed(why: impl Into<String>) -> Unread {
    Unread::Malformed(why.into())
}

impl From<DecodeError> for Unread {
    fn from(error: DecodeError) -> Self {
        match error {
            DecodeError::Malformed(why) => Self::Malformed(why),
            DecodeError::UnknownOp(op) => Self::UnknownOp(op),
            DecodeError::Needs(crate::Need::Schema(id)) => Self::Needs(Need::Schema(id)),
            DecodeError::Needs(crate::Need::Claim(name)) => Self::Needs(Need::Claim(name)),
        }
    }
}

/// One protocol's part.
pub trait Reader: Send {
    fn read(&mut self, key: Option<&[u8]>, value: Option<&[u8]>, origin: &Origin) -> Result<Vec<Part>>;

    /// The answer to `Need::Schema`.
    fn learn(&mut self, _id: u32, _schema: &str) -> Result<()> {
        Ok(())
    }
}

#[allow(clippy::large_enum_variant, reason = "nearly all are readings")]
pub enum Part {
    Read(Reading),
    /// A stub, with the location of the whole message.
    Claim(String),
    /// Rows that could not be typed.
    Unfit {
        table: TableName,
        tso: Option<Tso>,
        why: Unread,
    },
}

impl Part {
    /// The outcome of typing the rows of that database and table.
    pub fn of_table((schema, table): (&str, &str), tso: Option<Tso>, rows: Result<ReadRows>) -> Self {
        rows.map_or_else(|why| Self::Unfit { table: TableName::new(schema, table), tso, why }, Self::from)
    }
}

impl From<Reading> for Part {
    fn from(reading: Reading) -> Self {
        Self::Read(reading)
    }
}

impl From<ReadRows> for Part {
    fn from(rows: ReadRows) -> Self {
        Self::Read(Reading::Rows(rows))
    }
}

/// Whole rows of an inferred table.
pub fn rows(batch: RowBatch, tso: Option<Tso>, millis: Option<u64>) -> ReadRows {
    let of_time = millis.filter(|&millis| millis <= Tso(u64::MAX).millis()).map(Tso::from_millis);
    let commit_ts = tso.or(of_time).unwrap_or_default();
    let (is_declared, is_key_only) = Default::default();
    ReadRows { batch, commit_ts, start_ts: commit_ts, has_tso: tso.is_some(), is_declared, is_key_only }
}

/// An update that `lacks_old_row` is read as an insert. Without a key that would add a second row.
pub fn require_key(batch: RowBatch, lacks_old_row: bool) -> Result<RowBatch> {
    if lacks_old_row && batch.table().handle_key().is_empty() {
        let table = batch.table().name.to_string();
        return Err(malformed(format!(
            "an update of {table:.130?} has neither its old row nor a key; have the writer send old rows"
        )));
    }
    Ok(batch)
}

pub struct Format {
    pub protocol: Protocol,
    pub codec: CodecSettings,
}

impl MessageFormat for Format {
    fn reader(&self) -> Box<dyn MessageReader> {
        let reader = crate::typed_reader(&self.protocol, &self.codec);
        Box::new(Redeeming { reader, claims: Claims::new(&self.codec), tolerates: Box::new(|_| false) })
    }

    fn conform(&self, batch: &RowBatch, declared: &Arc<TableDef>) -> std::result::Result<RowBatch, String> {
        conform::rows(&self.protocol, batch, declared)
    }
}

/// Puts each claim's rows in the place of its stub.
struct Redeeming {
    reader: Box<dyn Reader>,
    claims: Claims,
    tolerates: Box<dyn Fn(&TableName) -> bool + Send>,
}

impl Redeeming {
    fn redeem(&mut self, key: Option<&[u8]>, value: Option<&[u8]>, origin: &Origin) -> Result<Vec<Reading>> {
        let parts = self.reader.read(key, value, origin)?;
        let mut readings = Vec::with_capacity(parts.len());
        for part in parts {
            let Part::Claim(location) = part else {
                readings.extend(self.take(part, origin)?);
                continue;
            };
            for part in self.claims.open(&location, key, |key, value| self.reader.read(key, value, origin))?? {
                if !matches!(part, Part::Read(Reading::Rows(_)) | Part::Unfit { .. }) {
                    return Err(malformed(format!("the claim {location:.300?} holds something else than a row")));
                }
                readings.extend(self.take(part, origin)?);
            }
        }
        Ok(readings)
    }

    fn take(&self, part: Part, origin: &Origin) -> Result<Option<Reading>> {
        match part {
            Part::Read(reading) => Ok(Some(reading)),
            Part::Unfit { table, tso, .. } if (self.tolerates)(&table) => {
                Ok(tso.map(|tso| Reading::Rows(ReadRows::stand_in(table, tso, origin.clone()))))
            }
            Part::Unfit { why, .. } => Err(why),
            Part::Claim(location) => Err(Unread::Needs(Need::Claim(location))),
        }
    }
}

impl MessageReader for Redeeming {
    fn read(&mut self, key: Option<&[u8]>, value: Option<&[u8]>, origin: &Origin) -> Result<Vec<Reading>> {
        let outcome = self.redeem(key, value, origin);
        if !matches!(outcome, Err(Unread::Needs(_))) {
            self.claims.clear();
        }
        outcome
    }

    fn supply(&mut self, need: Need, content: Vec<u8>) -> Result<()> {
        match need {
            Need::Schema(id) => {
                let text = str::from_utf8(&content).map_err(|_| malformed(format!("schema {id} is not UTF-8")))?;
                self.reader.learn(id, text)
            }
            Need::Claim(name) => Ok(self.claims.supply(name, content)?),
            Need::Definition { .. } => Err(Unread::Needs(need)),
        }
    }

    fn tolerate(&mut self, tables: Box<dyn Fn(&TableName) -> bool + Send>) {
        self.tolerates = tables;
    }
}

/// For a protocol that no topic has.
pub struct NoMessages;

impl Reader for NoMessages {
    fn read(&mut self, _: Option<&[u8]>, _: Option<&[u8]>, _: &Origin) -> Result<Vec<Part>> {
        Err(malformed("the protocol is not one of Kafka's topics"))
    }
}
