//! A log of all kinds of transactions and DDL. Many workers must deliver of it just what one does.

use anyhow::{Result, bail, ensure};
use changefeed_e2e::{Feed, Mysql};

use super::change::by_subject;
use super::crew::Crew;
use super::dice::Dice;
use super::{SPARE_ROUNDS, log_end};

pub async fn follow(mysql: &Mysql, feed: &Feed, rounds: u64) -> Result<()> {
    let start = log_end(feed).await?;
    write(mysql).await?;
    let end = log_end(feed).await?.boundary.cursor;
    let mut alone = Crew::start(feed, Some(start.clone())).await?;
    alone.finish(&*end).await?;
    ensure!(alone.delivered.len() > 100 && alone.meetings == 0);

    let (mut meetings, mut partial_floors) = (0, 0);
    for seed in 1..=rounds + SPARE_ROUNDS {
        let (mut crew, mut dice) = (Crew::start(feed, Some(start.clone())).await?, Dice(seed));
        while !crew.has_finished(&*end) {
            crew.hand_over(&dice.layout()).await?;
            partial_floors += crew.position(0).boundary.floors.iter().filter(|floor| floor.partial.is_some()).count();
            dice.play(&mut crew, &*end, 16).await?;
        }
        assert_eq!(by_subject(&crew.delivered), by_subject(&alone.delivered), "seed {seed}, {}", mysql.flavor());
        meetings += crew.meetings;
        if seed >= rounds && meetings > 2 && partial_floors > 2 {
            return Ok(());
        }
    }
    bail!("too little happened: {meetings} meetings, and {partial_floors} floors inside transactions")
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
