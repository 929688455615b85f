//! Reads the binlog from a connection, and hands over every event as the bytes that arrived.
//!
//! It shares the server peacefully. A server ends an older binlog connection that has the same replica
//! UUID or server id, so each connection takes random ones; and it does not register as a replica, so
//! failover tools do not take it for one.

mod catch_up;

use std::sync::Arc;

use bytes::{Buf, BufMut, Bytes};
use changefeed_model::{Reason, Result};
use changefeed_mysql_binlog::{Event, EventReader, Header, Inflater};
use changefeed_mysql_client::Connection;
use changefeed_mysql_client::packets::{COM_QUERY, END, OK, Packets, READ_BYTES};
use tokio::time::Instant;
use uuid::Uuid;

use self::catch_up::CatchUp;
use crate::cursor::{BinlogCursor, BinlogFile};
use crate::errors::from_binlog;
use crate::server::{patiently, patiently_since};

const COM_BINLOG_DUMP: u8 = 0x12;
const COM_BINLOG_DUMP_GTID: u8 = 0x1e;
const DUMP_NON_BLOCK: u16 = 0x01;
const DUMP_THROUGH_GTID: u16 = 0x04;
/// MariaDB leaves these events out otherwise, and offsets could not be counted. To MySQL the bit means something else.
const DUMP_ANNOTATIONS: u16 = 0x02;
/// To a replica that claims less, MariaDB sends stand-ins for its own events.
const MARIADB_KNOWS_GTIDS: u8 = 4;
pub(crate) const FIRST_EVENT_OFFSET: u64 = 4;
/// How long the server keeps a connection that is not read from, as behind a blocked sink.
pub(crate) const UNREAD_SECONDS: u64 = 600;
const HEARTBEAT_NANOS: u64 = 1_000_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Until {
    Forever,
    EndOfLog,
}

/// Asks for the log, since on MariaDB no statement needs just the privilege that this does.
pub(crate) async fn lacks_right_to_log(connection: Connection) -> bool {
    let oldest = Arc::new(BinlogFile { server_uuid: "".into(), name: "".into(), created: None });
    let first_event = async {
        let mut binlog = dump(connection, &BinlogCursor::in_file(oldest, FIRST_EVENT_OFFSET), Until::EndOfLog).await?;
        while matches!(binlog.next()?, Next::NotYet) {
            binlog.wait().await?;
        }
        Result::<()>::Ok(())
    };
    first_event.await.is_err_and(|fault| fault.reason == Reason::ErrSourceAccessDenied)
}

/// Asks for everything after `cursor`: by its GTIDs, or by file and offset.
pub(crate) async fn dump(connection: Connection, cursor: &BinlogCursor, until: Until) -> Result<Binlog> {
    let mut packets = connection.into_packets();
    let identity = Uuid::new_v4();
    // Naming CRC32 only says that we can verify checksums; each file says whether it has them.
    let mut set = format!(
        "SET @source_binlog_checksum = 'CRC32', @master_binlog_checksum = 'CRC32', \
         @source_heartbeat_period = {HEARTBEAT_NANOS}, @master_heartbeat_period = {HEARTBEAT_NANOS}, \
         @replica_uuid = '{identity}', @slave_uuid = '{identity}', \
         @mariadb_slave_capability = {MARIADB_KNOWS_GTIDS}, net_write_timeout = {UNREAD_SECONDS}"
    );
    // This overrides the request's file and offset. Strict mode has the server fail unless it finds each very GTID.
    if let Some(domains) = cursor.domains.as_ref().filter(|domains| domains.ask_by_gtid) {
        set += &format!(", @slave_connect_state = '{}', @slave_gtid_strict_mode = 1", domains.position);
    }
    let server_id = identity.as_fields().0 | 1 << 31;
    let flags = if until == Until::EndOfLog { DUMP_NON_BLOCK } else { 0 };
    let request = dump_request(cursor, server_id, flags);
    patiently(async {
        packets.command(&[&[COM_QUERY], set.as_bytes()].concat()).await?;
        let answer = packets.receive().await?;
        if answer.first() != Some(&OK) {
            return Err(packets.unexpected(&answer));
        }
        packets.command(&request).await
    })
    .await?;
    let (reader, inflater, catch_up) = (EventReader::new(true), Inflater::default(), CatchUp::to(cursor));
    Ok(Binlog { packets, reader, inflater, catch_up, given: 0, heard: Instant::now() })
}

