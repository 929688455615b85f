//! Any text survives CSV, for a reader that is not ours too.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use changefeed_e2e::storage::StoreKind;
use changefeed_e2e::{Run, product, tools};
use serde_json::{Value, json};

use super::rig::{Rig, data_files};

const TABLE: &str =
    "CREATE TABLE `t\"'` (id INT PRIMARY KEY, `a,\"|'b` TEXT, bytes BLOB, amount DECIMAL(6,2), d DOUBLE)";
const TEXTS: [&str; 22] = [
    "",
    " ",
    " a ",
    ",",
    "|",
    "|@|",
    "||@|@",
    "\"",
    "\"\"",
    "a\",\"b",
    "'",
    "\\",
    "\\N",
    "\\n",
    "NULL",
    "\n",
    "\r",
    "a\r\nb\r\n",
    "\"\r\n\"I\",\"t\"",
    "\0\t\u{1a}",
    "\u{feff}é€😀\u{85}\u{2028}",
    "=1+1",
];

/// A row for each text, which is in its bytes too, and then one of nulls.
async fn written(csv: Value, terminator: &str) -> Result<Rig> {
    let mut rig = Rig::new(StoreKind::Folder, "csv", TABLE).await?;
    rig.set("sink.csv", csv).set("sink.terminator", terminator).run().await?;
    let row = |(id, text)| format!("({id}, _utf8mb4 x'{0}', x'{0}', -1.5, 0.25)", hex::encode(text));
    let rows = Vec::from_iter(TEXTS.iter().enumerate().map(row)).join(", ");
    rig.exec(&format!("INSERT INTO `t\"'` VALUES {rows}, (99, NULL, NULL, NULL, NULL)")).await?;
    Ok(rig)
}

/// For each file, its records.
async fn read_by_python(rig: &Rig, delimiter_quote_null: [&str; 3]) -> Result<Vec<Vec<Value>>> {
    let mut files = Vec::new();
    for file in data_files(&rig.settled().await?) {
        let mut python = tools::command("python")?;
        python.arg(product::checkout().join("e2e/python/read_csv.py"));
        python.args(rig.prefix.folder().map(|folder| folder.join(&file.path))).args(delimiter_quote_null);
        files.push(serde_json::from_str(&python.run().await?)?);
    }
    Ok(files)
}

#[tokio::test]
async fn python_reads_the_default_options() -> Result<()> {
    let rig = written(json!({}), "\r\n").await?;
    let (table, database) = ("t\"'", &rig.database);
    let record = |(id, text): (usize, &&str)| {
        json!(["I", table, database, id.to_string(), text, BASE64_STANDARD.encode(text), "-1.50", "0.25"])
    };
    let nulls = json!(["I", table, database, "99", "\\N", "\\N", "\\N", "\\N"]);
    let expected: Vec<_> = TEXTS.iter().enumerate().map(record).chain([nulls]).collect();
    assert_eq!(read_by_python(&rig, [",", "\"", "\\N"]).await?.concat(), expected);
    Ok(())
}

#[tokio::test]
async fn python_reads_other_options_and_tells_null_from_any_text() -> Result<()> {
    let options = json!({
        "delimiter": "|", "quote": "'", "null": "",
        "binary-encoding-method": "hex", "output-old-value": true, "output-field-header": true,
    });
    let rig = written(options, "\n").await?;
    rig.exec("UPDATE `t\"'` SET d = 1e-5 WHERE id = 99").await?;

    let (table, database) = ("t\"'", &rig.database);
    let record = |(id, text): (usize, &&str)| {
        json!(["I", table, database, "false", id.to_string(), text, hex::encode(text), "-1.50", "0.25"])
    };
    let last = [("I", "false", None), ("D", "true", None), ("I", "true", Some("1e-05"))]
        .map(|(operation, is_update, d)| json!([operation, table, database, is_update, "99", null, null, null, d]));
    let expected: Vec<_> = TEXTS.iter().enumerate().map(record).chain(last).collect();

    let added = ["operation", "table", "schema", "is-update"].map(|name| format!("ticdc-meta${name}"));
    let header = json!([&added[..], &["id", "a,\"|'b", "bytes", "amount", "d"].map(String::from)].concat());
    let mut files = read_by_python(&rig, ["|", "'", ""]).await?;
    files.iter_mut().for_each(|records| assert_eq!(records.remove(0), header));
    assert_eq!(files.concat(), expected);
    Ok(())
}

/// Python takes neither a delimiter of several characters nor these escapes.
#[tokio::test]
async fn text_survives_without_quotes_and_with_a_long_delimiter() -> Result<()> {
    let rig = written(json!({"delimiter": "|@|", "quote": ""}), "\r\n").await?;
    let (loaded, expected) = (rig.settled().await?, Vec::from_iter(TEXTS.map(Some).into_iter().chain([None])));
    let texts = data_files(&loaded).flat_map(|file| &file.rows).map(|row| row.text("a,\"|'b"));
    assert_eq!(texts.collect::<Vec<_>>(), expected);
    let events = rig.worker().tail().await?;
    assert_eq!(Vec::from_iter(events.iter().map(|event| event["after"]["a,\"|'b"].as_str())), expected);
    Ok(())
}
