//! `changefeed-worker tail` on a prefix.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use changefeed_e2e::storage::StoreKind;
use changefeed_e2e::{Process, Worker, product, scratch_dir};
use serde_json::Value;
use tempfile::TempDir;

use super::rig::{Rig, data_files};

const TABLES: &str = "CREATE TABLE a (id INT PRIMARY KEY, n INT); CREATE TABLE b LIKE a";

/// As [`super::rig::outline`], but a statement has no code.
pub async fn outline_of_tail(rig: &Rig, arguments: &[&str]) -> Result<Vec<String>> {
    outline_of(&Worker::command("tail", &rig.manifest(), arguments).await?.success()?)
}

fn outline_of(output: &str) -> Result<Vec<String>> {
    let describe = |line: &str| {
        let event: Value = serde_json::from_str(line).with_context(|| line.to_owned())?;
        let table = event["table"].as_str().unwrap_or_default();
        let Some(op) = event["op"].as_str() else { return Ok(format!("{table} #")) };
        let id = event[if op == "delete" { "before" } else { "after" }]["id"].to_string();
        Ok(format!("{} {table} {}", op[..1].to_uppercase(), id.trim_matches('"')))
    };
    output.lines().map(describe).collect()
}

/// `tail --follow`
pub struct Following {
    process: Process,
    _dir: TempDir,
}

impl Following {
    pub fn start(rig: &Rig, arguments: &[&str]) -> Result<Self> {
        let (dir, mut command) = (scratch_dir("tail")?, Command::new(product::binary("changefeed-worker")?));
        command.args(["tail", "--follow"]).arg(rig.worker().file()).args(arguments);
        Ok(Self { process: Process::spawn("tail", &mut command, dir.path())?, _dir: dir })
    }

    /// Waits until it has printed this outline and no more.
    pub async fn shows(&self, expected: &[impl AsRef<str>]) -> Result<()> {
        let has_shown = async || {
            let shown = outline_of(&self.process.logs())?;
            ensure!(shown.iter().eq(expected.iter().map(AsRef::as_ref)), "{shown:?}");
            Ok(())
        };
        self.process.wait_until("the events", has_shown).await
    }
}

async fn refusal(rig: &Rig, arguments: &[&str], code: i32, cause: &str) -> Result<()> {
    let ended = Worker::command("tail", &rig.manifest(), arguments).await?;
    ensure!(ended.status.code() == Some(code) && ended.stderr.contains(cause), "{ended:?}");
    Ok(())
}

#[tokio::test]
async fn it_starts_near_each_tables_end_and_follows_through_ddl_and_a_change_of_protocol() -> Result<()> {
    let mut rig = Rig::new(StoreKind::Minio, "canal-json", TABLES).await?;
    rig.uri_parameter("file-size", 1024).run().await?;
    let rows = Vec::from_iter((1..=20).map(|id| format!("({id}, 0)"))).join(", ");
    rig.exec(&format!(
        "INSERT INTO a VALUES {rows}; INSERT INTO b VALUES (1, 0); TRUNCATE b; INSERT INTO b VALUES (2, 0)"
    ))
    .await?;
    assert!(data_files(&rig.settled().await?).count() > 5);

    let of_b = ["I b 1", "b #", "I b 2"].map(String::from);
    for (last, first_of_a, first_of_b) in [(0, 21, 3), (1, 20, 2), (2, 19, 1), (7, 14, 0), (99, 1, 0)] {
        let expected = (first_of_a..=20).map(|id| format!("I a {id}")).chain(of_b[first_of_b..].iter().cloned());
        assert_eq!(outline_of_tail(&rig, &["--last", &last.to_string()]).await?, Vec::from_iter(expected));
    }

    let tail = Following::start(&rig, &["--last=1"])?;
    let expected = ["I a 20", "I b 2", "U a 1", "D a 2", "c #", "I c 21", "I c 22"];
    tail.shows(&expected[..2]).await?;
    rig.exec("UPDATE a SET n = 1 WHERE id = 1; DELETE FROM a WHERE id = 2; RENAME TABLE a TO c; INSERT INTO c VALUES (21, 0)")
        .await?;
    tail.shows(&expected[..6]).await?;
    rig.set("sink.protocol", "csv");
    rig.run().await?;
    rig.exec("INSERT INTO c VALUES (22, 0)").await?;
    tail.shows(&expected).await
}

#[tokio::test]
async fn it_names_what_is_wrong_with_a_prefix_instead_of_leaving_rows_out() -> Result<()> {
    let mut rig = Rig::new(StoreKind::Folder, "csv", TABLES).await?;
    refusal(&rig, &[], 1, "holds nothing").await?;
    refusal(&rig, &["--topic", "orders"], 2, "--topic").await?;
    rig.run().await?;
    for id in 1..=3 {
        rig.exec(&format!("INSERT INTO a VALUES ({id}, 0)")).await?;
        rig.settled().await?;
    }
    let files: Vec<_> = data_files(&rig.settled().await?).cloned().collect();
    rig.stop().await?;
    let (contents, second) = (rig.prefix.contents().await?, &files[1].path);
    let index = contents.keys().find(|path| path.ends_with("CDC.index")).context("no index")?;

    // As a crash leaves it: no index covers this file yet.
    rig.prefix.put(&files[2].path.replace("3.csv", "4.csv"), contents[second].clone()).await?;
    assert_eq!(outline_of_tail(&rig, &[]).await?, ["I a 1", "I a 2", "I a 3"]);

    let schema = &files[0].definition.path;
    let damages = [
        (second, None, "is missing"),
        (second, Some(&contents[second][..9]), second.as_str()),
        (index, Some(b"rubbish".as_slice()), "does not name a data file"),
        (schema, Some(b"{".as_slice()), schema.as_str()),
        (schema, None, "no schema file describes"),
    ];
    for (path, content, cause) in damages {
        match content {
            Some(content) => rig.prefix.put(path, content).await?,
            None => rig.prefix.delete(path).await?,
        }
        refusal(&rig, &[], 1, cause).await?;
        rig.prefix.put(path, contents[path].clone()).await?;
    }

    // As a lifecycle rule takes them.
    rig.prefix.delete(&files[0].path).await?;
    assert_eq!(outline_of_tail(&rig, &[]).await?, ["I a 2", "I a 3"]);
    Ok(())
}
