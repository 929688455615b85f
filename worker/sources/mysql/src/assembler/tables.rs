//! Matches table-map events with definitions, once for each table version, and decodes rows by them.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use changefeed_crds::filter::TableFilter;
use changefeed_model::{Catalog, Fault, Origin, Reason, Result, RowBatch, TableName};
use changefeed_mysql_binlog::{CodeTables, RowDecoder, RowsEvent, Sifted, TableMap, TableMapEvent};
use changefeed_mysql_ddl::Session;

use crate::errors::from_binlog;
use crate::lookup::{Found, Missing};
use crate::share::Holder;
use crate::{definitions, labels};

/// The server gives a table a new id each time it opens it again, so old entries pile up.
const MAX_ENTRIES: usize = 50_000;
/// Rows that are put off keep their read buffers alive, with all other events in those.
pub(super) const MAX_PUT_OFF_BYTES: usize = 2 << 20;

pub(super) struct Tables {
    by_id: HashMap<u64, Mapped>,
    /// Rows of the open transaction that are not this worker's to deliver. They matter only to the ordinals of later
    /// rows, so most are never counted.
    put_off: Vec<RowsEvent>,
    /// Of the log, since the first of them.
    put_off_bytes: usize,
    /// How many rows those had that could be put off no longer.
    counted: u64,
    code_tables: CodeTables,
    lower_case_names: bool,
    mariadb: bool,
}

struct Mapped {
    /// A copy, so that it keeps no read buffer alive.
    body: Bytes,
    map: TableMap,
    name: TableName,
    role: Role,
    /// Made at the first rows, since a map also lists tables that a statement leaves unchanged.
    decoder: Option<RowDecoder>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Own,
    /// With several workers, any other table, captured or not.
    Foreign,
    Uncaptured,
}

pub(super) enum Rows {
    Captured(RowBatch),
    /// Of a table whose log holds more than a query shows. Each logged row has an ordinal, delivered or not.
    Sifted(Sifted),
    LeftOut(usize),
    Waiting(Missing),
}

impl Tables {
    pub(super) fn new(&Session { lower_case_names, mariadb, .. }: &Session) -> Self {
        let (by_id, put_off, put_off_bytes, counted, code_tables) = Default::default();
        Self { by_id, put_off, put_off_bytes, counted, code_tables, lower_case_names, mariadb }
    }

    pub(super) fn map(&mut self, event: &TableMapEvent, filter: &TableFilter, holder: &Holder) -> Result<()> {
        if self.by_id.get(&event.table_id).is_some_and(|mapped| mapped.body == event.body) {
            return Ok(());
        }
        let own = TableMapEvent { table_id: event.table_id, body: Bytes::copy_from_slice(&event.body) };
        let map = TableMap::parse(&own).map_err(from_binlog)?;
        let name = table_name(&map, self.lower_case_names);
        let role = match filter.matches(&name.schema, &name.table) {
            true if holder.holds(&name) => Role::Own,
            _ if holder.is_whole() => Role::Uncaptured,
            _ => Role::Foreign,
        };
        if self.by_id.contains_key(&event.table_id) {
            self.counted = self.count_put_off();
        }
        self.by_id.insert(event.table_id, Mapped { body: own.body, map, name, role, decoder: None });
        Ok(())
    }

    pub(super) fn name(&self, table_id: u64) -> Option<&TableName> {
        self.by_id.get(&table_id).map(|mapped| &mapped.name)
    }

    /// Returns whether the rows are foreign, or not `is_due`, and need no look for now.
    #[inline]
    pub(super) fn put_off(&mut self, event: &RowsEvent, is_due: bool) -> bool {
        let can_wait = |Mapped { role, map, .. }: &Mapped| {
            (*role == Role::Foreign || !is_due) && !(self.mariadb && map.has_old_times())
        };
        let waits = self.by_id.get(&event.table_id).is_some_and(can_wait);
        if waits {
            self.put_off.push(event.clone());
        }
        waits
    }

