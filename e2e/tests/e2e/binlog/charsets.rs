//! Every character set and collation that the server has.

use anyhow::Result;
use changefeed_e2e::Flavor;
use changefeed_model::Origin;
use changefeed_mysql_binlog::{BinlogError, Event, RowDecoder};
use mysql_async::prelude::Queryable;

use super::oracle::check_table;
use super::random::text;
use super::server::{Server, on_every_server};

const UNICODE: [&str; 6] = ["ucs2", "utf16", "utf16le", "utf32", "utf8mb3", "utf8mb4"];
/// The other sets in which statements can be read.
const BUILT_IN: [&str; 13] = [
    "big5", "gbk", "sjis", "cp1250", "cp1251", "cp1257", "cp932", "euckr", "koi8r", "latin1", "latin2", "latin7",
    "macroman",
];

/// The name of each set that is neither Unicode nor binary, and the bytes of its longest code.
async fn legacy_charsets(server: &Server) -> Result<Vec<(String, u8)>> {
    let sql = "SELECT character_set_name, maxlen FROM information_schema.character_sets
        WHERE character_set_name NOT IN ('binary', 'ucs2') AND character_set_name NOT LIKE 'utf%'";
    Ok(server.connect().await?.query(sql).await?)
}

/// Lists each code that the server stores as one character, and whether it knows which one that is.
/// Of gb18030's four-byte codes it takes all that start with 0x81 to 0x84, and one in 42 of the others.
async fn list_codes(server: &Server, charset: &str, widest: u8) -> Result<()> {
    let bytes: Vec<_> = (0..=255).map(|byte| format!("({byte})")).collect();
    let longest = match widest {
        3 => "UNION ALL SELECT 0x8F0000 + a.n * 256 + b.n FROM bytes a, bytes b WHERE a.n >= 128",
        4 => {
            "UNION ALL SELECT ((a.n * 256 + b.n) * 256 + c.n) * 256 + d.n FROM bytes a, bytes b, bytes c, bytes d
            WHERE a.n >= 128 AND b.n BETWEEN 48 AND 57 AND c.n >= 128 AND d.n BETWEEN 48 AND 57
                AND (a.n <= 132 OR c.n IN (129, 154, 254))"
        }
        _ => "",
    };
    let character = format!("CONVERT(CHAR(n) USING {charset})");
    let meaning = format!("HEX(CONVERT({character} USING utf32))");
    server
        .run(&format!(
            "SET sql_log_bin = 0; DROP TABLE IF EXISTS bytes, codes;
            CREATE TABLE bytes (n BIGINT PRIMARY KEY) ENGINE = MyISAM; INSERT INTO bytes VALUES {};
            CREATE TABLE codes ENGINE = MyISAM
            SELECT n, CHAR(n) AS code, n IN (63, 2217845815) OR {meaning} NOT IN ('0000003F', '0000FFFD') AS known
            FROM (SELECT n FROM bytes UNION ALL
                SELECT a.n * 256 + b.n FROM bytes a, bytes b WHERE a.n >= 128 AND {widest} > 1 {longest}) numbers
            WHERE CHAR_LENGTH({character}) = 1 AND HEX({character}) = HEX(CHAR(n)) AND {meaning} != ''",
            bytes.join(", ")
        ))
        .await
}

async fn codes(server: &Server, condition: &str) -> Result<Vec<String>> {
    let rows = server.query(&format!("SELECT HEX(code) FROM d.codes WHERE {condition}")).await?;
    Ok(rows.into_iter().flatten().flatten().collect())
}

#[tokio::test]
async fn every_code_of_a_legacy_character_set_means_what_it_means_to_every_server() -> Result<()> {
    // It is slow, so a short run asks only one server.
    if Flavor::under_test() == Flavor::ALL {
        on_every_server(check_legacy_charsets).await
    } else {
        check_legacy_charsets(&Server::take_turn().await?).await
    }
}

