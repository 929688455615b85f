//! A made-up binlog without GTIDs, of tables in `s` that have one INT column.

use changefeed_mysql_binlog::{Event, EventReader, Header};

use crate::assembler::tables::MAX_PUT_OFF_BYTES;

pub(super) const FILE: &str = "binlog.000001";
pub(super) const START: u64 = 200;
pub(super) const SECOND: u32 = 1_700_000_000;

/// Each event with the offset at which it begins.
#[derive(Default)]
pub(super) struct Log {
    pub(super) events: Vec<(u64, Header, Event)>,
    bytes: u64,
    rows: i32,
}

impl Log {
    pub(super) fn statement(&mut self, sql: &str) {
        self.open(sql);
    }

    /// `tables` has a letter for each statement, which inserts two rows. At a `_`, a long statement's text is logged.
    pub(super) fn transaction(&mut self, tables: &str) {
        self.open("BEGIN");
        self.inserts(tables);
        self.push(16, &[0; 8]);
    }

    pub(super) fn prepare(&mut self, xid: &str, tables: &str) {
        self.open(&format!("XA START {xid}"));
        self.inserts(tables);
        self.query(&format!("XA END {xid}"));
        self.push(38, &[0]);
    }

    fn open(&mut self, sql: &str) {
        self.push(34, &[0; 25]);
        self.query(sql);
    }

    fn query(&mut self, sql: &str) {
        self.push(2, &[&[0; 8][..], &[1, 0, 0, 0, 0], b"s\0", sql.as_bytes()].concat());
    }

    fn inserts(&mut self, tables: &str) {
        for table in tables.bytes() {
            if table == b'_' {
                self.push(29, &vec![0; MAX_PUT_OFF_BYTES]);
                continue;
            }
            let id_and_flags = [table, 0, 0, 0, 0, 0, 1, 0];
            self.push(19, &[&id_and_flags[..], &[1, b's', 0, 1, table, 0], &[1, 3, 0, 0]].concat());
            self.rows += 2;
            let rows = [self.rows - 1, self.rows].map(|id| [&[0][..], &id.to_le_bytes()].concat()).concat();
            self.push(30, &[&id_and_flags[..], &[2, 0, 1, 1], &rows].concat());
        }
    }

    fn push(&mut self, type_code: u8, body: &[u8]) {
        let (start, size) = (START + self.bytes, (Header::LEN + body.len()) as u32);
        self.bytes += u64::from(size);
        let [second, server, size, end] = [SECOND, 1, size, start as u32 + size].map(u32::to_le_bytes);
        let bytes = [&second[..], &[type_code], &server, &size, &end, &[0, 0], body].concat();
        let (header, event) = EventReader::new(false).read(bytes.into()).unwrap();
        self.events.push((start, header, event));
    }
}
