//! Gives a session the settings under which the source ran a statement, so that it does the same to existing rows.

use changefeed_model::{ColumnType, Ddl, DdlSession, Fault, Reason, Result};
use changefeed_mysql_client::{Flavor, sql};
use changefeed_mysql_ddl::renamed_columns;

use super::Steward;
use super::plan::Author;
use crate::session::Session;

/// The bits of `sql_mode` that every server has, and that bear on DDL.
const MODES: [(u32, &str); 15] = [
    (0, "REAL_AS_FLOAT"),
    (1, "PIPES_AS_CONCAT"),
    (2, "ANSI_QUOTES"),
    (3, "IGNORE_SPACE"),
    (6, "NO_UNSIGNED_SUBTRACTION"),
    (7, "NO_DIR_IN_CREATE"),
    (19, "NO_AUTO_VALUE_ON_ZERO"),
    (20, "NO_BACKSLASH_ESCAPES"),
    (21, "STRICT_TRANS_TABLES"),
    (22, "STRICT_ALL_TABLES"),
    (23, "NO_ZERO_IN_DATE"),
    (24, "NO_ZERO_DATE"),
    (25, "ALLOW_INVALID_DATES"),
    (26, "ERROR_FOR_DIVISION_BY_ZERO"),
    (29, "HIGH_NOT_PRECEDENCE"),
];
const MARIADB_MODES: [(u32, &str); 4] =
    [(4, "IGNORE_BAD_TABLE_OPTIONS"), (9, "ORACLE"), (12, "MAXDB"), (32, "EMPTY_STRING_IS_NULL")];
/// Those that decide what becomes of existing values, and not what a text means.
const OF_VALUES: u64 = 1 << 19 | 1 << 21 | 1 << 22;
const STRICT: u64 = 1 << 22;
const INVALID_DATES: u64 = 1 << 25;
const MYSQL_TRUNCATES_FRACTIONS: u64 = 1 << 32;
const MARIADB_ROUNDS_FRACTIONS: u64 = 1 << 34;

const UTF8MB4_GENERAL_CI: u16 = 45;
const HALF_A_YEAR: u64 = 182 * 86_400;
/// All other queries on a table queue behind DDL that waits for its lock.
const LOCK_WAIT_SECONDS: u32 = 5;

impl Steward {
    /// Returns the statement that undoes it, short of what `Session::reset` does.
    pub(super) async fn adopt_settings(
        &self,
        session: &mut Session,
        ddl: Option<&Ddl>,
        author: Author,
    ) -> Result<String> {
        let logged = ddl.and_then(|ddl| ddl.statement.as_ref()?.session.as_ref());
        let mode = sql_mode(logged, author, self.survey.server.is_mariadb, session.flavor(), &session.facts.version);
        let mut wanted = vec![("lock_wait_timeout", LOCK_WAIT_SECONDS.to_string())];
        let is_explicit = author != Author::Source || logged.is_none_or(|it| it.explicit_defaults_for_timestamp);
        if session.flavor() != Flavor::Tidb {
            wanted.push(("explicit_defaults_for_timestamp", u8::from(is_explicit).to_string()));
        }
        if let Some((ddl, logged)) = ddl.zip(logged) {
            wanted.push(("timestamp", format!("{}.{:06}", logged.micros / 1_000_000, logged.micros % 1_000_000)));
            wanted.extend(self.zone(session, ddl, logged).await?.map(|zone| ("time_zone", sql::text(&zone))));
            if let Some((increment, offset)) = logged.auto_increment {
                wanted.push(("auto_increment_increment", increment.to_string()));
                wanted.push(("auto_increment_offset", offset.to_string()));
            }
            if author == Author::Source {
                wanted.extend(self.collations(session, logged).await?);
            }
        }
        let mut undo = "SET NAMES utf8mb4".to_owned();
        for (variable, value) in wanted {
            match session.try_execute(&format!("SET SESSION {variable} = {value}")).await? {
                Ok(_) => undo += &format!(", SESSION {variable} = DEFAULT"),
                Err(refusal) if refusal.is_transient() => return Err(refusal.into()),
                Err(refusal) => self.warnings.add(format!(
                    "DDL runs without the source's {variable}, so what it puts in existing rows may differ: {refusal}."
                )),
            }
        }
        // Last, since it changes how a literal is read.
        session.execute(&format!("SET SESSION sql_mode = {}", sql::text(&mode))).await?;
        Ok(undo)
    }

    async fn collations(&self, session: &mut Session, logged: &DdlSession) -> Result<Vec<(&'static str, String)>> {
        let server = &self.survey.server;
        let of_utf8mb4 = if server.version < 80_000 { Some(UTF8MB4_GENERAL_CI) } else { logged.utf8mb4_collation };
        let has_other_default = session.flavor() == Flavor::Mysql && !session.facts.version.starts_with("5.");
        let mut wanted = Vec::new();
        for (variable, id) in [
            ("default_collation_for_utf8mb4", of_utf8mb4.filter(|id| *id == UTF8MB4_GENERAL_CI && has_other_default)),
            ("collation_server", logged.server_collation),
            ("collation_connection", logged.connection_collation),
        ] {
            let Some(id) = id else { continue };
            let query = format!("SELECT COLLATION_NAME FROM information_schema.COLLATIONS WHERE ID = {id}");
            wanted.extend(session.query::<String>(&query).await?.pop().map(|name| (variable, sql::text(&name))));
        }
        Ok(wanted)
    }

