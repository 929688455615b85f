//! Checks an event's length and checksum, and tells its kind.
//!
//! No change can slip past: an event is `Ignorable` only if its type is on the list below, or if the
//! server flagged an unknown type as safe to ignore. Every other unknown one is `Unsupported`.

use bytes::{Buf, Bytes};
use changefeed_model::RowOp;

use super::rows::RowsFormat;
use super::{
    Dialect, Event, Group, GtidEvent, Header, MariadbGtidEvent, Payload, QueryEvent, RowsEvent, TableMapEvent, code,
    position,
};
use crate::cursor::Cursor;
use crate::error::{BinlogError, Result};
use crate::value::JsonStyle;

const CHECKSUM_LEN: usize = 4;
/// Part of the server version in a format description.
const MARIADB: &[u8] = b"MariaDB";
/// Set in a file's format description while the server writes to that file.
const FLAG_FILE_IN_USE: u16 = 0x01;
const FLAG_IGNORABLE: u16 = 0x80;

/// Reads the events of one stream or file, in order.
#[derive(Clone, Debug)]
pub struct EventReader {
    checksummed: bool,
    dialect: Dialect,
    json_style: JsonStyle,
}

impl EventReader {
    /// `checksummed` holds until the first format description event. A stream needs it for the
    /// artificial rotate event that comes before that one.
    pub fn new(checksummed: bool) -> Self {
        Self { checksummed, dialect: Dialect::Mysql, json_style: JsonStyle::default() }
    }

    /// Takes exactly one event. What is returned shares the event's buffer.
    pub fn read(&mut self, event: Bytes) -> Result<(Header, Event), BinlogError> {
        let header = Header::parse(&event).map_err(|error| error.within("header"))?;
        match self.body(&header, event).and_then(|body| parse(&header, body, self.dialect)) {
            Ok(mut event) => {
                if let Event::Rows(rows) = &mut event {
                    rows.json_style = self.json_style;
                }
                if let Event::MariadbGtid(opening) = &event {
                    self.dialect = Dialect::Mariadb(opening.group);
                }
                Ok((header, event))
            }
            Err(error) => Err(error.within(format_args!("type {}, ending at {}", header.type_code, header.end_offset))),
        }
    }

    /// What lies between the header and the checksum.
    fn body(&mut self, header: &Header, mut event: Bytes) -> Result<Bytes> {
        if event.len() as u64 != u64::from(header.size) {
            let (claimed, actual) = (header.size, event.len());
            return Err(BinlogError::corrupt(format_args!("it claims {claimed} bytes and has {actual}")));
        }
        if header.type_code == code::FORMAT_DESCRIPTION {
            self.checksummed = describes_checksums(header, &event)?;
            let mariadb = event.windows(MARIADB.len()).any(|text| text == MARIADB);
            self.dialect = if mariadb { Dialect::Mariadb(Group::Statement) } else { Dialect::Mysql };
            let version = &event[Header::LEN + size_of::<u16>()..];
            self.json_style = if version.starts_with(b"5.") { JsonStyle::Mysql5 } else { JsonStyle::Mysql8 };
        } else if self.checksummed {
            let (covered, checksum) = split_checksum(&event)?;
            compare_checksums(crc32fast::hash(covered), checksum)?;
            event.truncate(event.len() - CHECKSUM_LEN);
        }
        event.advance(Header::LEN);
        Ok(event)
    }
}

