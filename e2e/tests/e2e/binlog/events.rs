//! The events around the rows: GTIDs, statements, and those that are ignored or refused.

use anyhow::Result;
use changefeed_mysql_binlog::{Event, GtidEvent, GtidSet, Header, QueryEvent};
use mysql_async::prelude::Queryable;

use super::oracle::check_table;
use super::server::Server;

const OTHER_SERVER: &str = "00ff7f80-0000-11e1-9e33-c80aa9429562";

async fn gtid_events(server: &Server) -> Result<Vec<GtidEvent>> {
    let events = server.events().await?.into_iter();
    Ok(events.filter_map(|(_, event)| if let Event::Gtid(gtid) = event { Some(gtid) } else { None }).collect())
}

async fn statements(server: &Server) -> Result<Vec<QueryEvent>> {
    let events = server.events().await?.into_iter();
    Ok(events.filter_map(|(_, event)| if let Event::Query(query) = event { Some(query) } else { None }).collect())
}

#[tokio::test]
async fn logged_gtids_add_up_to_the_servers_set_in_its_text_and_its_encoding() -> Result<()> {
    let server = Server::take_turn().await?;
    server.run("CREATE TABLE t (n INT)").await?;
    let other = |rest: &str| format!("{OTHER_SERVER}:{rest}");
    let untagged = ["AUTOMATIC".into(), other("2"), other("1"), other("9223372036854775806")];
    let tagged =
        ["AUTOMATIC:Batch".into(), other("z:300"), other("_a:9223372036854775806"), other(&format!("{:x<32}:1", ""))];

    let mut set = GtidSet::default();
    for gtids in [untagged, tagged] {
        server.run(&gtids.map(|gtid| format!("SET gtid_next = '{gtid}'; INSERT INTO t VALUES (1);")).concat()).await?;
        gtid_events(&server).await?.iter().for_each(|event| set.insert(event.gtid.unwrap()));
        let executed = &server.first_row("SELECT @@gtid_executed").await?[0];
        assert_eq!(set.to_string(), executed.replace('\n', ""));
        assert_eq!(executed.parse::<GtidSet>()?, set);
    }

    // Each file opens with the set so far, in the encoding that a request for a stream uses.
    server.run("FLUSH BINARY LOGS").await?;
    let previous_gtids = &server.raw_events().await?[1];
    assert_eq!(previous_gtids[Header::LEN..previous_gtids.len() - 4], set.encode());
    Ok(())
}

#[tokio::test]
async fn commit_times_are_read_from_every_kind_of_gtid_event() -> Result<()> {
    const LONG_AGO: u64 = 1_500_000_000_123_456;

    let server = Server::take_turn().await?;
    let now = async || {
        anyhow::Ok(server.first_row("SELECT FLOOR(UNIX_TIMESTAMP(NOW(6)) * 1000000)").await?[0].parse::<u64>()?)
    };
    server.run("CREATE TABLE t (n INT)").await?;
    for next in ["AUTOMATIC", "AUTOMATIC:tag", "ANONYMOUS"] {
        let mode = if next == "ANONYMOUS" { "ON_PERMISSIVE" } else { "ON" };
        server.run(&format!("SET GLOBAL gtid_mode = {mode}; FLUSH BINARY LOGS")).await?;
        let before = now().await?;
        let write = |original| {
            format!("SET original_commit_timestamp = {original}, gtid_next = '{next}'; INSERT INTO t VALUES (1)")
        };
        for original in ["DEFAULT".into(), LONG_AGO.to_string(), "0".into()] {
            server.run(&write(original)).await?;
        }
        let (after, events) = (now().await?, gtid_events(&server).await?);

        let originals: Vec<_> = events.iter().map(|event| event.original_commit_micros).collect();
        assert_eq!(originals, [events[0].immediate_commit_micros, Some(LONG_AGO), None], "{next}");
        for event in events {
            assert!((before..=after).contains(&event.immediate_commit_micros.unwrap()), "{next}");
            assert_eq!(event.gtid.is_none(), next == "ANONYMOUS");
        }
    }
    Ok(())
}

