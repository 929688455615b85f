//! Every character set and collation that the server has.

use anyhow::Result;
use changefeed_mysql_binlog::{BinlogError, Event, RowDecoder};
use mysql_async::prelude::Queryable;

use super::oracle::check_table;
use super::random::text;
use super::server::Server;

const SINGLE_BYTE: [&str; 9] =
    ["ascii", "cp1250", "cp1251", "cp1257", "koi8r", "latin1", "latin2", "latin7", "macroman"];
const DOUBLE_BYTE: [&str; 2] = ["cp932", "euckr"];
const UNICODE: [&str; 6] = ["ucs2", "utf16", "utf16le", "utf32", "utf8mb3", "utf8mb4"];

/// Lists each code that the server stores as one character, and whether it knows which one that is.
async fn list_codes(server: &Server, charset: &str) -> Result<()> {
    let first_lead_byte = if DOUBLE_BYTE.contains(&charset) { 128 } else { 256 };
    let character = format!("CONVERT(CHAR(n) USING {charset})");
    let meaning = format!("HEX(CONVERT({character} USING utf32))");
    server
        .run(&format!(
            "SET sql_log_bin = 0;
            DROP TABLE IF EXISTS codes; CREATE TABLE codes ENGINE = MyISAM
            WITH RECURSIVE bytes (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM bytes WHERE n < 255),
            numbers (n) AS (TABLE bytes UNION ALL
                SELECT a.n * 256 + b.n FROM bytes a, bytes b WHERE a.n >= {first_lead_byte})
            SELECT n, CHAR(n) AS code, n = 63 OR {meaning} != '0000003F' AS known
            FROM numbers WHERE CHAR_LENGTH({character}) = 1 AND LENGTH({character}) = LENGTH(CHAR(n))"
        ))
        .await
}

#[tokio::test]
async fn every_code_of_a_legacy_character_set_means_what_it_means_to_the_server() -> Result<()> {
    let server = Server::take_turn().await?;
    let mut refused = 0;
    for charset in SINGLE_BYTE.into_iter().chain(DOUBLE_BYTE) {
        list_codes(&server, charset).await?;
        server
            .run(&format!(
                "FLUSH BINARY LOGS;
                CREATE TABLE known_{charset} (id INT PRIMARY KEY, t TEXT CHARSET {charset});
                INSERT INTO known_{charset}
                    SELECT n DIV 32 AS id, GROUP_CONCAT(code SEPARATOR '') FROM codes WHERE known GROUP BY id"
            ))
            .await?;
        let rows_of_32_codes = check_table(&server, &format!("known_{charset}")).await?;
        match charset {
            // The server stores no other code.
            "ascii" if rows_of_32_codes == 4 => continue,
            _ if DOUBLE_BYTE.contains(&charset) => assert!(rows_of_32_codes > 300),
            _ => assert_eq!(rows_of_32_codes, 8),
        }

        // One statement for each of the others, so that each gets a verdict of its own.
        let codes = server.query("SELECT HEX(code) FROM d.codes WHERE NOT known").await?;
        let insert = |hex| format!("INSERT INTO unknown_{charset} VALUES (_{charset} x'{hex}');");
        let inserts: String = codes.iter().flatten().flatten().map(insert).collect();
        let create = format!("CREATE TABLE unknown_{charset} (t VARCHAR(1) CHARSET {charset})");
        server.run(&format!("{create}; BEGIN; {inserts} COMMIT")).await?;
        let table = server.definition(&format!("unknown_{charset}")).await?;
        let changes = server.changes(&table.name.table).await?;
        assert_eq!(changes.len(), codes.len());
        for (change, code) in changes.iter().zip(codes) {
            let verdict = change.decode(&table).map(|batch| batch.row(0).latest().get(0).to_string());
            let is_refused = verdict.as_ref().is_err_and(|error| error.to_string().contains("text is not valid"));
            assert!(is_refused, "{charset} {code:?}: {verdict:?}");
            refused += 1;
        }
    }
    assert!(refused > 1000, "{refused}");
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
async fn any_other_character_set_is_refused_by_name() -> Result<()> {
    let server = Server::take_turn().await?;
    let charsets =
        "SELECT character_set_name FROM information_schema.character_sets WHERE character_set_name != 'binary'";
    let charsets: Vec<_> = server.query(charsets).await?.into_iter().flatten().flatten().collect();
    let columns: Vec<_> = charsets.iter().map(|charset| format!("CHAR(3) CHARSET {charset}")).collect();
    let create = |(number, column)| {
        format!("CREATE TABLE t{number} (c {column}) ENGINE = MyISAM; INSERT t{number} VALUES ('');")
    };
    server.run(&columns.iter().enumerate().map(create).collect::<String>()).await?;

    for (number, charset) in charsets.iter().enumerate() {
        let table = server.definition(&format!("t{number}")).await?;
        let change = &server.changes(&table.name.table).await?[0];
        let is_supported = [&SINGLE_BYTE[..], &DOUBLE_BYTE, &UNICODE].concat().contains(&charset.as_str());
        let refusal = format!("d.t{number}, column c: the character set {charset} is not supported");
        assert_eq!(
            RowDecoder::new(&change.map, table).err(),
            (!is_supported).then_some(BinlogError::Unsupported(refusal))
        );
        assert_eq!(change.count(), Some(1));
    }
    Ok(())
}

#[tokio::test]
async fn every_collation_has_the_character_set_that_the_server_gives_it() -> Result<()> {
    let server = Server::take_turn().await?;
    server.run("CREATE TABLE t (n INT)").await?;
    let mut session = server.connect().await?;
    let collations: Vec<(u32, String)> =
        session.query("SELECT id, character_set_name FROM information_schema.collations").await?;
    session.query_drop("SET binlog_format = STATEMENT; BEGIN").await?;
    for (id, _) in &collations {
        session.query_drop(format!("SET collation_server = {id}; INSERT INTO d.t VALUES ({id})")).await?;
    }
    session.query_drop("COMMIT").await?;
    session.disconnect().await?;

    let logged = server.events().await?.into_iter().filter_map(|(_, event)| match event {
        Event::Query(query) if query.sql.starts_with(b"INSERT") => Some(query.server_charset()),
        _ => None,
    });
    let expected: Vec<_> = collations.iter().map(|(_, charset)| Some(charset.as_str())).collect();
    assert!(expected.len() > 250);
    assert_eq!(logged.collect::<Vec<_>>(), expected);
    Ok(())
}
