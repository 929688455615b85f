//! Feeds to MySQL, in pods: the migration guide as it is written, and shards of two feeds that are compared as one.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use changefeed_crds::file;
use changefeed_e2e::{Cluster, DeployedFeed, Feed, Mysql, PATIENCE, Run, eventually, scratch_dir};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::plugin::{assert_has, plugin};
use super::{Scenario, scenario};
use crate::docs::Page;
use crate::mysql_sink::contents::compare_databases;

const SHOP: &str = "CREATE DATABASE shop; USE shop;
    CREATE TABLE customers (id INT PRIMARY KEY, name VARCHAR(40) NOT NULL UNIQUE, note TEXT);
    CREATE TABLE orders (id BIGINT AUTO_INCREMENT PRIMARY KEY, customer INT NOT NULL, total DECIMAL(10, 2),
        placed TIMESTAMP(6) DEFAULT CURRENT_TIMESTAMP(6), FOREIGN KEY (customer) REFERENCES customers (id));
    CREATE TABLE returns (id INT PRIMARY KEY);
    INSERT INTO customers WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500)
        SELECT i, CONCAT('customer ', i), IF(i = 7, 'it''s\\r\\n-- ü', NULL) FROM n;
    INSERT INTO orders (customer, total) SELECT id, id / 4 FROM customers";

const SALE: &str = "INSERT INTO shop.orders (customer, total) VALUES (1, 1);
    UPDATE shop.orders SET total = total + 1 WHERE id = 2";

/// What the guide has where the reader puts the time of the cut-over.
const SHOWN_TIME: &str = "2026-01-31T12:00:00Z";

#[test]
#[ignore = "make acceptance runs it"]
fn the_guide_leads_from_the_first_copy_to_the_cut_over_and_back() -> Result<()> {
    let guide = Page::read(Path::new("docs/migration.md"))?;
    scenario("migration", async |s| {
        let old = Mysql::start_with(Cluster::mysql_options()).await?;
        let new = Mysql::start_with(Cluster::mysql_options().flag("--server-id=100")).await?;
        old.exec(&format!("DROP USER {}; {SHOP}", Mysql::USER)).await?;
        let mut reader = Reader { s, old: &old, new: &new, folder: scratch_dir("migration")?, time: None };

        let steps = async {
            for block in &guide.blocks {
                let step = reader.follow(&block.language, &block.text).await;
                step.with_context(|| format!("docs/migration.md:{}", block.line))?;
            }
            Ok(())
        };
        let (sales, ()) = tokio::try_join!(sell_until_refused(&old), steps)?;
        assert!(sales > 0 && reader.folder.path().join("fix.sql").exists());
        let rows = compare_databases((&old, "shop"), (&new, "shop")).await?;
        assert!(rows as u64 >= 1000 + sales, "{rows} rows after {sales} sales");

        new.exec(SALE).await?;
        eventually("the old server to follow", PATIENCE, async || {
            compare_databases((&new, "shop"), (&old, "shop")).await
        })
        .await
        .map(drop)
    })
}

