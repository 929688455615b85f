//! DDL, with the kind that its first words tell.

use changefeed_model::{Ddl, DdlKind, Reading, TableName, Tso};

/// `None` for a statement that only prepares a session, of which Debezium's schema history has some.
pub fn ddl(name: TableName, sql: &str) -> Option<Ddl> {
    let words: Vec<_> = words(sql).take(12).map(str::to_ascii_lowercase).collect();
    let verb = words.first().map_or("", String::as_str);
    let object = words.iter().map(String::as_str).find(|word| OBJECTS.contains(word));
    let kind = match (verb, object) {
        ("set", _) if words.get(1).is_none_or(|word| word != "statement") => return None,
        ("use", _) => return None,
        ("truncate", _) => DdlKind::TruncateTable,
        ("rename", _) => DdlKind::RenameTable,
        ("create", Some("database" | "schema")) => DdlKind::CreateDatabase,
        ("alter", Some("database" | "schema")) => DdlKind::AlterDatabase,
        ("drop", Some("database" | "schema")) => DdlKind::DropDatabase,
        ("create", Some("table")) => DdlKind::CreateTable,
        ("drop", Some("table" | "tables")) => DdlKind::DropTable,
        ("create", Some("index")) => DdlKind::AddIndex,
        ("drop", Some("index")) => DdlKind::DropIndex,
        ("create" | "alter", Some("view")) => DdlKind::CreateView,
        ("drop", Some("view")) => DdlKind::DropView,
        _ => DdlKind::AlterTable,
    };
    Some(Ddl::new(kind, name, sql.to_owned()))
}

const OBJECTS: [&str; 6] = ["database", "schema", "table", "tables", "index", "view"];

pub fn reading(ddl: Ddl, commit_ts: Option<Tso>, millis: Option<u64>) -> Reading {
    Reading::Ddl { commit_ts, millis: millis.or(commit_ts.map(Tso::millis)), ddl: Box::new(ddl) }
}

/// Passes over the comments at the start.
fn words(mut sql: &str) -> impl Iterator<Item = &str> {
    loop {
        sql = sql.trim_start();
        let end = match sql.as_bytes() {
            [b'/', b'*', b'!', ..] => None,
            [b'/', b'*', ..] => Some("*/"),
            [b'#', ..] | [b'-', b'-', ..] => Some("\n"),
            _ => None,
        };
        match end.and_then(|end| sql.split_once(end)) {
            Some((_, rest)) => sql = rest,
            None => break,
        }
    }
    let words = sql.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| word.starts_with(char::is_alphabetic))
}
