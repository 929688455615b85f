//! A key's literal must compare as its index is ordered, or a copy in chunks skips or repeats rows.

use anyhow::{Result, ensure};
use changefeed_e2e::Flavor;
use changefeed_mysql_binlog::{is_orderable, key_literal, select_expression};
use mysql_async::Conn;
use mysql_async::prelude::Queryable;

use super::kinds;
use super::oracle::copying_session;
use super::random::{Random, text};
use super::server::{Server, on_every_server};

/// Each value is in three rows, so that chunks of two end both within a value and between two.
async fn check_paging(server: &Server, session: &mut Conn, kind: &str, values: &[String]) -> Result<()> {
    let kind = kind.trim_end_matches(" NULL");
    let row = |(n, value): (usize, &String)| format!("({value}, {n})");
    let rows: Vec<_> = values.iter().cycle().take(3 * values.len()).enumerate().map(row).collect();
    let has_descending = server.flavor() != Flavor::Mysql57;
    for index in ["ASC", "DESC"].into_iter().take(1 + usize::from(has_descending)) {
        let create = format!("CREATE TABLE t (k {kind} NOT NULL, n INT, PRIMARY KEY (k {index}, n))");
        session.query_drop("DROP TABLE IF EXISTS t").await?;
        session.query_drop(create).await?;
        session.query_drop(format!("INSERT INTO t VALUES {}", rows.join(", "))).await?;
        let table = server.definition("t").await?;
        let column = &table.columns[0];
        if !is_orderable(column) {
            ensure!(kind.starts_with("SET") && kind.contains("é54"), "it has no order");
            return Ok(());
        }
        let select = format!("SELECT {}, n FROM t FORCE INDEX (PRIMARY)", select_expression(column));
        let (order, after) = (format!("ORDER BY k {index}, n"), if index == "ASC" { ">" } else { "<" });
        let all: Vec<(Vec<u8>, u32)> = session.query(format!("{select} {order}")).await?;
        assert_eq!(all.len(), rows.len());

        for (at, (cell, n)) in all.iter().enumerate().skip(1).step_by(2) {
            let literal = key_literal(&table, column, cell)?;
            let query = format!("{select} WHERE k {after} {literal} OR k = {literal} AND n > {n} {order} LIMIT 2");
            let chunk: Vec<(Vec<u8>, u32)> = session.query(&query).await?;
            let expected = &all[at + 1..all.len().min(at + 3)];
            ensure!(chunk == expected, "{query:.300} gave {chunk:02x?}, not {expected:02x?}");

            if at == (all.len() / 2) | 1 && !kind.starts_with("ENUM") && !kind.starts_with("SET") {
                let format = if server.flavor() == Flavor::MariaDb { "" } else { "FORMAT = TRADITIONAL" };
                let plan: Option<mysql_async::Row> = session.query_first(format!("EXPLAIN {format} {query}")).await?;
                ensure!(plan.and_then(|plan| plan.get("type")) == Some("range".to_owned()), "{query:.300} is no range");
            }
        }
    }
    Ok(())
}

/// Goes on after a failure, so that one run shows them all.
async fn check_all(server: &Server, keys: Vec<(String, Vec<String>)>) -> Result<()> {
    let mut session = copying_session(server).await?;
    session.query_drop("SET sql_log_bin = 0").await?;
    let mut failures = Vec::new();
    for (kind, values) in keys {
        if let Err(error) = check_paging(server, &mut session, &kind, &values).await {
            failures.push(format!("{kind:.60}: {error:.600}"));
        }
    }
    session.disconnect().await?;
    ensure!(failures.is_empty(), "on {}:\n{}", server.flavor(), failures.join("\n"));
    Ok(())
}

#[tokio::test]
async fn paging_by_a_key_of_any_type_visits_each_row_once_on_every_server() -> Result<()> {
    on_every_server(async |server| {
        let mut random = Random::seeded();
        let mut kinds = [kinds::numbers(), kinds::times(), kinds::strings()].into_iter().flatten().collect::<Vec<_>>();
        kinds.extend(kinds::decimals().into_iter().rev().take(12));
        if server.flavor() == Flavor::MariaDb {
            kinds.extend(kinds::mariadbs());
        }
        let is_dull = |sql: &str| sql.starts_with("BIT") && !["BIT(1)", "BIT(9)", "BIT(63)", "BIT(64)"].contains(&sql);
        let no_keys = ["CHAR(0)", "BINARY(0)", "TEXT", "BLOB", "JSON", "COMPRESSED"];
        let is_no_key = |sql: &str| no_keys.iter().any(|word| sql.contains(word));
        kinds.retain(|kind| !is_dull(&kind.sql) && !is_no_key(&kind.sql));
        let key = |kind: kinds::Kind| {
            let mut values = kind.extremes.clone();
            values.extend((0..9).map(|_| kind.value(&mut random)));
            (kind.sql, values)
        };
        check_all(server, kinds.into_iter().map(key).collect()).await
    })
    .await
}

#[tokio::test]
async fn paging_by_text_of_any_collation_visits_each_row_once_on_every_server() -> Result<()> {
    let texts = [
        "",
        " ",
        "\t",
        "\0",
        "a",
        "A",
        "a ",
        "a  ",
        "a\t",
        "a \t",
        "a\0",
        "a\u{a0}",
        "a b",
        "B1",
        "c",
        "ch",
        "d",
        "é",
        "e\u{301}",
        "ß",
        "ss",
        "Z1",
        "я",
        "中",
        "😀",
        "😁",
        "\u{fffd}",
        "ßßßß",
        "\u{fdfa}",
        "\u{fdfa}a",
    ];
    on_every_server(async |server| {
        let list = match server.flavor() {
            Flavor::MariaDb => {
                "full_collation_name AS name FROM information_schema.collation_character_set_applicability"
            }
            _ => "collation_name AS name FROM information_schema.collations",
        };
        // The others tailor one of these to a language.
        let pattern = if Flavor::under_test() == Flavor::ALL {
            "_bin$|general|swedish_|czech_cs|german2_ci|unicode_|^(gb|big5|.jis|tis)|0900_a|mb4_uca1400_(nopad_)?a"
        } else {
            "^utf8mb4_(bin|general|unicode_ci|0900_(a|bin)|nopad|uca1400_ai_ci)|^(latin1_(sw|german2)|utf16_bin|gbk_ch)"
        };
        let names = server.query(&format!("SELECT {list} HAVING name RLIKE '{pattern}'")).await?;
        let mut keys = Vec::new();
        for collation in names.into_iter().flatten().flatten() {
            // MariaDB indexes such a CHAR with its padding and compares it without, so no literal can serve.
            let kinds = ["VARCHAR(4)", "CHAR(4)"].into_iter().take(if collation.contains("nopad") { 1 } else { 2 });
            keys.extend(kinds.map(|kind| (format!("{kind} COLLATE {collation}"), texts.map(text).into())));
        }
        assert!(keys.len() >= 14);
        check_all(server, keys).await
    })
    .await
}
