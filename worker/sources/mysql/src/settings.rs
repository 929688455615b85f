//! Which servers can be followed, and what their variables say about them.

use std::sync::Arc;

use changefeed_model::{Fault, Reason, Result};
use changefeed_mysql_ddl::Session;

use crate::managed::Hosting;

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
    pub(crate) hosting: Hosting,
    /// After how long the server itself purges a binlog file, if it does.
    pub(crate) expiry_seconds: Option<u64>,
    /// MySQL 5.7 has only `expire_logs_days`, and 8.0 refuses the variable in seconds while that one is set.
    pub(crate) expires_by_days: bool,
}

impl Facts {
    /// How to give a variable a value that lasts.
    pub(crate) fn setting(&self, name: &str, value: &str) -> String {
        self.hosting.setting(name, value, !self.session.mariadb && self.session.server_version >= 80_000)
    }

    /// The statement that shows where the binlog ends.
    pub(crate) fn show_log_status(&self) -> &'static str {
        let renamed = !self.session.mariadb && self.session.server_version >= 80200;
        if renamed { "SHOW BINARY LOG STATUS" } else { "SHOW MASTER STATUS" }
    }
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
        let facts = Facts {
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
            hosting: Hosting::detect(self.get("basedir"), self.get("aurora_version")),
            expiry_seconds: self.expiry_seconds(),
            expires_by_days: !mariadb && (server_version < 80_000 || !matches!(self.get("expire_logs_days"), "" | "0")),
        };
        self.check_log(&facts)?;
        Ok(facts)
    }

    /// MySQL 8.0 and MariaDB have both variables, and the one in seconds wins.
    fn expiry_seconds(&self) -> Option<u64> {
        let set = |name| self.get(name).parse::<f64>().ok().filter(|number| *number > 0.0);
        let seconds = set("binlog_expire_logs_seconds").or(set("expire_logs_days").map(|days| days * 86_400.0))?;
        (self.get("binlog_expire_logs_auto_purge") != "OFF").then_some(seconds.ceil() as u64)
    }

    pub(crate) fn identity(&self) -> String {
        match self.get("server_uuid") {
            "" => format!("mariadb-{}", self.get("server_id")),
            uuid => uuid.to_owned(),
        }
    }

    fn check_log(&self, facts: &Facts) -> Result<()> {
        let (mut problems, mut fixes) = (Vec::new(), Vec::new());
        for (name, good) in [("log_bin", "ON"), ("binlog_format", "ROW"), ("binlog_row_image", "FULL")] {
            let value = self.get(name);
            if value != good {
                problems.push(format!("{name} is {value}"));
                fixes.push(facts.setting(name, &format!("'{good}'")));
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
    fn the_expiry_comes_from_whichever_variable_is_in_force() {
        let expiry = |all: &[(&str, &str)]| {
            Variables(all.iter().map(|&(name, value)| (name.into(), Some(value.into()))).collect()).expiry_seconds()
        };
        let (seconds, days) = ("binlog_expire_logs_seconds", "expire_logs_days");
        assert_eq!(expiry(&[(seconds, "60"), (days, "0.000694")]), Some(60));
        assert_eq!(expiry(&[(seconds, "0"), (days, "2")]), Some(172_800));
        assert_eq!(expiry(&[(seconds, "0"), (days, "0")]), None);
        assert_eq!(expiry(&[(seconds, "60"), ("binlog_expire_logs_auto_purge", "OFF")]), None);
    }

    #[test]
    fn a_remedy_is_one_that_the_server_knows() {
        for (version, verb) in [("5.7.20", "GLOBAL"), ("8.0.33", "PERSIST"), ("10.11.6-MariaDB", "GLOBAL")] {
            let fault = facts(version, "MIXED").err().unwrap();
            assert!(format!("{fault:?}").contains(&format!("SET {verb} binlog_format = 'ROW'")), "{fault:?}");
        }
    }
}
