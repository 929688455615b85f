//! What needs no server: the reports, the refusals and bad input. The end-to-end tests let a real
//! server judge the definitions themselves.

mod bad_input;
mod changes;
mod classification;
mod elsewhere;
mod mariadb;
mod previous;
mod rename;
mod unknown;

use changefeed_model::{Catalog, TableName};
use changefeed_mysql_ddl::{Applied, Session, apply};

fn session() -> Session {
    Session { database: "d".into(), ..Session::default() }
}

fn name(table: &str) -> TableName {
    TableName::new("d", table)
}

fn run(catalog: &mut Catalog, sql: &str) -> Applied {
    apply(catalog, sql, &session())
}

/// The database `d` after `statements`, which must all be understood.
fn catalog(statements: &[&str]) -> Catalog {
    let mut catalog = Catalog::default();
    for sql in ["CREATE DATABASE d"].iter().chain(statements) {
        let applied = run(&mut catalog, sql);
        assert!(applied.lost.is_empty() && applied.unrecognised.is_none(), "{sql}: {applied:?}");
    }
    catalog
}