    /// The target's name for the zone that the statement has used. It may not know the source's, and `SYSTEM` may be
    /// another zone there.
    async fn zone(&self, session: &mut Session, ddl: &Ddl, logged: &DdlSession) -> Result<Option<String>> {
        let Some(zone) = logged.time_zone.as_deref() else { return Ok(None) };
        let (second, mut offsets, mut is_same) = (logged.micros / 1_000_000, Vec::new(), true);
        for second in [second, second.saturating_sub(HALF_A_YEAR).max(86_400)] {
            let Some(offset) = self.survey.source.zone_offset(zone, second).await? else {
                return Ok(Some(zone.into()));
            };
            let utc = format!("FROM_UNIXTIME({second})");
            let query =
                format!("SELECT TIMESTAMPDIFF(SECOND, {utc}, CONVERT_TZ({utc}, '+00:00', {}))", sql::text(zone));
            is_same &= session.one::<Option<i64>>(&query).await? == Some(offset);
            offsets.push(offset);
        }
        if is_same {
            return Ok(Some(zone.into()));
        }
        if offsets[0] != offsets[1] && converts_timestamps(ddl, self.survey.server.is_mariadb) {
            let message = format!(
                "the DDL for {} converts TIMESTAMP values in the source's time zone {zone}, which the target does not share",
                ddl.subject()
            );
            return Err(Fault::new(Reason::ErrDdlRefused, message).with_remedy(
                "Load the time zone tables on the target. Or run the statement there in that zone, and skip it.",
            ));
        }
        let (sign, minutes) = (if offsets[0] < 0 { '-' } else { '+' }, offsets[0].abs() / 60);
        Ok(Some(format!("{sign}{:02}:{:02}", minutes / 60, minutes % 60)))
    }
}

fn converts_timestamps(ddl: &Ddl, is_mariadb: bool) -> bool {
    let Some((previous, table)) = ddl.previous.as_ref().zip(ddl.table.as_ref()) else { return false };
    let renames = renamed_columns(&ddl.sql, is_mariadb).unwrap_or_default();
    let is_same = |one: &str, other: &str| one.to_lowercase() == other.to_lowercase();
    let is_timestamp = |kind: &ColumnType| matches!(kind, ColumnType::Timestamp { .. });
    ddl.defined_columns.iter().filter_map(|at| table.columns.get(*at)).any(|column| {
        let old_name = renames.iter().find(|(_, new)| is_same(new, &column.name)).map_or(&column.name, |(old, _)| old);
        let old = previous.columns.iter().find(|old| is_same(&old.name, old_name));
        old.is_some_and(|old| is_timestamp(&old.kind) != is_timestamp(&column.kind))
    })
}

fn sql_mode(logged: Option<&DdlSession>, author: Author, from_mariadb: bool, target: Flavor, version: &str) -> String {
    let logged = logged.map(|logged| logged.sql_mode);
    let bits = match (author, logged) {
        (Author::Source, Some(bits)) => bits,
        (_, bits) => bits.unwrap_or(STRICT) & OF_VALUES | INVALID_DATES,
    };
    let own = MARIADB_MODES.iter().filter(|_| from_mariadb && target == Flavor::Mariadb);
    let mut modes: Vec<_> =
        MODES.iter().chain(own).filter(|(bit, _)| bits >> bit & 1 == 1).map(|mode| mode.1).collect();
    // MySQL rounds the digits that a time loses, and MariaDB cuts them off.
    let rounds = logged.map(|bits| match from_mariadb {
        true => bits & MARIADB_ROUNDS_FRACTIONS != 0,
        false => bits & MYSQL_TRUNCATES_FRACTIONS == 0,
    });
    match (rounds, target) {
        (Some(true), Flavor::Mariadb) => modes.push("TIME_ROUND_FRACTIONAL"),
        (Some(false), Flavor::Mysql) if !version.starts_with("5.") => modes.push("TIME_TRUNCATE_FRACTIONAL"),
        _ => {}
    }
    modes.push("NO_ENGINE_SUBSTITUTION");
    modes.join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mode_keeps_its_meaning_on_another_kind_of_server() {
        let mode = |sql_mode, author, from_mariadb, target| {
            let logged = DdlSession { sql_mode, ..DdlSession::default() };
            super::sql_mode(Some(&logged), author, from_mariadb, target, "8.4.2").replace(",NO_ENGINE_SUBSTITUTION", "")
        };
        let bits = 1 << 2 | 1 << 21 | 1 << 32;
        assert_eq!(
            mode(bits, Author::Source, false, Flavor::Mysql),
            "ANSI_QUOTES,STRICT_TRANS_TABLES,TIME_TRUNCATE_FRACTIONAL"
        );
        assert_eq!(
            mode(bits, Author::Source, true, Flavor::Mariadb),
            "ANSI_QUOTES,STRICT_TRANS_TABLES,EMPTY_STRING_IS_NULL"
        );
        assert_eq!(mode(1 << 2, Author::Sink, true, Flavor::Mysql), "ALLOW_INVALID_DATES,TIME_TRUNCATE_FRACTIONAL");
        assert_eq!(mode(0, Author::Sink, false, Flavor::Mariadb), "ALLOW_INVALID_DATES,TIME_ROUND_FRACTIONAL");
    }
}
