//! Binary JSON, which must print as the server prints it, but for the order of keys.

use anyhow::Result;
use changefeed_model::Value;
use changefeed_mysql_binlog::BinlogError;

use super::oracle::{check_table, check_values};
use super::random::{Random, text};
use super::server::Server;

async fn check_documents(server: &Server, documents: Vec<String>) -> Result<()> {
    check_values(server, "t", "InnoDB", &[("JSON".into(), documents)]).await
}

fn array(elements: impl IntoIterator<Item = String>) -> String {
    format!("JSON_ARRAY({})", elements.into_iter().collect::<Vec<_>>().join(", "))
}

#[tokio::test]
async fn every_kind_of_value_prints_as_the_server_prints_it() -> Result<()> {
    let server = Server::take_turn().await?;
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
    check_documents(&server, documents).await
}

#[tokio::test]
async fn doubles_print_as_the_server_prints_them() -> Result<()> {
    let mut random = Random::seeded();
    let mut doubles: Vec<_> = ["0e0", "-0e0", "5e-324", "1.7976931348623157e308"].map(String::from).into();
    doubles.extend((-323..=308).map(|exponent| format!("1e{exponent}")));
    doubles.extend((-1022..=1023).map(|exponent| format!("{:e}", 2f64.powi(exponent))));
    doubles.extend((0..2000).map(|_| random.double()));
    for (exponent, digits) in (-18..=18).flat_map(|exponent| (0..=17).map(move |digits| (exponent, digits))) {
        doubles.push(format!("{}{}.{}0e{exponent}", random.sign(), random.within(1..=9), random.digits(digits)));
    }
    let documents = doubles.chunks(10).map(|doubles| array(doubles.to_vec())).collect();
    check_documents(&Server::take_turn().await?, documents).await
}

fn random_value(random: &mut Random, depth: u64) -> String {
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
async fn random_documents_print_as_the_server_prints_them() -> Result<()> {
    let mut random = Random::seeded();
    let documents = (0..200).map(|_| array((0..4).map(|_| random_value(&mut random, 4)))).collect();
    check_documents(&Server::take_turn().await?, documents).await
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
async fn partial_updates_are_counted_and_refused() -> Result<()> {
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
    let refusal = changes[1].decode(&server.definition("t").await?).unwrap_err();
    assert!(matches!(&refusal, BinlogError::Unsupported(why) if why.contains("PARTIAL_JSON")), "{refusal}");
    Ok(())
}