/// The application. Returns how many orders it placed before the server became read-only.
async fn sell_until_refused(server: &Mysql) -> Result<u64> {
    let mut sales = 0;
    loop {
        match server.exec(SALE).await {
            Ok(()) => sales += 1,
            Err(error) if format!("{error:#}").contains("read-only") => return Ok(sales),
            Err(error) => return Err(error),
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

/// Types the guide's blocks, and does what its sentences ask.
struct Reader<'a> {
    s: &'a Scenario,
    old: &'a Mysql,
    new: &'a Mysql,
    folder: TempDir,
    /// Of the cut-over.
    time: Option<String>,
}

impl Reader<'_> {
    async fn follow(&mut self, language: &str, text: &str) -> Result<()> {
        match language {
            "sql" => {
                let server = if text.starts_with("-- On the old server") { self.old } else { self.new };
                self.time = server.query(text.trim_end()).await?.concat().pop().flatten();
            }
            "yaml" => self.save(text).await?,
            _ if text.contains("--fix-sql") => self.mend(text).await?,
            _ => {
                for line in text.lines() {
                    ensure!(self.typed(line).await? == 0, "{line} failed");
                }
            }
        }
        Ok(())
    }

    async fn save(&self, feed: &str) -> Result<()> {
        let addresses = [("old-mysql.shop:3306", self.old.address()), ("new-mysql.shop:3306", self.new.address())];
        // Left in place, a name would be looked up.
        ensure!(addresses.iter().all(|(shown, _)| feed.contains(shown)), "the feed has other addresses");
        let ours = addresses.iter().fold(feed.to_owned(), |feed, (shown, ours)| feed.replace(shown, ours));
        let resource = file::documents(feed)?.first().context("it is empty")?.to_value();
        let name = resource["metadata"]["name"].as_str().context("it has no name")?;
        if name == "shop-back" {
            self.old.add_writer().await?;
            let logins =
                [("new-cdc", Mysql::USER, Mysql::PASSWORD), ("old-writer", Mysql::WRITER, Mysql::WRITER_PASSWORD)];
            for (name, username, password) in logins {
                let data = json!({"username": username, "password": password});
                let secret =
                    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data});
                self.s.kubectl.apply(&secret.to_string()).await?;
            }
        }
        Ok(fs::write(self.folder.path().join(format!("{name}.yaml")), ours)?)
    }

    /// Damages the new server first. The comparison at the cut-over shows that the fixes were right.
    async fn mend(&self, line: &str) -> Result<()> {
        let damage = "UPDATE shop.customers SET note = '' WHERE id IN (7, 8); DELETE FROM shop.orders WHERE id = 9;
            INSERT INTO shop.returns VALUES (1)";
        self.new.exec(damage).await?;
        ensure!(self.typed(line).await? == 1, "the damage was not found");
        self.new.exec(&fs::read_to_string(self.folder.path().join("fix.sql"))?).await
    }

    async fn typed(&self, line: &str) -> Result<i32> {
        let line = line.replace(SHOWN_TIME, self.time.as_deref().unwrap_or(SHOWN_TIME));
        let line = line.replace("--timeout=24h", "--timeout=3m").replace("--timeout=10m", "--timeout=3m");
        let script = format!("PATH=\"$PLUGINS:$PATH\"; kubectl() {{ command kubectl \"$@\" -n migration; }}; {line}");
        let mut shell = self.s.kubectl.shell(&script)?;
        let finished = shell.env("PLUGINS", self.s.kubectl.plugin_dir()).current_dir(&self.folder).finish("").await?;
        println!("$ {line}\n{}{}", finished.stderr, finished.stdout);
        finished.status.code().context("a signal ended it")
    }
}

#[test]
#[ignore = "make acceptance runs it"]
fn two_feeds_that_merge_are_compared_together_and_trouble_is_no_difference() -> Result<()> {
    scenario("merging", async |s| {
        let target = Mysql::start_target_with(Cluster::mysql_options()).await?;
        for (shard, id) in [("east", 1), ("west", 2)] {
            let table = format!("merging.{shard}");
            s.mysql
                .exec(&format!("CREATE TABLE {table} (id INT PRIMARY KEY); INSERT INTO {table} VALUES ({id})"))
                .await?;
            let feed = Feed {
                name: shard.to_owned(),
                namespace: "merging".to_owned(),
                ..Feed::to_mysql(shard, s.mysql, &target)
            }
            .set("filter.rules", json!([table]))
            .set("sink.dispatchers", json!([{"matcher": [table], "target-table": "whole"}]));
            s.kubectl.apply(&feed.manifest()).await?;
            let deployed = DeployedFeed::new(s.cluster.in_namespace("merging"), shard);
            deployed.wait_for_status("the copy", |status| status["copy"]["complete"] == true).await?;
        }
        let result: Value = serde_json::from_str(&plugin(s, "diff east west -o json", 0).await?.stdout)?;
        assert_eq!([&result["verdict"], &result["tables"][0]["sourceRows"]], [&json!("equal"), &json!(2)]);

        assert_has(&plugin(s, "tail east", 2).await?.stderr, &["kubectl changefeed diff east"]);
        assert_has(&plugin(s, "diff east north", 2).await?.stderr, &["north"]);
        target.exec(&format!("ALTER USER {} ACCOUNT LOCK", Mysql::WRITER)).await?;
        let refused = plugin(s, "diff east west", 2).await?;
        assert_has(&format!("{}{}", refused.stderr, refused.stdout), &["locked"]);
        Ok(())
    })
}