    /// Accounts for an event of the open transaction, of any kind.
    #[inline]
    pub(super) fn weigh(&mut self, bytes: usize) {
        self.put_off_bytes += if self.put_off.is_empty() { 0 } else { bytes };
        if self.put_off_bytes > MAX_PUT_OFF_BYTES {
            self.counted = self.count_put_off();
        }
    }

    /// The ordinals that the rows take which were put off since the last call.
    #[inline]
    pub(super) fn count_put_off(&mut self) -> u64 {
        let count = |event: RowsEvent| self.by_id.get(&event.table_id)?.map.count_rows(&event);
        let rows: usize = self.put_off.drain(..).map(|event| count(event).unwrap_or(1)).sum();
        self.put_off_bytes = 0;
        std::mem::take(&mut self.counted) + rows as u64
    }

    pub(super) fn rows(
        &mut self,
        event: &RowsEvent,
        is_due: bool,
        catalog: &Catalog,
        origin: impl FnOnce() -> Origin,
    ) -> Result<Rows> {
        let Some(Mapped { map, name, role, decoder, .. }) = self.by_id.get_mut(&event.table_id) else {
            return Err(Fault::new(
                Reason::ErrBinlogCorrupt,
                "the binlog has rows of a table that it has not described",
            ));
        };
        if *role != Role::Own || !is_due {
            let table = (self.mariadb && map.has_old_times()).then(|| catalog.known(name)).flatten();
            let count = table.map_or_else(|| map.count_rows(event), |table| map.count_rows_of(table, event));
            // Rows that cannot be told apart count as one, the same way at every replay.
            return Ok(Rows::LeftOut(count.unwrap_or(1)));
        }
        if !event.is_full_image() {
            let message =
                format!("a change to {name} was logged without some columns, because binlog_row_image was not FULL");
            let remedy =
                format!("Stop the writer from setting binlog_row_image. {}", Reason::ErrUnsupportedDdl.remedy());
            return Err(Fault::new(Reason::ErrUnsupportedEvent, message).with_remedy(remedy));
        }
        let decoder = match decoder {
            Some(decoder) => decoder,
            None => {
                let table = &match definitions::for_rows(catalog, name, map, self.mariadb) {
                    Ok(table) => table,
                    Err(unknown) => return Ok(Rows::Waiting(Missing::Definition(name.clone(), unknown))),
                };
                if let Some(charset) = self.code_tables.missing(table) {
                    return Ok(Rows::Waiting(Missing::CodeTable(charset)));
                }
                decoder
                    .insert(RowDecoder::with_code_tables(map, table.clone(), &self.code_tables).map_err(from_binlog)?)
            }
        };
        let (checked, rows) = if decoder.must_sift() {
            let sifted = decoder.sift(event, &origin()).map_err(from_binlog)?;
            (sifted.runs.iter().try_for_each(|(_, batch)| labels::check(batch)), Rows::Sifted(sifted))
        } else {
            let batch = decoder.decode(event, origin()).map_err(from_binlog)?;
            (labels::check(&batch), Rows::Captured(batch))
        };
        Ok(match checked {
            Ok(()) => rows,
            Err(doubt) => Rows::Waiting(Missing::Definition(name.clone(), doubt)),
        })
    }

    pub(super) fn learn(&mut self, found: Found, catalog: &mut Arc<Catalog>) {
        match found {
            Found::Definition(name, entry) => {
                Arc::make_mut(catalog).tables.insert(name, entry);
                self.forget_definitions();
            }
            Found::CodeTable(table) => self.code_tables.insert(table),
        }
    }

    /// Call it when definitions change.
    pub(super) fn forget_definitions(&mut self) {
        self.by_id.values_mut().for_each(|mapped| mapped.decoder = None);
    }

    pub(super) fn end_transaction(&mut self) {
        self.put_off.clear();
        (self.put_off_bytes, self.counted) = (0, 0);
        if self.by_id.len() > MAX_ENTRIES {
            self.by_id.clear();
        }
    }
}

/// As the catalog and the filter know it.
pub(crate) fn table_name(map: &TableMap, lower_case_names: bool) -> TableName {
    let TableName { schema, table } = &map.name;
    if lower_case_names { TableName::new(schema.to_lowercase(), table.to_lowercase()) } else { map.name.clone() }
}
