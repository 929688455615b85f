//! Binary JSON, which must print as the server prints it, but for the order of keys.

use anyhow::Result;
use changefeed_e2e::Flavor;
use changefeed_model::Value;
use changefeed_mysql_binlog::BinlogError;

use super::oracle::{check_table, check_values};
use super::random::{Random, text};
use super::server::{Server, on_every_server};

async fn check_documents(server: &Server, documents: Vec<String>) -> Result<()> {
    check_values(server, "t", "InnoDB", &[("JSON".into(), documents)]).await
}

fn array(elements: impl IntoIterator<Item = String>) -> String {
    format!("JSON_ARRAY({})", elements.into_iter().collect::<Vec<_>>().join(", "))
}

#[tokio::test]
async fn every_kind_of_value_prints_as_every_server_prints_it() -> Result<()> {
    // MariaDB stores JSON as text.
    on_every_server(
        async |server| if server.flavor() == Flavor::MariaDb { Ok(()) } else { check_every_kind(server).await },
    )
    .await
}

async fn check_every_kind(server: &Server) -> Result<()> {
    server
        .run(
            "CREATE TABLE sql_values
                (ts TIMESTAMP(3), bits BIT(9), y YEAR, b BLOB, e ENUM('x'), f FLOAT, d DECIMAL(65,30));
            INSERT INTO sql_values VALUES ('2024-02-29 01:02:03.456', 257, 2024, 'blob', 'x', 0.1, -0.5)",
        )
        .await?;
    let integers = [15, 16, 31, 32, 63].into_iter().flat_map(|bits| [1i128 << bits, (1 << bits) - 1, -1 << bits]);
    let mut scalars: Vec<_> = integers.map(|number| number.to_string()).collect();
    scalars.extend([0, 1, 56, 57, 58, 114, 200].map(|len| format!("REPEAT(x'FB', {len})")));
    scalars.extend([127, 128, 16_384].map(|len| format!("REPEAT('a', {len})")));
    scalars.push(format!("JSON_QUOTE({})", text(&('\0'..='\u{ff}').chain(['\u{2028}', '😀']).collect::<String>())));
    scalars.extend(
        [
            "NULL, TRUE, FALSE, '', 18446744073709551615, CAST(7 AS UNSIGNED), CAST(70000 AS UNSIGNED)",
            "CAST(19.90 AS DECIMAL(6,2)), 0.0, -0.50, CAST(0 AS DECIMAL), 1/3, 1/3/7/11/13/17/19/23/29/31",
            "CAST(REPEAT('9', 65) AS DECIMAL(65)), DATE'2024-02-29', DATE'0000-00-00', TIME'-838:59:59'",
            "TIME'-00:00:00.000001', TIME'01:02:03', TIMESTAMP'9999-12-31 23:59:59.999999'",
            "JSON_OBJECT(), JSON_ARRAY(), (SELECT JSON_ARRAY(ts, bits, y, b, e, f, d) FROM sql_values)",
        ]
        .map(String::from),
    );

    let small = array(scalars.clone());
    // Above 64 KiB a container has wider offsets, and 32-bit numbers fit in their place.
    let large = array(scalars.into_iter().chain(["REPEAT('x', 70000)".into()]));
    let mut documents: Vec<_> = (0..52).map(|index| format!("JSON_EXTRACT({small}, '$[{index}]')")).collect();
    documents.extend([
        format!("JSON_OBJECT('b', {large}, 'aa', 70000, '', -70000, 'é', 1, 'z\\n\"', {small}, 'B', NULL)"),
        format!("'{}1{}'", "[".repeat(99), "]".repeat(99)),
        format!("'{}1{}'", r#"{"b": 0, "aa": "#.repeat(99), "}".repeat(99)),
    ]);
    check_documents(server, documents).await
}

#[tokio::test]
async fn doubles_print_as_every_server_prints_them() -> Result<()> {
    let mut random = Random::seeded();
    let mut doubles: Vec<_> = ["0e0", "-0e0", "5e-324", "1.7976931348623157e308"].map(String::from).into();
    doubles.extend((-323..=308).map(|exponent| format!("1e{exponent}")));
    doubles.extend((-1022..=1023).map(|exponent| format!("{:e}", 2f64.powi(exponent))));
    doubles.extend((0..2000).map(|_| random.double()));
    for (exponent, digits) in (-18..=18).flat_map(|exponent| (0..=17).map(move |digits| (exponent, digits))) {
        doubles.push(format!("{}{}.{}0e{exponent}", random.sign(), random.within(1..=9), random.digits(digits)));
    }
    let documents: Vec<_> = doubles.chunks(10).map(|doubles| array(doubles.to_vec())).collect();
    on_every_server(async |server| check_documents(server, documents.clone()).await).await
}

pub fn random_value(random: &mut Random, depth: u64) -> String {
    match random.within(if depth == 0 { 2 } else { 0 }..=6) {
        0 => array((0..random.within(0..=5)).map(|_| random_value(random, depth - 1))),
        1 => {
            let member =
                |random: &mut Random| format!("{}, {}", text(&random.string(3)), random_value(random, depth - 1));
            let members: Vec<_> = (0..random.within(0..=5)).map(|_| member(random)).collect();
            format!("JSON_OBJECT({})", members.join(", "))
        }
        2 => format!("{}{}", random.sign(), random.integer(63)),
        3 => format!("{}{}.{}", random.sign(), random.digits(12), random.digits(11)),
        4 => format!("TIME'{}{}'", random.sign(), random.clock(837, 5)),
        5 => random.double(),
        _ => text(&random.string(20)),
    }
}

#[tokio::test]
async fn random_documents_print_as_every_server_prints_them() -> Result<()> {
    let mut random = Random::seeded();
    let documents: Vec<_> = (0..200).map(|_| array((0..4).map(|_| random_value(&mut random, 4)))).collect();
    on_every_server(async |server| check_documents(server, documents.clone()).await).await
}

#[tokio::test]
async fn documents_that_are_empty_or_were_edited_in_place_are_read() -> Result<()> {
    let server = Server::take_turn().await?;
    server
        .run(
            r#"CREATE TABLE t (id INT PRIMARY KEY, j JSON NOT NULL);
            INSERT IGNORE INTO t VALUES (1, NULL), (2, '{"b": "a long text", "aa": [1, "two", 3.5], "c": {"d": 1}}');
            UPDATE t SET j = JSON_REMOVE(JSON_SET(j, '$.b', 'short'), '$.aa[1]', '$.c') WHERE id = 2"#,
        )
        .await?;
    assert_eq!(check_table(&server, "t").await?, 2);
    let edited = server.changes("t").await?[1].decode(&server.definition("t").await?)?;
    assert_eq!(edited.row(0).latest().get(1), Value::Json(r#"{"aa": [1, 3.5], "b": "short"}"#));
    Ok(())
}

#[tokio::test]
async fn a_partial_update_gives_whole_documents_unless_the_old_one_was_not_logged() -> Result<()> {
    let server = Server::take_turn().await?;
    let spare_columns: String = (0..8).map(|number| format!("spare{number} JSON, ")).collect();
    server
        .run(&format!(
            "CREATE TABLE t (id INT PRIMARY KEY, {spare_columns} edited JSON, replaced JSON, last INT);
            INSERT INTO t (id, edited) SELECT id, JSON_OBJECT('a', 1, 'b', REPEAT('x', 99))
                FROM (VALUES ROW(1), ROW(2), ROW(3)) AS ids (id);
            SET binlog_row_value_options = PARTIAL_JSON;
            UPDATE t SET edited = JSON_SET(edited, '$.a', id), replaced = '[1]', last = 7;
            SET binlog_row_image = MINIMAL;
            UPDATE t SET edited = JSON_SET(edited, '$.a', 0) WHERE id > 1"
        ))
        .await?;
    let changes = server.changes("t").await?;
    assert_eq!(changes.iter().map(|change| change.count()).collect::<Vec<_>>(), [Some(3), Some(3), Some(2)]);
    let table = server.definition("t").await?;
    let batch = changes[1].decode(&table)?;
    for (id, row) in (1..).zip(batch.rows()) {
        let edited = format!(r#"{{"a": {id}, "b": "{}"}}"#, "x".repeat(99));
        let last_columns: Vec<_> = row.latest().values().skip(9).collect();
        assert_eq!(last_columns, [Value::Json(&edited), Value::Json("[1]"), Value::Int(7)]);
    }
    let why = "d.t, column edited, row id=2: JSON edits were logged without the old value (binlog_row_image)";
    assert_eq!(changes[2].decode(&table).unwrap_err(), BinlogError::Unsupported(why.into()));
    Ok(())
}

const KEYS: [&str; 9] = ["a", "bb", "é", "", "x.y[0]", "\"\\/", "\n\t\u{1}\0\u{7f}", "😀 *", "last"];

/// Mostly containers with few and known keys, so that random paths hit something.
fn editable_value(random: &mut Random, depth: u64) -> String {
    match random.within(if depth == 0 { 4 } else { 0 }..=4) {
        0 | 1 => array((0..random.within(0..=3)).map(|_| editable_value(random, depth - 1))),
        2 | 3 => {
            let member = |random: &mut Random| format!("{}, {}", text(key(random)), editable_value(random, depth - 1));
            let members: Vec<_> = (0..random.within(0..=4)).map(|_| member(random)).collect();
            format!("JSON_OBJECT({})", members.join(", "))
        }
        _ if random.within(0..=2) == 0 => ["NULL", "TRUE", "7", "70000"][random.within(0..=3) as usize].into(),
        _ => random_value(random, 0),
    }
}

fn key(random: &mut Random) -> &'static str {
    let last = if random.within(0..=1) == 0 { 1 } else { KEYS.len() as u64 - 1 };
    KEYS[random.within(0..=last) as usize]
}

fn random_path(random: &mut Random) -> String {
    let step = |random: &mut Random| match random.within(0..=5) {
        0..=2 => format!(".{}", serde_json::Value::from(key(random))),
        3 => format!("[last-{}]", random.integer(2)),
        _ => format!("[{}]", random.integer(2)),
    };
    let steps: String = (0..random.within(0..=2)).map(|_| step(random)).collect();
    text(&format!("$.{}{steps}", ["a", "bb"][random.within(0..=1) as usize]))
}

fn random_edits(random: &mut Random, column: &str) -> String {
    (0..random.within(1..=3)).fold(column.to_owned(), |inner, _| {
        let function = ["SET", "SET", "REPLACE", "REMOVE"][random.within(0..=3) as usize];
        let argument = |random: &mut Random| match function {
            "REMOVE" => random_path(random),
            _ => format!("{}, {}", random_path(random), editable_value(random, 2)),
        };
        let arguments: Vec<_> = (0..random.within(1..=2)).map(|_| argument(random)).collect();
        format!("JSON_{function}({inner}, {})", arguments.join(", "))
    })
}

#[tokio::test]
async fn random_partial_updates_give_the_documents_that_every_server_holds() -> Result<()> {
    let has_them = |flavor| !matches!(flavor, Flavor::Mysql57 | Flavor::MariaDb);
    on_every_server(async |server| if has_them(server.flavor()) { check_random_edits(server).await } else { Ok(()) })
        .await
}

async fn check_random_edits(server: &Server) -> Result<()> {
    const UPDATES: usize = 400;

    let mut random = Random::seeded();
    // The server logs edits only where they are shorter than the document. Above 64 KiB its offsets are wider.
    let mut document = |padding: u64| {
        let (a, bb) = (editable_value(&mut random, 3), editable_value(&mut random, 3));
        format!("JSON_OBJECT('a', {a}, 'bb', {bb}, 'padding', REPEAT('x', {padding}))")
    };
    let row = |id| format!("({id}, {}, NULL, {}, 0)", document(if id == 0 { 66_000 } else { 600 }), document(600));
    let rows: Vec<_> = (0..40).map(row).collect();
    let mut sql = format!(
        "CREATE TABLE t (id INT PRIMARY KEY, j JSON, other JSON, k JSON, n INT); INSERT INTO t VALUES {};
        SET binlog_row_value_options = PARTIAL_JSON; BEGIN;",
        rows.join(", ")
    );
    for n in 1..=UPDATES {
        let (j, first) = (random_edits(&mut random, "j"), random.within(0..=39));
        let also = match random.within(0..=4) {
            0 => format!("other = JSON_ARRAY({})", editable_value(&mut random, 1)),
            1 => format!("j = {}", random_edits(&mut random, "j")),
            2 => format!("other = {}", random_edits(&mut random, "other")),
            _ => format!("k = {}", random_edits(&mut random, "k")),
        };
        sql += &format!("UPDATE t SET j = {j}, {also}, n = {n} WHERE id BETWEEN {first} AND {first} + 3;");
    }
    server.run(&(sql + "COMMIT")).await?;

    // Each new image must be the next update's old one, which the server logs whole.
    assert_eq!(check_table(server, "t").await?, 40);
    let events = server.query("SHOW BINLOG EVENTS").await?;
    assert!(events.iter().filter(|event| event[2].as_deref() == Some("Update_rows_partial")).count() > UPDATES / 2);
    Ok(())
}
