//! A statement, with the session settings that decide what it means.

use std::borrow::Cow;

use bytes::Bytes;
use changefeed_model::DdlSession;

use super::{Dialect, Group, Header, mariadb};
use crate::charset::Charset;
use crate::cursor::Cursor;
use crate::error::{BinlogError, Result};

#[derive(Clone, Debug)]
pub struct QueryEvent {
    /// Of the session.
    pub thread_id: u32,
    /// The session's default database, in UTF-8. Empty for none.
    pub database: Bytes,
    /// In the client's character set: see [`QueryEvent::text`].
    pub sql: Bytes,
    /// Seconds from the header's timestamp until the event was written.
    pub exec_time: u32,
    /// Not zero if the statement failed after it had changed something.
    pub error_code: u16,
    pub used_temporary_table: bool,
    status_variables: Bytes,
    dialect: Dialect,
}

impl QueryEvent {
    pub(super) fn parse(header: &Header, body: Bytes, dialect: Dialect) -> Result<Self> {
        const FLAG_THREAD_SPECIFIC: u16 = 0x04;

        let mut cursor = Cursor::new(&body);
        let thread_id = cursor.u32()?;
        let (exec_time, database_len, error_code) = (cursor.u32()?, cursor.u8()?, cursor.u16()?);
        let status_variables = body.slice_ref(cursor.prefixed(2)?);
        let database = body.slice_ref(cursor.take(database_len.into())?);
        let _nul = cursor.u8()?;
        let sql = body.slice_ref(cursor.rest());
        let used_temporary_table = header.flags & FLAG_THREAD_SPECIFIC != 0;
        Ok(Self { thread_id, database, sql, exec_time, error_code, used_temporary_table, status_variables, dialect })
    }

    /// For an event that MariaDB compressed.
    pub(super) fn inflate(self) -> Result<Self> {
        Ok(Self { sql: mariadb::inflate(&[], &self.sql)?, ..self })
    }

    /// The statement in UTF-8. One in plain ASCII is readable whichever character set the client used.
    pub fn text(&self) -> Result<Cow<'_, str>, BinlogError> {
        let client = self.charset(variable::CLIENT_COLLATION_AT);
        // Of the character sets that a client may use, swe7 alone gives ASCII's codes other meanings.
        let charset = match client {
            _ if self.sql.is_ascii() && client.is_none_or(|client| client.name != "swe7") => Charset::UTF8MB4,
            _ if self.is_definition_by_server() => Charset::UTF8MB4,
            Some(client) if client.is_binary() => Charset::UTF8MB4,
            Some(client) => client,
            None => return Err(BinlogError::unsupported("the statement's character set is unknown")),
        };
        charset.decoder().and_then(|decoder| decoder.decode(&self.sql)).map_err(|error| error.within("statement"))
    }

    /// The session's `sql_mode`, as the server's bit mask.
    pub fn sql_mode(&self) -> u64 {
        self.variable(variable::SQL_MODE).and_then(|mut value| value.uint(8).ok()).unwrap_or(0)
    }

    /// The session's `character_set_server`, which a new database gets by default.
    pub fn server_charset(&self) -> Option<&'static str> {
        self.charset(variable::SERVER_COLLATION_AT).map(|charset| charset.name)
    }

    /// MySQL logs this only with a statement that depends on it, and early releases of 5.7 never do.
    pub fn explicit_defaults_for_timestamp(&self) -> Option<bool> {
        const MARIADB_FLAG: u32 = 1 << 24;

        if self.dialect != Dialect::Mysql {
            return Some(self.variable(variable::FLAGS)?.u32().ok()? & MARIADB_FLAG != 0);
        }
        Some(self.variable(variable::EXPLICIT_DEFAULTS_FOR_TIMESTAMP)?.u8().ok()? != 0)
    }

    /// The settings that running the statement again needs. `second` is the header's timestamp.
    pub fn session(&self, second: u32, explicit_defaults_for_timestamp: bool) -> DdlSession {
        let fraction = if self.dialect == Dialect::Mysql { variable::MICROSECONDS } else { variable::MARIADB_NOW };
        let fraction = self.variable(fraction).and_then(|mut value| value.uint(3).ok()).unwrap_or(0);
        let zone = self.variable(variable::TIME_ZONE).and_then(|mut value| value.prefixed(1).ok());
        let steps = self.variable(variable::AUTO_INCREMENT);
        DdlSession {
            sql_mode: self.sql_mode(),
            micros: u64::from(second) * 1_000_000 + fraction.min(999_999),
            time_zone: zone.map(|name| String::from_utf8_lossy(name).into_owned()),
            connection_collation: self.collation(variable::CONNECTION_COLLATION_AT),
            server_collation: self.collation(variable::SERVER_COLLATION_AT),
            utf8mb4_collation: self.variable(variable::UTF8MB4_COLLATION).and_then(|mut value| value.u16().ok()),
            explicit_defaults_for_timestamp,
            auto_increment: steps.and_then(|mut value| value.u16().ok().zip(value.u16().ok())),
        }
    }

    /// In place of `CREATE TABLE ... SELECT`, and of `LIKE` a temporary table, the server logs the new
    /// table's definition. It writes that in UTF-8, yet names the client's character set.
    /// The first shows by listing no updated databases, which a client's own `CREATE TABLE` always does;
    /// on MariaDB, by being inside a transaction.
    fn is_definition_by_server(&self) -> bool {
        let precedes_rows = || match self.dialect {
            Dialect::Mysql => self.variable(variable::UPDATED_DATABASES).is_none(),
            Dialect::Mariadb(group) => group == Group::Transaction,
        };
        (self.sql.starts_with(b"CREATE TABLE ") || self.sql.starts_with(b"CREATE OR REPLACE TABLE "))
            && (self.used_temporary_table || precedes_rows())
            && str::from_utf8(&self.sql).is_ok_and(|text| text.contains(" (\n  "))
    }

    fn collation(&self, offset: usize) -> Option<u16> {
        let mut collations = self.variable(variable::COLLATIONS)?;
        collations.take(offset).ok()?;
        collations.u16().ok()
    }

    fn charset(&self, offset: usize) -> Option<&'static Charset> {
        let id = self.collation(offset)?.into();
        if self.dialect == Dialect::Mysql { Charset::of_collation(id) } else { Charset::of_mariadb_collation(id) }
    }

    /// A cursor at the variable's value. Variables do not say how long they are, so the server puts
    /// newer ones last, and the search ends at the first unknown one.
    fn variable(&self, wanted: u8) -> Option<Cursor<'_>> {
        let mut cursor = Cursor::new(&self.status_variables);
        loop {
            match cursor.u8().ok()? {
                code if code == wanted => return Some(cursor),
                code => variable::skip(code, &mut cursor)?,
            }
        }
    }
}

