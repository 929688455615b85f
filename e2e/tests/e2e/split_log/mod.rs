//! The MySQL source's shares of one log, against what one source gives. Layouts change at arbitrary places: inside
//! transactions, in the middle of meetings and copies, and before the last change has caught up.

mod crew;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use changefeed_e2e::{Feed, Flavor, Mysql, MysqlOptions};
use changefeed_model::{Layout, Pin, Position};
use serde_json::json;

use self::crew::{Change, Crew};

#[tokio::test]
async fn each_change_is_one_workers_however_often_the_layout_changes() -> Result<()> {
    check(MysqlOptions::default(), 1).await
}

mod acceptance {
    use super::*;

    #[tokio::test]
    #[ignore = "make acceptance runs it"]
    async fn so_it_is_on_every_server() -> Result<()> {
        for flavor in Flavor::under_test() {
            for gtids in [false, true] {
                check(MysqlOptions::default().flavor(flavor).gtids(gtids), 4).await?;
            }
        }
        Ok(())
    }
}

async fn check(options: MysqlOptions, rounds: u64) -> Result<()> {
    let mysql = Mysql::start_with(options.quick()).await?;
    // No sink is opened.
    let feed = Feed::to_mysql("split", &mysql, &mysql).set("filter.rules", json!(["shop*.*", "!shop.hidden"]));
    follow(&mysql, &feed.clone().set("source.mode", "follow"), rounds).await?;
    copy(&mysql, &feed.set("source.snapshot.chunk-rows", 7), rounds).await
}

async fn follow(mysql: &Mysql, feed: &Feed, rounds: u64) -> Result<()> {
    let start = log_end(feed).await?;
    write(mysql).await?;
    let end = log_end(feed).await?.boundary.cursor;
    let mut alone = Crew::start(feed, Some(start.clone())).await?;
    alone.finish(&*end).await?;
    ensure!(alone.delivered.len() > 100 && alone.meetings == 0);

    for seed in 1..=rounds {
        let (mut crew, mut dice) = (Crew::start(feed, Some(start.clone())).await?, Dice(seed));
        let mut partial_floors = 0;
        while !crew.has_finished(&*end) {
            crew.hand_over(&dice.layout()).await?;
            partial_floors += crew.position(0).boundary.floors.iter().filter(|floor| floor.partial.is_some()).count();
            dice.play(&mut crew, &*end, 40).await?;
        }
        ensure!(crew.meetings > 2 && partial_floors > 2, "too little happened with seed {seed}");
        assert_eq!(by_subject(&crew.delivered), by_subject(&alone.delivered), "seed {seed}, {}", mysql.flavor());
    }
    Ok(())
}

/// Every row is copied once, whoever comes to own its table and under whichever name.
async fn copy(mysql: &Mysql, feed: &Feed, rounds: u64) -> Result<()> {
    for seed in 1..=rounds {
        let rows = |table: usize| Vec::from_iter((0..30).map(|id| format!("({id}, {table})"))).join(",");
        let tables =
            (0..5).map(|n| format!("CREATE TABLE c{n} (id INT PRIMARY KEY, n INT); INSERT c{n} VALUES {}", rows(n)));
        let tables = Vec::from_iter(tables).join(";");
        mysql.exec(&format!("DROP DATABASE IF EXISTS shop; CREATE DATABASE shop; USE shop; {tables}")).await?;
        let (mut crew, mut dice) = (Crew::start(feed, None).await?, Dice(seed));
        let end = log_end(feed).await?.boundary.cursor;
        while !crew.has_finished(&*end) {
            crew.hand_over(&dice.layout()).await?;
            dice.play(&mut crew, &*end, 12).await?;
        }

        mysql
            .exec("USE shop; RENAME TABLE c0 TO x, c1 TO c0, x TO c1; RENAME TABLE c2 TO d2; ALTER TABLE c3 RENAME d3")
            .await?;
        let end = log_end(feed).await?.boundary.cursor;
        while !crew.has_finished(&*end) {
            crew.hand_over(&dice.layout()).await?;
            dice.play(&mut crew, &*end, 4).await?;
        }
        let copied: Vec<_> = crew.delivered.iter().filter(|change| change.is_copied).map(|it| &it.text).collect();
        assert_eq!([copied.len(), BTreeSet::from_iter(&copied).len()], [150; 2], "seed {seed}: {copied:?}");
        assert_eq!(crew.delivered.len() - copied.len(), 5, "seed {seed}");
    }
    Ok(())
}

