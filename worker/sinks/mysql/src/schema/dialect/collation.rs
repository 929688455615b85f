//! The target's nearest collation to one of the source's.
//!
//! Rows are found by their exact values, so one that tells more texts apart does no harm. One that tells fewer apart can
//! only make a unique key refuse a row, which stalls the feed by name.

use super::details::Collation;
use super::{Dialect, Family};

const UNICODE: [&str; 5] = ["utf8mb4", "utf8mb3", "ucs2", "utf16", "utf32"];
const OF_TIDB: [&str; 9] = [
    "utf8mb4_general_ci",
    "utf8mb4_unicode_ci",
    "utf8mb4_0900_ai_ci",
    "utf8mb4_0900_bin",
    "utf8mb3_general_ci",
    "utf8mb3_unicode_ci",
    "gbk_chinese_ci",
    "gb18030_chinese_ci",
    "binary",
];

impl Dialect {
    /// A name that the target knows stays as it is.
    pub fn collation(self, name: &str) -> String {
        let name = in_full(&name.to_lowercase(), "utf8mb4");
        let Some((charset, rest)) = name.split_once('_') else { return name };
        let has = |part: &str| rest.split('_').any(|found| found == part);
        let has_0900 = charset == "utf8mb4" && self.target.is_since(Family::Mysql, 80000);
        let strength = match () {
            () if has("cs") || has("ks") => "as_cs",
            () if has("as") => "as_ci",
            () => "ai_ci",
        };
        let older = if strength == "ai_ci" && !has("bin") { "unicode_520_ci" } else { "bin" };
        let rest = match self.target.family {
            Family::TiDb if OF_TIDB.contains(&name.as_str()) => rest.to_owned(),
            Family::TiDb => "bin".to_owned(),
            Family::MariaDb if has("0900") && has("bin") => "nopad_bin".to_owned(),
            Family::MariaDb if has("0900") && self.target.version >= 101_001 => format!("uca1400_nopad_{strength}"),
            Family::MariaDb if has("0900") || (has("uca1400") && self.target.version < 101_001) => older.to_owned(),
            Family::MariaDb => rest.to_owned(),
            Family::Mysql if has("0900") && !has_0900 => older.to_owned(),
            Family::Mysql if has("nopad") && has("bin") && has_0900 => "0900_bin".to_owned(),
            Family::Mysql if (has("uca1400") || has("nopad")) && has_0900 => format!("0900_{strength}"),
            Family::Mysql if has("uca1400") || has("myanmar") || has("w2") || has("mysql561") => older.to_owned(),
            Family::Mysql => rest.replace("nopad_", ""),
        };
        format!("{}_{rest}", self.charset(charset))
    }

    pub(super) fn charset(self, name: &str) -> &str {
        let knows_only_alias = !self.target.is_mariadb() && !self.target.is_since(Family::Mysql, 80000);
        if name == "utf8mb3" && knows_only_alias { "utf8" } else { name }
    }

    /// The source's name for it. `None` for another character set's, and for a default that all servers share.
    pub(super) fn resolve(self, collation: &Collation, charset: &str) -> Option<String> {
        let name = match collation {
            _ if charset == "binary" => return None,
            Collation::Named(name) => in_full(name, charset),
            Collation::Binary => format!("{charset}_bin"),
            Collation::Default if !UNICODE.contains(&charset) => return None,
            Collation::Default if self.source.is_since(Family::MariaDb, 110_500) => format!("{charset}_uca1400_ai_ci"),
            Collation::Default if charset == "utf8mb4" && self.source.is_since(Family::Mysql, 80000) => {
                "utf8mb4_0900_ai_ci".to_owned()
            }
            Collation::Default => format!("{charset}_general_ci"),
        };
        name.split_once('_').is_some_and(|(own, _)| own == charset).then_some(name)
    }

    /// `CHARACTER SET`, and `COLLATE` with the first of `choices` that is about this character set.
    pub(super) fn encoding(self, charset: &str, choices: &[Option<&Collation>]) -> String {
        let is_apt =
            |choice: &&Collation| !matches!(choice, Collation::Named(_)) || self.resolve(choice, charset).is_some();
        let chosen = choices.iter().copied().flatten().find(is_apt).unwrap_or(&Collation::Default);
        let quoted = changefeed_mysql_client::sql::name;
        let collate = self.resolve(chosen, charset).map(|name| format!(" COLLATE {}", quoted(&self.collation(&name))));
        format!("CHARACTER SET {}{}", quoted(self.charset(charset)), collate.unwrap_or_default())
    }
}

/// MariaDB's newer collations may be named without their character set.
fn in_full(name: &str, charset: &str) -> String {
    match name.split_once('_') {
        Some(("uca1400", _)) => format!("{charset}_{name}"),
        Some(("utf8", rest)) => format!("utf8mb3_{rest}"),
        _ => name.to_owned(),
    }
}
