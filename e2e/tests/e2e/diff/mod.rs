//! `changefeed-worker diff`. What it calls equal or mends is checked by `mysql_sink::contents`, which shares no code
//! with it.

mod acceptance;
mod damage;
mod live;
mod routes;
mod types;

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Finished, Mysql, Worker};
use serde_json::Value;

/// The JSON of a comparison, whose verdict agrees with the exit code.
struct Outcome(Value);

impl Outcome {
    async fn of(manifest: &str, arguments: &[&str]) -> Result<Self> {
        let arguments = [&["--json", "--quiet"], arguments].concat();
        let Finished { status, stdout, stderr, .. } = Worker::command("diff", manifest, &arguments).await?;
        let result: Value = serde_json::from_str(&stdout).with_context(|| format!("{status}: {stdout}{stderr}"))?;
        let code = ["equal", "different", "trouble"].iter().position(|verdict| result["verdict"] == *verdict);
        ensure!(status.code() == code.map(|code| code as i32), "{status} does not go with {result}");
        Ok(Self(result))
    }

    fn is(self, verdict: &str) -> Result<Self> {
        ensure!(self.0["verdict"] == verdict, "it is not {verdict}: {:.6000}", self.unequal());
        Ok(self)
    }

    fn unequal(&self) -> String {
        let tables = self.0["tables"].as_array().into_iter().flatten().filter(|table| table["verdict"] != "equal");
        tables.fold(self.0["error"].to_string(), |text, table| format!("{text}\n{table}"))
    }

    /// By its name at the target, without the database.
    fn table(&self, name: &str) -> &Value {
        let is_it = |table: &&Value| table["target"].as_str().is_some_and(|it| it.ends_with(&format!(".{name}")));
        self.0["tables"].as_array().and_then(|tables| tables.iter().find(is_it)).unwrap_or(&Value::Null)
    }

    /// Missing, extra and changed.
    fn counts(&self, table: &str) -> [Option<u64>; 3] {
        ["missing", "extra", "changed"].map(|kind| self.table(table)[kind].as_u64())
    }

    /// Each such as "changed `id` = 7 a,b", sorted.
    fn rows(&self, table: &str) -> Vec<String> {
        let line = |row: &Value| {
            let (kind, key) = (row["kind"].as_str().unwrap_or_default(), row["key"].as_str().unwrap_or_default());
            format!("{kind} {key} {}", texts(&row["columns"]).join(",")).trim_end().to_owned()
        };
        let mut lines = Vec::from_iter(self.table(table)["rows"].as_array().into_iter().flatten().map(line));
        lines.sort();
        lines
    }
}

fn texts(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

/// Runs all that `--fix-sql -` prints for sides that differ, and returns it.
async fn mend(manifest: &str, arguments: &[&str], target: &Mysql) -> Result<String> {
    let arguments = [&["--fix-sql", "-", "--quiet"], arguments].concat();
    let Finished { status, stdout, stderr, .. } = Worker::command("diff", manifest, &arguments).await?;
    let summary = Vec::from_iter(stdout.lines().filter(|line| line.starts_with("-- "))).join("\n");
    ensure!(status.code() == Some(1), "diff ended with {status}: {summary:.6000}{stderr}");
    target.exec(&format!("{stdout}DO 1")).await.context("the fix SQL fails")?;
    Ok(stdout)
}

/// A table of the numbers from 1, in the column `n`.
fn numbers(count: u32) -> String {
    let digits = "(SELECT 0 d UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 UNION SELECT 5 UNION SELECT 6 \
        UNION SELECT 7 UNION SELECT 8 UNION SELECT 9)";
    let places = 0..=(count - 1).ilog10();
    let sum = Vec::from_iter(places.clone().map(|place| format!("d{place}.d * {}", 10u32.pow(place)))).join(" + ");
    let tables = Vec::from_iter(places.map(|place| format!("{digits} d{place}"))).join(", ");
    format!("(SELECT 1 + {sum} AS n FROM {tables} HAVING n <= {count}) numbers")
}
