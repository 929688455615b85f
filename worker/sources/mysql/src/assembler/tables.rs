//! Matches table-map events with definitions, once for each table version, and decodes rows by them.

use std::collections::HashMap;

use bytes::Bytes;
use changefeed_crds::filter::TableFilter;
use changefeed_model::{Catalog, Fault, Origin, Reason, Result, RowBatch, TableName};
use changefeed_mysql_binlog::{RowDecoder, RowsEvent, TableMap, TableMapEvent};

use crate::errors::from_binlog;

/// The server gives a table a new id each time it opens it again, so old entries pile up.
const MAX_ENTRIES: usize = 50_000;

pub(super) struct Tables {
    by_id: HashMap<u64, Mapped>,
    lower_case_names: bool,
}

struct Mapped {
    body: Box<[u8]>,
    layout: Layout,
}

enum Layout {
    Captured(TableName, RowDecoder),
    Uncaptured(TableMap),
}

pub(super) enum Rows {
    Captured(RowBatch),
    Uncaptured(usize),
}

impl Tables {
    pub(super) fn new(lower_case_names: bool) -> Self {
        Self { by_id: HashMap::new(), lower_case_names }
    }

    /// Returns the table's name if it is captured and the catalog has no definition of it.
    pub(super) fn map(
        &mut self,
        event: &TableMapEvent,
        catalog: &Catalog,
        filter: &TableFilter,
    ) -> Result<Option<TableName>> {
        if self.by_id.get(&event.table_id).is_some_and(|mapped| *mapped.body == *event.body) {
            return Ok(None);
        }
        self.by_id.remove(&event.table_id);
        // What is kept must not borrow from the read buffer.
        let own = TableMapEvent { table_id: event.table_id, body: Bytes::copy_from_slice(&event.body) };
        let map = TableMap::parse(&own).map_err(from_binlog)?;
        let mut name = map.name.clone();
        if self.lower_case_names {
            name = TableName::new(name.schema.to_lowercase(), name.table.to_lowercase());
        }
        let layout = if filter.matches(&name.schema, &name.table) {
            let Some(table) = catalog.known(&name) else { return Ok(Some(name)) };
            Layout::Captured(name, RowDecoder::new(&map, table.clone()).map_err(from_binlog)?)
        } else {
            Layout::Uncaptured(map)
        };
        self.by_id.insert(event.table_id, Mapped { body: event.body[..].into(), layout });
        Ok(None)
    }

    pub(super) fn rows(&mut self, event: &RowsEvent, origin: impl FnOnce() -> Origin) -> Result<Rows> {
        match self.by_id.get_mut(&event.table_id).map(|mapped| &mut mapped.layout) {
            None => {
                Err(Fault::new(Reason::ErrBinlogCorrupt, "the binlog has rows of a table that it has not described"))
            }
            // Rows that cannot be told apart count as one, the same way at every replay.
            Some(Layout::Uncaptured(map)) => Ok(Rows::Uncaptured(map.count_rows(event).unwrap_or(1))),
            Some(Layout::Captured(name, _)) if !event.is_full_image() => Err(Fault::new(
                Reason::ErrUnsupportedEvent,
                format!("a change to {name} was logged without some columns, because binlog_row_image was not FULL"),
            )
            .with_remedy(format!(
                "Stop the writer from setting binlog_row_image. {}",
                Reason::ErrUnsupportedDdl.remedy()
            ))),
            Some(Layout::Captured(_, decoder)) => {
                decoder.decode(event, origin()).map(Rows::Captured).map_err(from_binlog)
            }
        }
    }

    /// Call it when definitions change.
    pub(super) fn clear(&mut self) {
        self.by_id.clear();
    }

    pub(super) fn end_transaction(&mut self) {
        if self.by_id.len() > MAX_ENTRIES {
            self.clear();
        }
    }
}