async fn check_legacy_charsets(server: &Server) -> Result<()> {
    let charsets = legacy_charsets(server).await?;
    assert!(charsets.len() >= 33, "{charsets:?}");
    let mut refused = 0;
    for (charset, widest) in charsets {
        list_codes(server, &charset, widest).await?;
        server
            .run(&format!(
                "FLUSH BINARY LOGS;
                CREATE TABLE known_{charset} (id INT PRIMARY KEY, t TEXT CHARSET {charset}) ENGINE = MyISAM;
                INSERT INTO known_{charset}
                    SELECT n DIV 32 AS id, GROUP_CONCAT(code SEPARATOR '') FROM codes WHERE known GROUP BY id"
            ))
            .await?;
        let rows_of_32_codes = check_table(server, &format!("known_{charset}")).await?;
        assert!(rows_of_32_codes >= if widest == 1 { 4 } else { 200 }, "{charset}: {rows_of_32_codes}");

        // One statement for each of the others, so that each gets a verdict of its own.
        let codes = codes(server, "NOT known").await?;
        if codes.is_empty() {
            continue;
        }
        let insert = |hex| format!("INSERT INTO unknown_{charset} VALUES (_{charset} x'{hex}');");
        let inserts: String = codes.iter().map(insert).collect();
        let create = format!("CREATE TABLE unknown_{charset} (t VARCHAR(1) CHARSET {charset})");
        server.run(&format!("{create}; BEGIN; {inserts} COMMIT")).await?;
        let table = server.definition(&format!("unknown_{charset}")).await?;
        let changes = server.changes(&table.name.table).await?;
        assert_eq!(changes.len(), codes.len());
        let mut decoder =
            RowDecoder::with_code_tables(&changes[0].map, table.clone(), &server.code_tables(&table).await?)?;
        // Some codes pass CONVERT, and yet no column takes them.
        let stored = server.query(&format!("SELECT HEX(t) FROM {}", table.name)).await?.concat();
        for ((change, code), stored) in changes.iter().zip(codes).zip(stored) {
            if stored.as_ref() != Some(&code) {
                continue;
            }
            let verdict = decoder.decode(&change.rows, Origin::Snapshot);
            let verdict = verdict.map(|batch| batch.row(0).latest().get(0).to_string());
            let is_refused = verdict.as_ref().is_err_and(|error| error.to_string().contains("text is not valid"));
            assert!(is_refused, "{charset} {code}: {verdict:?}");
            refused += 1;
        }
    }
    assert!(refused > 10_000, "{refused}");
    Ok(())
}

#[tokio::test]
async fn every_code_in_a_statement_means_what_it_means_to_the_server() -> Result<()> {
    let server = Server::take_turn().await?;
    server.run("CREATE TABLE t (n INT)").await?;
    for charset in BUILT_IN {
        list_codes(
            &server,
            charset,
            if matches!(charset, "big5" | "gbk" | "sjis" | "cp932" | "euckr") { 2 } else { 1 },
        )
        .await?;
        // These are refused on purpose.
        let refused = match charset {
            "big5" => "n BETWEEN 0xC6A1 AND 0xC8FE",
            "sjis" => "n = 0x815F",
            _ => "FALSE",
        };
        server.run(&format!("SET sql_log_bin = 0; UPDATE codes SET known = FALSE WHERE {refused}")).await?;
        let (known, unknown) =
            (codes(&server, "known AND n > 127").await?.concat(), codes(&server, "NOT known").await?);
        let mut session = server.connect().await?;
        session.query_drop(format!("FLUSH BINARY LOGS; SET NAMES {charset}, binlog_format = STATEMENT; BEGIN")).await?;
        for hex in [&known].into_iter().chain(&unknown) {
            session.query_drop([b"INSERT INTO d.t /* ", &hex::decode(hex)?[..], b" */ VALUES (1)"].concat()).await?;
        }
        session.query_drop("COMMIT").await?;
        session.disconnect().await?;

        let texts = server.events().await?.into_iter().filter_map(|(_, event)| match event {
            Event::Query(query) if query.sql.starts_with(b"INSERT") => Some(query.text().ok().map(String::from)),
            _ => None,
        });
        let meaning = &server.first_row(&format!("SELECT CONVERT(_{charset} x'{known}' USING utf8mb4)")).await?[0];
        let mut expected = vec![Some(format!("INSERT INTO d.t /* {meaning} */ VALUES (1)"))];
        expected.resize(1 + unknown.len(), None);
        assert!(texts.eq(expected), "{charset}");
    }
    Ok(())
}

