//! Amazon RDS and Aurora, whose users cannot set variables, and which write to the log themselves.

/// Who runs the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hosting {
    Own,
    Rds,
    Aurora,
}

impl Hosting {
    /// Their tables and procedures would not tell: a dump can carry those to any server.
    pub(crate) fn detect(base_directory: &str, aurora_version: &str) -> Self {
        if !aurora_version.is_empty() || base_directory.contains("/rdsdbbin/oscar") {
            Self::Aurora
        } else if base_directory.contains("/rdsdbbin/") {
            Self::Rds
        } else {
            Self::Own
        }
    }

    /// How to give a variable a value that lasts. `persists` is for MySQL 8 and later, which also logs by default.
    pub(crate) fn setting(self, name: &str, value: &str, persists: bool) -> String {
        match (self, name, persists) {
            (Self::Own, "log_bin", true) => "start the server without --skip-log-bin".to_owned(),
            (Self::Own, "log_bin", false) => "start the server with --log-bin and a --server-id".to_owned(),
            (Self::Own, _, true) => format!("SET PERSIST {name} = {value}"),
            (Self::Own, _, false) => format!("SET GLOBAL {name} = {value}, and the same in its option file"),
            (Self::Rds, "log_bin", _) => "turn on automated backups, with a retention of a day or more".to_owned(),
            (Self::Rds, ..) => format!("set {name} to {value} in the instance's DB parameter group"),
            (Self::Aurora, "log_bin", _) => "use the cluster's writer endpoint, set binlog_format to 'ROW' in the DB \
                                             cluster parameter group, and reboot the writer"
                .to_owned(),
            (Self::Aurora, ..) => {
                format!("set {name} to {value} in the DB cluster parameter group, and reboot the writer")
            }
        }
    }
}

/// The words that may stand before a parenthesis. Any other could be a stored function.
const BUILT_IN: [&str; 10] =
    ["values", "value", "in", "and", "or", "where", "now", "unix_timestamp", "current_timestamp", "concat"];

/// Whether a statement changes one of the provider's own tables, and can change nothing else.
///
/// Tables in `mysql` cannot have triggers. So it must have one target, no query, and no stored function.
pub(crate) fn is_housekeeping(sql: &str, default_database: &str) -> bool {
    let Some(words) = words(sql) else { return false };
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let statement = match &words[..] {
        ["set", "statement", _, "=", _, "for", statement @ ..] | statement => statement,
    };
    let (target, followers): (_, &[&str]) = match statement {
        ["insert" | "replace", "into", rest @ ..] | ["insert", "ignore", "into", rest @ ..] => {
            (rest, &["(", "values", "value", "set"])
        }
        ["delete", "from", rest @ ..] => (rest, &["where", "order", "limit"]),
        ["update", rest @ ..] => (rest, &["set"]),
        _ => return false,
    };
    let (table, rest) = match target {
        ["mysql", ".", table, rest @ ..] => (table, rest),
        [table, rest @ ..] if default_database == "mysql" => (table, rest),
        _ => return false,
    };
    let is_name = |word: &str| word.starts_with(|first: char| is_word(first) || first == '"');
    let calls = |pair: &[&str]| pair[1] == "(" && is_name(pair[0]) && !BUILT_IN.contains(&pair[0]);
    let calls_qualified = |three: &[&str]| three[0] == "." && three[2] == "(";
    (table.starts_with("rds_") || ["innodb_table_stats", "innodb_index_stats"].contains(table))
        && rest.first().is_none_or(|next| followers.contains(next))
        && !rest.iter().any(|word| ["select", "table"].contains(word))
        && !rest.windows(2).any(calls)
        && !rest.windows(3).any(calls_qualified)
}

/// In lower case, with a string as its bare quote. `None` where comments or escapes could hide something.
fn words(sql: &str) -> Option<Vec<String>> {
    if ["\\", "/*", "--", "#"].iter().any(|mark| sql.contains(mark)) {
        return None;
    }
    let (mut words, mut rest) = (Vec::new(), sql.trim_start());
    while let Some(first) = rest.chars().next() {
        let (word, after) = match first {
            '\'' | '"' => (&rest[..1], rest[1..].split_once(first)?.1),
            '`' => {
                // A quoted function is a stored one, whatever its name.
                let (name, after) = rest[1..].split_once('`').filter(|(name, _)| name.chars().all(is_word))?;
                if after.trim_start().starts_with('(') && BUILT_IN.contains(&&*name.to_lowercase()) {
                    return None;
                }
                (name, after)
            }
            _ if is_word(first) => rest.split_at(rest.find(|c| !is_word(c)).unwrap_or(rest.len())),
            _ => rest.split_at(1),
        };
        words.push(word.to_lowercase());
        rest = after.trim_start();
    }
    Some(words)
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '$' || !c.is_ascii()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn housekeeping_is_known_in_its_spellings() {
        for (database, sql) in [
            ("", "INSERT INTO mysql.rds_heartbeat2(id, value) values (1,17) ON DUPLICATE KEY UPDATE value = 17"),
            ("mysql", "insert into rds_heartbeat2 (id, value) values (1, UNIX_TIMESTAMP())"),
            ("shop", "SET STATEMENT max_statement_time=60 FOR DELETE FROM mysql.rds_sysinfo where name = 'shop'"),
            ("shop", "DELETE FROM `mysql`.`rds_monitor`"),
            ("shop", "UPDATE mysql.innodb_table_stats SET n_rows = 0 WHERE database_name IN ('shop', 'it''s')"),
        ] {
            assert!(is_housekeeping(sql, database), "{sql}");
        }
    }

    #[test]
    fn what_could_reach_another_table_is_not_housekeeping() {
        for sql in [
            "INSERT INTO rds_heartbeat2 VALUES (1, 2)",
            "INSERT INTO mysql.user VALUES (1, 2)",
            "INSERT INTO shop.t VALUES ('mysql.rds_heartbeat2')",
            "INSERT INTO mysql.rds_sysinfo VALUES (1, f())",
            "INSERT INTO mysql.rds_sysinfo VALUES (1, shop.now())",
            "INSERT INTO mysql.rds_sysinfo VALUES (1, `now`())",
            "INSERT INTO mysql.rds_sysinfo VALUES (1, \"f\"())",
            "INSERT INTO mysql.rds_sysinfo VALUES (1, f/**/())",
            "INSERT INTO mysql.rds_sysinfo (a) SELECT a FROM shop.v",
            "UPDATE mysql.rds_sysinfo, shop.t SET a = 1",
            "UPDATE mysql.rds_sysinfo JOIN shop.t SET a = 1",
            "DELETE FROM mysql.rds_sysinfo, shop.t USING mysql.rds_sysinfo, shop.t",
            "DELETE FROM mysql.rds_sysinfo WHERE a = 'open",
            "",
        ] {
            assert!(!is_housekeeping(sql, "shop"), "{sql}");
        }
    }

    #[test]
    fn aurora_is_told_from_rds() {
        assert_eq!(Hosting::detect("/rdsdbbin/mysql-8.0.28.R4/", ""), Hosting::Rds);
        assert_eq!(Hosting::detect("/rdsdbbin/mysql/", "3.05.2"), Hosting::Aurora);
        assert_eq!(Hosting::detect("/usr/", ""), Hosting::Own);
    }
}