pub(super) fn parse(header: &Header, body: Bytes, dialect: Dialect) -> Result<Event> {
    let rows = |body, op, format| RowsEvent::parse(body, op, format).map(Event::Rows);
    let compressed_rows = |body, op| RowsEvent::parse(body, op, RowsFormat::V1)?.inflate().map(Event::Rows);
    let unsupported = |what: &str| Ok(Event::Unsupported { what: what.to_owned() });
    match header.type_code {
        code::GTID => GtidEvent::parse(&body, false).map(Event::Gtid),
        code::ANONYMOUS_GTID => GtidEvent::parse(&body, true).map(Event::Gtid),
        code::TAGGED_GTID => GtidEvent::parse_tagged(&body).map(Event::Gtid),
        code::MARIADB_GTID => MariadbGtidEvent::parse(header, &body).map(Event::MariadbGtid),
        code::QUERY => QueryEvent::parse(header, body, dialect).map(Event::Query),
        code::COMPRESSED_QUERY => QueryEvent::parse(header, body, dialect)?.inflate().map(Event::Query),
        code::TABLE_MAP => TableMapEvent::parse(body).map(Event::TableMap),
        code::WRITE_ROWS => rows(body, RowOp::Insert, RowsFormat::V2),
        code::UPDATE_ROWS => rows(body, RowOp::Update, RowsFormat::V2),
        code::DELETE_ROWS => rows(body, RowOp::Delete, RowsFormat::V2),
        code::PARTIAL_UPDATE_ROWS => rows(body, RowOp::Update, RowsFormat::PartialJson),
        code::WRITE_ROWS_V1 => rows(body, RowOp::Insert, RowsFormat::V1),
        code::UPDATE_ROWS_V1 => rows(body, RowOp::Update, RowsFormat::V1),
        code::DELETE_ROWS_V1 => rows(body, RowOp::Delete, RowsFormat::V1),
        code::COMPRESSED_WRITE_ROWS_V1 => compressed_rows(body, RowOp::Insert),
        code::COMPRESSED_UPDATE_ROWS_V1 => compressed_rows(body, RowOp::Update),
        code::COMPRESSED_DELETE_ROWS_V1 => compressed_rows(body, RowOp::Delete),
        code::XID => Ok(Event::Xid),
        code::FORMAT_DESCRIPTION => Ok(Event::FormatDescription),
        code::ROTATE => position::rotate(&body),
        code::HEARTBEAT => position::heartbeat(header, &body, dialect),
        code::HEARTBEAT_V2 => position::heartbeat_v2(&body),
        code::PREVIOUS_GTIDS
        | code::STOP
        | code::ROWS_QUERY
        | code::INTVAR
        | code::RAND
        | code::USER_VAR
        | code::VIEW_CHANGE
        | code::TRANSACTION_CONTEXT
        | code::ANNOTATE_ROWS
        | code::BINLOG_CHECKPOINT
        | code::GTID_LIST
        | code::START_ENCRYPTION
        | code::IGNORABLE => Ok(Event::Ignorable),
        code::XA_PREPARE => Ok(Event::XaPrepare { one_phase: body.first().is_some_and(|&flag| flag != 0) }),
        code::TRANSACTION_PAYLOAD => Payload::parse(header, body).map(Event::Compressed),
        code::INCIDENT => unsupported("an incident, by which the server says that changes are missing from its log"),
        code::BEGIN_LOAD_QUERY | code::APPEND_BLOCK | code::EXECUTE_LOAD_QUERY | code::DELETE_FILE => {
            unsupported("a LOAD DATA that was logged as a statement (binlog_format)")
        }
        _ if header.flags & FLAG_IGNORABLE != 0 => Ok(Event::Ignorable),
        unknown => unsupported(&format!("an event of the unknown type {unknown}")),
    }
}

/// Reads a format description: whether its file has checksums, and that the layout is the known one.
fn describes_checksums(header: &Header, event: &[u8]) -> Result<bool> {
    /// The lengths of the fixed fields that the parsers here assume.
    const FIXED_LENGTHS: [(u8, u8); 4] =
        [(code::QUERY, 13), (code::ROTATE, 8), (code::TABLE_MAP, 8), (code::WRITE_ROWS, 10)];
    const SERVER_VERSION_AND_CREATION_TIME: usize = 50 + 4;

    // This event has room for a checksum even when the others have none.
    let (covered, checksum) = split_checksum(event)?;
    let (before_flags, body) = (&covered[..Header::LEN - 2], &covered[Header::LEN..]);
    let checksummed = match body.last() {
        Some(0) => false,
        Some(1) => true,
        _ => return Err(BinlogError::unsupported("the binlog's checksum algorithm is unknown")),
    };
    if checksummed {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(before_flags);
        hasher.update(&(header.flags & !FLAG_FILE_IN_USE).to_le_bytes());
        hasher.update(body);
        compare_checksums(hasher.finalize(), checksum)?;
    }

    let mut cursor = Cursor::new(body);
    let version = cursor.u16()?;
    cursor.take(SERVER_VERSION_AND_CREATION_TIME)?;
    let header_len = usize::from(cursor.u8()?);
    let as_assumed = |(code, len): &(u8, u8)| cursor.rest().get(usize::from(code - 1)) == Some(len);
    if version != 4 || header_len != Header::LEN || !FIXED_LENGTHS.iter().all(as_assumed) {
        return Err(BinlogError::unsupported("the binlog's format is not that of MySQL 5.6 and later"));
    }
    Ok(checksummed)
}

fn split_checksum(event: &[u8]) -> Result<(&[u8], u32)> {
    match event.split_last_chunk::<CHECKSUM_LEN>() {
        Some((covered, checksum)) if covered.len() >= Header::LEN => Ok((covered, u32::from_le_bytes(*checksum))),
        _ => Err(BinlogError::corrupt("it has no room for its checksum")),
    }
}

fn compare_checksums(computed: u32, logged: u32) -> Result<()> {
    if computed != logged {
        return Err(BinlogError::corrupt(format_args!("its checksum is {computed:08x} and should be {logged:08x}")));
    }
    Ok(())
}