#[tokio::test]
async fn each_event_is_dated_by_the_start_of_its_own_statement() -> Result<()> {
    let server = Server::take_turn().await?;
    server
        .run(
            "CREATE TABLE t (n INT); FLUSH BINARY LOGS;
            SET TIMESTAMP = 1000; BEGIN;
            SET TIMESTAMP = 1003; INSERT INTO t VALUES (1);
            SET TIMESTAMP = 1006; INSERT INTO t VALUES (2);
            SET TIMESTAMP = 1009; COMMIT",
        )
        .await?;
    let events = server.events().await?;
    let dated: Vec<_> = events[2..].iter().map(|(header, event)| (kind(event), header.timestamp)).collect();
    let expected =
        [("gtid", 1009), ("query", 1003), ("map", 1003), ("rows", 1003), ("map", 1006), ("rows", 1006), ("xid", 1009)];
    assert_eq!(dated, expected);
    Ok(())
}

fn kind(event: &Event) -> &str {
    match event {
        Event::FormatDescription => "format",
        Event::Rotate { .. } => "rotate",
        Event::Heartbeat { .. } => "heartbeat",
        Event::Gtid(_) | Event::MariadbGtid(_) => "gtid",
        Event::Compressed(_) => "compressed",
        Event::Query(_) => "query",
        Event::TableMap(_) => "map",
        Event::Rows(_) => "rows",
        Event::Xid => "xid",
        Event::XaPrepare { one_phase: false } => "prepare",
        Event::XaPrepare { one_phase: true } => "one phase",
        Event::Ignorable => "ignorable",
        Event::Unsupported { what } => what,
    }
}

#[tokio::test]
async fn only_events_that_carry_no_change_are_ignorable() -> Result<()> {
    let server = Server::take_turn().await?;
    server.run("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, a TEXT)").await?;
    let as_statement = "SET binlog_format = STATEMENT";
    let cases = [
        ("SET binlog_rows_query_log_events = ON; INSERT INTO t VALUES ()", "gtid, query, ignorable, map, rows, xid"),
        (
            &format!("{as_statement}, @a = 1; INSERT INTO t (a) VALUES (RAND() + @a)"),
            "gtid, query, ignorable, ignorable, ignorable, query, xid",
        ),
        (
            "XA START 'a'; INSERT INTO t VALUES (); XA END 'a'; XA PREPARE 'a'; XA ROLLBACK 'a'",
            "gtid, query, map, rows, query, prepare, gtid, query",
        ),
        (
            "XA START 'b'; INSERT INTO t VALUES (); XA END 'b'; XA COMMIT 'b' ONE PHASE",
            "gtid, query, map, rows, query, one phase",
        ),
        (
            "SET binlog_transaction_compression = ON; INSERT INTO t (a) VALUES (REPEAT('a', 9000))",
            "gtid, compressed, query, map, rows, xid",
        ),
    ];
    for (sql, expected) in cases {
        server.run(&format!("FLUSH BINARY LOGS; {sql}")).await?;
        let kinds = server.events().await?.iter().map(|(_, event)| kind(event)).collect::<Vec<_>>().join(", ");
        assert_eq!(kinds, format!("format, ignorable, {expected}"));
    }
    Ok(())
}

#[tokio::test]
async fn a_log_without_checksums_is_read() -> Result<()> {
    let server = Server::take_turn().await?;
    server
        .run("SET GLOBAL binlog_checksum = NONE; CREATE TABLE t (id INT, s TEXT); INSERT INTO t VALUES (1, 'tail')")
        .await?;
    assert_eq!(check_table(&server, "t").await?, 1);
    Ok(())
}

