use std::sync::Arc;

use changefeed_model::{TableDef, TableName};
use changefeed_mysql_ddl::{Session, parse_create_table};

pub(super) fn session() -> Session {
    Session { database: "s".into(), server_charset: "utf8mb4".into(), server_version: 80_402, ..Session::default() }
}

pub(super) fn table(name: &str, columns: &str) -> Arc<TableDef> {
    let sql = format!("CREATE TABLE {name} ({columns}) DEFAULT CHARSET=utf8mb4");
    Arc::new(parse_create_table(&sql, &TableName::new("s", name), &session()).unwrap())
}