async fn log_end(feed: &Feed) -> Result<Position> {
    Ok(Crew::start(feed, None).await?.position(0).clone())
}

async fn write(mysql: &Mysql) -> Result<()> {
    let mut next = 0;
    let mut inserts = |tables: &str| {
        let insert = |table| {
            next += 2;
            format!("INSERT shop.{table} (id) VALUES ({next}), ({});", next + 1)
        };
        tables.split(' ').map(insert).collect::<String>()
    };
    let create = |table| format!("CREATE TABLE shop.{table} (id INT PRIMARY KEY, n INT);");
    let sessions = [
        format!("CREATE DATABASE shop; {}", ["a", "b", "c", "d", "e", "hidden"].map(create).concat()),
        format!("BEGIN; {} UPDATE shop.b SET n = 1; COMMIT; {}", inserts("a b hidden c a d e"), inserts("e d")),
        format!("XA START 'x'; {} XA END 'x'; XA PREPARE 'x'", inserts("d e hidden d e d")),
        format!(
            "{} USE shop; RENAME TABLE a TO t, b TO a, t TO b; {} FLUSH BINARY LOGS",
            inserts("a b"),
            inserts("b a")
        ),
        format!("USE shop; ALTER TABLE c ADD m INT; CREATE TABLE f LIKE c; BEGIN; {} COMMIT", inserts("f c a f b")),
        "XA COMMIT 'x'".to_owned(),
        format!("BEGIN; {} SAVEPOINT s; {} ROLLBACK TO s; {} COMMIT", inserts("a"), inserts("b c"), inserts("c d b")),
        format!("XA START 'y'; {} XA END 'y'; XA COMMIT 'y' ONE PHASE", inserts("a b c d")),
        format!("USE shop; ALTER TABLE d RENAME g; {} RENAME TABLE hidden TO h, e TO hidden", inserts("g e")),
        format!(
            "USE shop; ALTER TABLE a PARTITION BY HASH (id); ALTER TABLE a EXCHANGE PARTITION p0 WITH TABLE b; {}",
            inserts("a b h g")
        ),
        format!("USE shop; CREATE VIEW v AS SELECT f.id FROM f, g; TRUNCATE f; DROP TABLE c, g, h; {}", inserts("f a")),
        format!("CREATE DATABASE shop2; RENAME TABLE shop.f TO shop2.f; DROP DATABASE shop2; {}", inserts("a b a b")),
    ];
    for sql in sessions {
        mysql.exec(sql.trim_end_matches([';', ' '])).await?;
    }
    Ok(())
}

/// The changes of each table, in order, with those of its database among them.
fn by_subject(changes: &[Change]) -> BTreeMap<&str, Vec<&Change>> {
    let bears_on = |change: &Change, subject: &str| {
        change.subjects.iter().any(|it| it == subject || Some(&**it) == subject.split('.').next())
    };
    let subjects = changes.iter().flat_map(|change| &change.subjects);
    subjects.map(|subject| (&**subject, changes.iter().filter(|it| bears_on(it, subject)).collect())).collect()
}

struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }

    fn layout(&mut self) -> Layout {
        let workers = [1, 2, 3, 3, 4][self.below(5)];
        let pin = Pin { tables: vec!["shop.a".into(), "shop.c0".into()], worker: self.below(workers) as u32 };
        Layout { workers: workers as u32, pins: Vec::from_iter((workers > 1).then_some(pin)), ..Layout::default() }
    }

    /// Has a few workers each take up to `most` steps, and sometimes start again.
    async fn play(&mut self, crew: &mut Crew, end: &dyn changefeed_model::Cursor, most: usize) -> Result<()> {
        for _ in 0..3 * crew.size() {
            let index = self.below(crew.size());
            for _ in 0..=self.below(most) {
                crew.step(index, end).await?;
            }
            if self.below(8) == 0 {
                crew.restart(index).await?;
            }
        }
        Ok(())
    }
}