#[tokio::test]
async fn unicode_is_read_in_each_of_its_encodings() -> Result<()> {
    let server = Server::take_turn().await?;
    let sample: String = ('\0'..='\u{ffff}').chain(('\u{10000}'..='\u{10ffff}').rev().step_by(997)).collect();
    let columns = UNICODE.map(|charset| format!("{charset}_text MEDIUMTEXT CHARSET {charset}")).join(", ");
    let (sample, values) = (text(&sample), ["@sample"; UNICODE.len()].join(", "));
    server
        .run(&format!(
            "CREATE TABLE t (id INT PRIMARY KEY, {columns}); SET @sample = {sample}; INSERT INTO t VALUES (1, {values})"
        ))
        .await?;
    assert_eq!(check_table(&server, "t").await?, 1);
    Ok(())
}

#[tokio::test]
async fn gb18030_counts_through_the_other_planes_as_the_server_does() -> Result<()> {
    let server = Server::take_turn().await?;
    let all = text(&String::from_iter('\u{10000}'..='\u{10ffff}'));
    server
        .run(&format!("CREATE TABLE t (id INT PRIMARY KEY, t LONGTEXT CHARSET gb18030); INSERT t VALUES (1, {all})"))
        .await?;
    assert_eq!(check_table(&server, "t").await?, 1);
    Ok(())
}

#[tokio::test]
async fn text_that_has_no_utf8_form_is_an_error_that_names_its_row() -> Result<()> {
    let server = Server::take_turn().await?;
    server
        .run(
            "CREATE TABLE t (note VARCHAR(9) CHARSET ucs2, region CHAR(2), id INT, PRIMARY KEY (id, region));
            INSERT INTO t VALUES ('fine', 'us', 6), (_ucs2 x'D83DDE00', 'eu', 7)",
        )
        .await?;
    let error = server.changes("t").await?[0].decode(&server.definition("t").await?).unwrap_err();
    assert_eq!(error.to_string(), r#"d.t, column note, row id=7, region="eu": the text is not valid ucs2"#);
    Ok(())
}

#[tokio::test]
async fn legacy_text_is_never_read_without_the_servers_table() -> Result<()> {
    let server = Server::take_turn().await?;
    server.run("CREATE TABLE t (c CHAR(3) CHARSET cp1251); INSERT t VALUES ('')").await?;
    let change = &server.changes("t").await?[0];
    let refusal = BinlogError::Unsupported("d.t, column c: the server's code table for cp1251 is missing".into());
    assert_eq!(RowDecoder::new(&change.map, server.definition("t").await?).err(), Some(refusal));
    assert_eq!(change.count(), Some(1));
    Ok(())
}

#[tokio::test]
async fn every_collation_has_the_character_set_that_every_server_gives_it() -> Result<()> {
    on_every_server(check_collations).await
}

async fn check_collations(server: &Server) -> Result<()> {
    server.run("CREATE TABLE t (n INT)").await?;
    let mut session = server.connect().await?;
    // MariaDB gives no id here to the collations that several character sets share.
    let list = if server.flavor() == Flavor::MariaDb { "collation_character_set_applicability" } else { "collations" };
    let collations: Vec<(u32, String)> =
        session.query(format!("SELECT id, character_set_name FROM information_schema.{list}")).await?;
    session.query_drop("SET binlog_format = STATEMENT; BEGIN").await?;
    for (id, _) in &collations {
        session.query_drop(format!("SET collation_server = {id}; INSERT INTO d.t VALUES ({id})")).await?;
    }
    session.query_drop("COMMIT").await?;
    session.disconnect().await?;

    let logged: Vec<_> = server
        .events()
        .await?
        .into_iter()
        .filter_map(|(_, event)| match event {
            Event::Query(query) if query.sql.starts_with(b"INSERT") => Some(query.server_charset()),
            _ => None,
        })
        .collect();
    assert!(collations.len() > if server.flavor() == Flavor::Mysql57 { 200 } else { 250 });
    assert_eq!(logged.len(), collations.len());
    for (logged, (id, charset)) in logged.into_iter().zip(&collations) {
        let expected = Some(if charset == "utf8" { "utf8mb3" } else { charset });
        assert_eq!(logged, expected, "{id}");
    }
    Ok(())
}
