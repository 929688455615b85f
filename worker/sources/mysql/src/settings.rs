//! Which servers can be followed, and what their variables say about them.

use std::sync::Arc;

use changefeed_model::{Fault, Reason, Result};
use changefeed_mysql_ddl::Session;

#[derive(Clone)]
pub(crate) struct Facts {
    /// MariaDB has none, and gets `mariadb-<server_id>`.
    pub(crate) server_uuid: Arc<str>,
    /// Whether a position from another server can be found by its GTIDs. On MariaDB, `gtid_strict_mode`.
    pub(crate) gtids_on: bool,
    /// What it applies as a replica goes into its own log. MySQL 5.7 and MariaDB have this off by default.
    pub(crate) logs_replicated_changes: bool,
    /// The server's defaults, for what a statement's event does not say.
    pub(crate) session: Session,
    /// The default for statements in the log. `session` has it on, as the definitions that the server prints need.
    pub(crate) explicit_defaults_for_timestamp: bool,
}

/// A server's global variables.
pub(crate) struct Variables(pub(crate) Vec<(String, Option<String>)>);

impl Variables {
    /// Fails for a server whose settings leave changes out of the log, naming them all.
    pub(crate) fn facts(&self) -> Result<Facts> {
        let version = self.get("version");
        let mariadb = version.contains("MariaDB");
        let followed = if mariadb { 101_100..120_000 } else { 50_700..100_000 };
        let number = version_number(version).filter(|number| followed.contains(number) && !version.contains("TiDB"));
        let Some(server_version) = number else {
            return Err(Fault::new(Reason::ErrSourceSettings, format!("server version {version} is not supported"))
                .with_remedy("Point source.uri at MySQL 5.7 to 9, or at MariaDB 10.11."));
        };
        self.check_log(!mariadb && server_version >= 80_000)?;
        Ok(Facts {
            server_uuid: self.identity().into(),
            gtids_on: self.get(if mariadb { "gtid_strict_mode" } else { "gtid_mode" }) == "ON",
            logs_replicated_changes: self.get("log_replica_updates") != "OFF" && self.get("log_slave_updates") != "OFF",
            session: Session {
                sql_mode: 0,
                server_charset: self.get("character_set_server").to_owned(),
                server_version,
                mariadb,
                lower_case_names: self.get("lower_case_table_names") != "0",
                ..Session::default()
            },
            explicit_defaults_for_timestamp: self.get("explicit_defaults_for_timestamp") == "ON",
        })
    }

    pub(crate) fn identity(&self) -> String {
        match self.get("server_uuid") {
            "" => format!("mariadb-{}", self.get("server_id")),
            uuid => uuid.to_owned(),
        }
    }

    /// `persists` is for MySQL 8 and later, which has `SET PERSIST` and logs by default.
    fn check_log(&self, persists: bool) -> Result<()> {
        let (mut problems, mut fixes) = (Vec::new(), Vec::new());
        for (name, good) in [("log_bin", "ON"), ("binlog_format", "ROW"), ("binlog_row_image", "FULL")] {
            let value = self.get(name);
            if value != good {
                problems.push(format!("{name} is {value}"));
                fixes.push(match (name, persists) {
                    ("log_bin", true) => "start the server without --skip-log-bin".to_owned(),
                    ("log_bin", false) => "start the server with --log-bin and a --server-id".to_owned(),
                    (_, true) => format!("SET PERSIST {name} = '{good}'"),
                    (_, false) => format!("SET GLOBAL {name} = '{good}', and the same in its option file"),
                });
            }
        }
        if problems.is_empty() {
            return Ok(());
        }
        let message = format!("the binlog would not hold whole rows that can be read: {}", problems.join(", "));
        Err(Fault::new(Reason::ErrSourceSettings, message)
            .with_remedy(format!("On the server: {}. Then have the writers reconnect.", fixes.join("; "))))
    }

    /// Empty for a variable that the server does not have.
    fn get(&self, name: &str) -> &str {
        self.0.iter().find(|(key, _)| key == name).and_then(|(_, value)| value.as_deref()).unwrap_or_default()
    }
}

/// As in version comments: `8.4.2-log` is 80402.
fn version_number(version: &str) -> Option<u32> {
    let mut parts = version.split(|c: char| !c.is_ascii_digit()).map(|part| part.parse::<u8>().ok().map(u32::from));
    let (major, minor) = (parts.next()??, parts.next()??);
    Some(major * 10_000 + minor * 100 + parts.next().flatten().unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn facts(version: &str, format: &str) -> Result<Facts> {
        let all = [("version", version), ("log_bin", "ON"), ("binlog_format", format), ("binlog_row_image", "FULL")];
        Variables(all.map(|(name, value)| (name.to_owned(), Some(value.to_owned()))).into()).facts()
    }

    #[test]
    fn servers_with_other_logs_are_refused() {
        for version in ["5.6.51-log", "10.6.4-MariaDB", "12.3.1-MariaDB", "8.0.11-TiDB-v8.5.0", ""] {
            assert!(facts(version, "ROW").is_err_and(|fault| fault.message.contains("not supported")), "{version}");
        }
        assert_eq!(facts("10.11.6-MariaDB-log", "ROW").unwrap().session.server_version, 101_106);
    }

    #[test]
    fn a_remedy_is_one_that_the_server_knows() {
        for (version, verb) in [("5.7.20", "GLOBAL"), ("8.0.33", "PERSIST"), ("10.11.6-MariaDB", "GLOBAL")] {
            let fault = facts(version, "MIXED").err().unwrap();
            assert!(format!("{fault:?}").contains(&format!("SET {verb} binlog_format = 'ROW'")), "{fault:?}");
        }
    }
}