fn dump_request(cursor: &BinlogCursor, server_id: u32, flags: u16) -> Vec<u8> {
    let mut request = Vec::new();
    if let Some(gtids) = &cursor.gtids {
        let encoded = gtids.to_set().encode();
        request.put_u8(COM_BINLOG_DUMP_GTID);
        request.put_u16_le(flags | DUMP_THROUGH_GTID);
        request.put_u32_le(server_id);
        request.put_u32_le(0);
        request.put_u64_le(FIRST_EVENT_OFFSET);
        request.put_u32_le(encoded.len() as u32);
        request.extend(encoded);
    } else {
        let (file, offset) =
            if cursor.is_by_gtid() { ("", FIRST_EVENT_OFFSET) } else { (&*cursor.file.name, cursor.offset) };
        let offset = u32::try_from(offset).unwrap_or(FIRST_EVENT_OFFSET as u32);
        request.put_u8(COM_BINLOG_DUMP);
        request.put_u32_le(offset);
        request.put_u16_le(if cursor.domains.is_some() { flags | DUMP_ANNOTATIONS } else { flags });
        request.put_u32_le(server_id);
        request.extend(file.as_bytes());
    }
    request
}

pub(crate) struct Binlog {
    packets: Packets,
    reader: EventReader,
    inflater: Inflater,
    /// The bytes of the events given out since the last wait.
    given: usize,
    catch_up: Option<CatchUp>,
    /// When bytes last arrived.
    heard: Instant,
}

pub(crate) enum Next {
    Event(Header, Event),
    /// Call `Binlog::wait`.
    NotYet,
    End,
}

impl Binlog {
    /// The next event among the bytes that have arrived. A compressed transaction is followed by its events.
    ///
    /// A few bytes can inflate to any size, so it also pauses after a buffer's worth of events, which lets
    /// the caller pass on what it has gathered.
    #[inline]
    pub(crate) fn next(&mut self) -> Result<Next> {
        if self.given > READ_BYTES {
            return Ok(Next::NotYet);
        }
        let (header, event) = match self.inflater.next_event().map_err(from_binlog)? {
            Some(inflated) => inflated,
            None => loop {
                let Some(mut packet): Option<Bytes> = self.packets.buffered()? else { return Ok(Next::NotYet) };
                match packet.first() {
                    Some(&OK) => packet.advance(1),
                    Some(&END) => return Ok(Next::End),
                    _ => return Err(self.packets.unexpected(&packet)),
                }
                let (header, mut event) = self.reader.read(packet).map_err(from_binlog)?;
                if self.catch_up.as_mut().map_or(Ok(true), |catch_up| catch_up.keeps(&header, &mut event))? {
                    break (header, event);
                }
            },
        };
        if let Event::Compressed(payload) = &event {
            self.inflater.start(payload.clone());
        }
        self.given += event.weight(&header);
        Ok(Next::Event(header, event))
    }

    /// Makes `next` pause, for a caller whose rows have grown in decoding.
    pub(crate) fn pause(&mut self) {
        self.given = usize::MAX;
    }

    /// Waits for more bytes, unless `next` only paused. Cancelling it does not renew the server's time to answer.
    pub(crate) async fn wait(&mut self) -> Result<()> {
        if self.given > READ_BYTES {
            tokio::task::yield_now().await;
            self.given = 0;
            return Ok(());
        }
        self.given = 0;
        patiently_since(self.heard, self.packets.fill()).await?;
        self.heard = Instant::now();
        Ok(())
    }
}