#[tokio::test]
async fn a_statement_comes_with_its_sessions_settings() -> Result<()> {
    let server = Server::take_turn().await?;
    server
        .run(
            "SET sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES', character_set_server = cp1251, lc_time_names = 'de_DE',
                auto_increment_increment = 2, time_zone = '+09:00', explicit_defaults_for_timestamp = OFF;
            CREATE TABLE a (t TIMESTAMP DEFAULT '2024-01-01');
            SET explicit_defaults_for_timestamp = ON;
            ALTER TABLE a ADD COLUMN u TIMESTAMP DEFAULT NOW();
            CREATE VIEW v AS SELECT 1",
        )
        .await?;
    let statements = statements(&server).await?;
    let explicit_defaults: Vec<_> = statements.iter().map(QueryEvent::explicit_defaults_for_timestamp).collect();
    assert_eq!(explicit_defaults, [Some(false), Some(true), None]);
    assert_eq!(statements[0].text()?, "CREATE TABLE a (t TIMESTAMP DEFAULT '2024-01-01')");
    for statement in statements {
        assert_eq!((statement.sql_mode(), statement.server_charset()), (1 << 2 | 1 << 20, Some("cp1251")));
        assert_eq!((&statement.database[..], statement.error_code), (&b"d"[..], 0));
    }
    Ok(())
}

#[tokio::test]
async fn a_statement_is_converted_from_the_character_set_that_it_is_really_in() -> Result<()> {
    let server = Server::take_turn().await?;
    server.run("SET GLOBAL gtid_mode = ON_PERMISSIVE; SET GLOBAL enforce_gtid_consistency = OFF").await?;
    let mut session = server.connect().await?;
    let script: [&[u8]; 13] = [
        b"USE d; SET NAMES latin1",
        b"CREATE TABLE a (\xe9 INT)",
        // Valid UTF-8 in the server's own layout, which a latin1 client still means as latin1.
        b"CREATE TABLE b (\n  `\xc3\xa9` INT)",
        b"CREATE TABLE c SELECT * FROM a",
        b"CREATE TEMPORARY TABLE temporary LIKE a; CREATE TABLE e LIKE temporary",
        b"SET gtid_next = ANONYMOUS; CREATE TABLE f ENGINE = MyISAM SELECT * FROM a; SET gtid_next = AUTOMATIC",
        b"SET NAMES binary; CREATE TABLE g (`\xc3\xa9` INT)",
        // The second byte of this character is that of a backslash.
        b"SET NAMES gbk",
        b"CREATE TABLE k (n INT COMMENT '\x95\x5c')",
        b"SET NAMES gb2312",
        b"CREATE TABLE h (plain INT)",
        b"CREATE TABLE i (\xd6\xd0 INT)",
        b"SET NAMES utf8mb4; CREATE TABLE j (b VARBINARY(1) DEFAULT _binary'\xff')",
    ];
    for sql in script {
        session.query_drop(sql).await?;
    }
    session.disconnect().await?;

    let mut statements = statements(&server).await?;
    statements.retain(|statement| statement.sql.starts_with(b"CREATE"));
    let texts = statements.iter().map(|statement| statement.text().map_or_else(|error| error.to_string(), Into::into));
    let expected = [
        "CREATE TABLE a (é INT)",
        "CREATE TABLE b (\n  `Ã©` INT)",
        "CREATE TABLE `c` (\n  `é` int DEFAULT NULL\n) START TRANSACTION",
        "CREATE TABLE `e` (\n  `é` int DEFAULT NULL\n) ENGINE=InnoDB",
        "CREATE TABLE `f` (\n  `é` int DEFAULT NULL\n) ENGINE=MyISAM",
        "CREATE TABLE g (`é` INT)",
        "CREATE TABLE k (n INT COMMENT '昞')",
        "CREATE TABLE h (plain INT)",
        "statement: the character set gb2312 is not supported",
        "statement: the text is not valid utf8mb4",
    ];
    assert_eq!(texts.collect::<Vec<_>>(), expected);
    Ok(())
}
