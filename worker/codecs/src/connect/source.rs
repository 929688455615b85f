//! The `source` block: where and when a change was logged.

use std::marker::PhantomData;

use changefeed_model::{CopyEdges, GtidName, Origin, Transaction};

use super::Context;
use super::notation::{Members, Notation, Union, written};
use crate::format::number::write_integer;

/// The release whose messages these are, in a form that tells who wrote them.
pub const VERSION: &str = "3.7.1.changefeed";

/// Which of Debezium's connectors would read the server.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Connector {
    Mysql,
    MariaDb,
}

impl Connector {
    pub fn of(origin: &Origin) -> Self {
        match origin {
            Origin::Binlog(binlog) if binlog.gtid.as_ref().is_some_and(|gtid| gtid.separator == '-') => Self::MariaDb,
            Origin::Copy(copy) if copy.is_mariadb => Self::MariaDb,
            _ => Self::Mysql,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Mysql => "mysql",
            Self::MariaDb => "mariadb",
        }
    }
}

/// The members that change from one batch or statement to the next.
#[derive(Clone, Copy, Default)]
pub struct Place<'a> {
    pub micros: u64,
    pub server_id: u32,
    pub gtid: Option<&'a GtidName>,
    pub file: &'a str,
    pub offset: u64,
    pub thread: Option<u32>,
    pub start_ts: u64,
    /// `Some` for the copy.
    pub edges: Option<CopyEdges>,
}

impl<'a> Place<'a> {
    #[inline]
    pub fn of_rows(origin: &'a Origin, transaction: &Transaction) -> Self {
        let place = Self::exact(origin, transaction);
        if place.edges.is_some() { place.cut_to(1_000_000) } else { place }
    }

    pub fn of_statement(origin: &'a Origin, transaction: &Transaction) -> Self {
        let place = Self::exact(origin, transaction);
        if place.edges.is_some() { place } else { place.cut_to(1000) }
    }

    #[inline]
    fn exact(origin: &'a Origin, transaction: &Transaction) -> Self {
        let unknown = Self { start_ts: transaction.start_ts.0, ..Self::default() };
        match origin {
            Origin::Binlog(binlog) => Self {
                micros: binlog.micros,
                server_id: binlog.server_id,
                gtid: binlog.gtid.as_ref(),
                file: &binlog.file,
                offset: binlog.offset,
                thread: binlog.thread,
                ..unknown
            },
            Origin::Copy(copy) => {
                Self { micros: copy.micros, file: &copy.file, offset: copy.offset, edges: Some(copy.edges), ..unknown }
            }
            Origin::Kafka(message) => Self {
                micros: transaction.commit_ts.millis() * 1000,
                file: &message.topic,
                offset: message.offset.unsigned_abs(),
                server_id: message.partition.unsigned_abs(),
                ..unknown
            },
            Origin::Snapshot => {
                Self { micros: transaction.commit_ts.millis() * 1000, edges: Some(CopyEdges::default()), ..unknown }
            }
        }
    }

    fn cut_to(self, micros: u64) -> Self {
        Self { micros: self.micros - self.micros % micros, ..self }
    }

    /// The `snapshot` of a row that has no mark of its own, and of a statement.
    #[inline]
    pub fn snapshot(&self) -> &'static str {
        if self.edges.is_some() { "true" } else { "false" }
    }

    /// The `snapshot` of a row that begins or ends a copy or a table's part of it.
    #[inline]
    pub fn mark(&self, index: usize, count: usize) -> Option<&'static str> {
        let (edges, is_first, is_last) = (self.edges?, index == 0, index + 1 == count);
        let marks = [
            (is_last && edges.last_of_copy, "last"),
            (is_first && edges.first_of_copy, "first"),
            (is_last && edges.last_of_table, "last_in_data_collection"),
            (is_first && edges.first_of_table, "first_in_data_collection"),
        ];
        marks.into_iter().find(|(applies, _)| *applies).map(|(_, mark)| mark)
    }
}

/// The block for one table, in the pieces between the members of a `Place`.
pub struct SourceBlock<N> {
    start: Box<[u8]>,
    after_snapshot: Box<[u8]>,
    after_time: Box<[u8]>,
    with_start_ts: bool,
    notation: PhantomData<N>,
}

impl<N: Notation> SourceBlock<N> {
    pub fn new(context: &Context, connector: Connector, database: &str, table: Option<&str>) -> Self {
        let piece = |lead: &[u8], write: &dyn Fn(&mut Members<'_, N>), next| {
            written(|out| {
                N::syntax(out, lead);
                let mut members = Members::new(out);
                write(&mut members);
                members.member(next);
            })
        };
        let identity = |members: &mut Members<'_, N>| {
            members.text("version", VERSION);
            members.text("connector", connector.name());
            members.text("name", &context.common.cluster_id);
        };
        let database = |members: &mut Members<'_, N>| {
            members.text("db", database);
            members.null("sequence");
        };
        Self {
            start: piece(b"{", &identity, "ts_ms"),
            after_snapshot: piece(b",", &database, "ts_us"),
            after_time: piece(b",", &|members| members.maybe_text("table", table), "server_id"),
            with_start_ts: context.common.include_start_ts,
            notation: PhantomData,
        }
    }

    /// Everything before the value of `row`.
    #[inline]
    pub fn write_head(&self, out: &mut Vec<u8>, place: &Place<'_>, snapshot: &str) {
        out.extend_from_slice(&self.start);
        N::integer(out, place.micros / 1000);
        N::syntax(out, br#","snapshot":"#);
        N::present(out, Union::ValueFirst);
        N::text_of(out, |out| out.extend_from_slice(snapshot.as_bytes()));
        out.extend_from_slice(&self.after_snapshot);
        N::optional(out, Some(place.micros), N::integer);
        N::syntax(out, br#","ts_ns":"#);
        N::optional(out, Some(place.micros.saturating_mul(1000)), N::integer);
        out.extend_from_slice(&self.after_time);
        N::integer(out, place.server_id);
        N::syntax(out, br#","gtid":"#);
        N::optional(out, place.gtid, |out, gtid| N::text_of(out, |out| write_gtid(out, gtid, N::piece)));
        N::syntax(out, br#","file":"#);
        N::text(out, place.file);
        N::syntax(out, br#","pos":"#);
        N::integer(out, place.offset);
        N::syntax(out, br#","row":"#);
    }

    /// Everything after it.
    #[inline]
    pub fn write_tail(&self, out: &mut Vec<u8>, place: &Place<'_>) {
        N::syntax(out, br#","thread":"#);
        N::optional(out, place.thread, N::integer);
        N::syntax(out, br#","query":"#);
        N::null(out, Union::NullFirst);
        if self.with_start_ts {
            N::syntax(out, br#","start_ts":"#);
            N::integer(out, place.start_ts);
        }
        N::syntax(out, b"}");
    }
}

#[inline]
pub fn write_gtid(out: &mut Vec<u8>, gtid: &GtidName, write_text: impl Fn(&mut Vec<u8>, &str)) {
    write_text(out, &gtid.series);
    out.push(gtid.separator as u8);
    write_integer(out, gtid.number);
}
