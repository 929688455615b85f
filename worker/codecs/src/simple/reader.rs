//! Reads messages back, with the schemas that earlier ones have brought.

use std::collections::HashMap;

use changefeed_crds::settings::{CodecSettings, SimpleSettings};
use changefeed_model::TableName;

use super::held::{Event, Held};
use super::message::{Received, UntypedRow, Wire};
use super::schema::TableSchema;
use super::values::Types;
use crate::decode::{Reader, Result};
use crate::{DecodeError, Decoded, DecodedDdl, DecodedOp, DecodedRow};

pub struct SimpleReader {
    wire: Wire,
    /// By version. Old ones stay, since a restarted feed and a slower partition both bring their rows again.
    known: HashMap<TableName, HashMap<u64, Types>>,
    held: Held,
}

impl SimpleReader {
    pub fn new(settings: &SimpleSettings, codec: &CodecSettings) -> Self {
        Self { wire: Wire::of(settings, codec), known: HashMap::new(), held: Held::default() }
    }

    fn take_in(&mut self, event: Option<Event>, schemas: Vec<TableSchema>, bytes: usize) -> Result<Vec<Decoded>> {
        let known = |name: &TableName, version: u64| self.known.get(name)?.get(&version);
        let new: Vec<_> = (schemas.into_iter().filter(|schema| known(&schema.name(), schema.version).is_none()))
            .map(|schema| (schema.name(), schema.version, Types::of(schema)))
            .collect();
        let passed = self.held.advance(event, bytes, !new.is_empty(), |row| {
            let learned = new.iter().find(|(name, version, _)| *name == row.name && *version == row.schema_version);
            learned.map(|(_, _, types)| types).or_else(|| known(&row.name, row.schema_version))
        })?;
        for (name, version, types) in new {
            self.known.entry(name).or_default().entry(version).or_insert(types);
        }
        Ok(passed)
    }
}

impl Reader for SimpleReader {
    fn read(&mut self, _key: Option<&[u8]>, value: Option<&[u8]>) -> Result<Vec<Decoded>> {
        let (received, bytes) = self.wire.read(value.ok_or_else(|| DecodeError::malformed("it has no value"))?)?;
        match received {
            Received::Row(UntypedRow { op, name, commit_ts, claim: Some(claim), .. }) if !claim.is_empty() => {
                let stub = DecodedRow::new(op, name.schema, name.table, commit_ts);
                Ok(vec![Decoded::Row(DecodedRow { key_only: true, claim: Some(claim), ..stub })])
            }
            Received::Row(row) => {
                check_images(&row)?;
                self.take_in(Some(Event::Row(row)), Vec::new(), bytes)
            }
            Received::Watermark(commit_ts) => {
                self.take_in(Some(Event::Ready(Decoded::Watermark { commit_ts })), Vec::new(), bytes)
            }
            Received::Ddl { sql, commit_ts, table, previous } => {
                // A statement about a database names it only in its text.
                let name = table.as_ref().map_or_else(|| TableName::new("", ""), TableSchema::name);
                let ddl = Decoded::Ddl(DecodedDdl { schema: name.schema, table: name.table, commit_ts, sql });
                self.take_in(Some(Event::Ready(ddl)), table.into_iter().chain(previous).collect(), bytes)
            }
            Received::Bootstrap(schema) => {
                let columns = schema.columns.iter().map(|column| column.name.clone()).collect();
                let bootstrap =
                    Decoded::Bootstrap { schema: schema.schema.clone(), table: schema.table.clone(), columns };
                Ok([bootstrap].into_iter().chain(self.take_in(None, vec![schema], bytes)?).collect())
            }
        }
    }

    fn held_back(&self) -> usize {
        self.held.rows()
    }
}

pub fn check_images(row: &UntypedRow) -> Result<()> {
    if row.data.is_some() != (row.op != DecodedOp::Delete) || row.old.is_some() != (row.op != DecodedOp::Insert) {
        return Err(DecodeError::malformed("an INSERT has only data, a DELETE only old, and an UPDATE both"));
    }
    Ok(())
}