mod variable {
    use crate::cursor::Cursor;

    pub const FLAGS: u8 = 0;
    pub const SQL_MODE: u8 = 1;
    pub const AUTO_INCREMENT: u8 = 3;
    pub const COLLATIONS: u8 = 4;
    pub const TIME_ZONE: u8 = 5;
    const CATALOG: u8 = 6;
    const LOCALE: u8 = 7;
    const DATABASE_COLLATION: u8 = 8;
    const TABLES_TO_UPDATE: u8 = 9;
    const RELAYED_SIZE: u8 = 10;
    const INVOKER: u8 = 11;
    pub const UPDATED_DATABASES: u8 = 12;
    pub const MICROSECONDS: u8 = 13;
    pub const EXPLICIT_DEFAULTS_FOR_TIMESTAMP: u8 = 16;
    const XID: u8 = 17;
    pub const UTF8MB4_COLLATION: u8 = 18;
    pub const MARIADB_NOW: u8 = 128;

    /// Offsets within `COLLATIONS`.
    pub const CLIENT_COLLATION_AT: usize = 0;
    pub const CONNECTION_COLLATION_AT: usize = 2;
    pub const SERVER_COLLATION_AT: usize = 4;

    /// A higher count says that there were too many to list.
    const MOST_DATABASES: u8 = 16;

    pub fn skip(code: u8, cursor: &mut Cursor<'_>) -> Option<()> {
        let value = match code {
            EXPLICIT_DEFAULTS_FOR_TIMESTAMP => cursor.take(1),
            LOCALE | DATABASE_COLLATION => cursor.take(2),
            MICROSECONDS => cursor.take(3),
            FLAGS | AUTO_INCREMENT | RELAYED_SIZE => cursor.take(4),
            COLLATIONS => cursor.take(6),
            SQL_MODE | TABLES_TO_UPDATE | XID => cursor.take(8),
            TIME_ZONE | CATALOG => cursor.prefixed(1),
            INVOKER => cursor.prefixed(1).and_then(|_user| cursor.prefixed(1)),
            UPDATED_DATABASES => {
                let count = cursor.u8().ok()?;
                let listed = if count > MOST_DATABASES { 0 } else { count };
                return (0..listed).try_for_each(|_| cursor.until_nul().ok().map(drop));
            }
            _ => return None,
        };
        value.ok().map(drop)
    }
}
