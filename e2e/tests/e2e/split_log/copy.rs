//! Copies that pass from worker to worker. Replaying what all have delivered must give the source's rows.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use changefeed_e2e::{Feed, Mysql};

use super::change::{Values, replay};
use super::crew::Crew;
use super::dice::Dice;
use super::{SPARE_ROUNDS, log_end};

/// Of each table, at first.
const ROWS: usize = 30;
/// How often the layout changes between writes.
const TURNS: usize = 10;

/// Every row is copied once, whoever comes to own its table and under whichever name.
pub async fn at_rest(mysql: &Mysql, feed: &Feed, rounds: u64) -> Result<()> {
    for seed in 1..=rounds {
        create(mysql, &["PRIMARY KEY"; 5]).await?;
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
        let copied = crew.delivered.iter().filter(|change| change.is_copied).count();
        assert_eq!((copied, crew.delivered.len() - copied), (5 * ROWS, 5), "seed {seed}");
        assert_eq!(replay(&crew.delivered)?, contents(mysql).await?, "seed {seed}");
    }
    Ok(())
}

/// Tables with and without a key are written to, renamed and swapped meanwhile.
pub async fn under_writes(mysql: &Mysql, feed: &Feed, rounds: u64) -> Result<()> {
    let (mut meetings, mut copies_handed_over) = (0, 0);
    for seed in 1..=rounds + SPARE_ROUNDS {
        let names = create(mysql, &["PRIMARY KEY", "PRIMARY KEY", "PRIMARY KEY", "PRIMARY KEY", "", ""]).await?;
        let (mut writer, mut dice) = (Writer { names, serial: ROWS }, Dice(seed));
        let mut crew = Crew::start(feed, None).await?;
        for _ in 0..TURNS {
            let statements = Vec::from_iter((0..4).map(|_| writer.statement(&mut dice)));
            mysql.exec(&format!("USE shop; {}", statements.join(";"))).await?;
            let end = log_end(feed).await?.boundary.cursor;
            if dice.below(3) > 0 {
                let is_copying = |index| !crew.position(index).boundary.copy.begun.is_empty();
                copies_handed_over += (0..crew.size()).filter(|index| is_copying(*index)).count();
                crew.hand_over(&dice.layout()).await?;
            }
            dice.play(&mut crew, &*end, 30).await?;
        }
        crew.finish(&*log_end(feed).await?.boundary.cursor).await?;
        let replayed = replay(&crew.delivered).with_context(|| format!("seed {seed}, {}", mysql.flavor()))?;
        assert_eq!(replayed, contents(mysql).await?, "seed {seed}, {}", mysql.flavor());
        meetings += crew.meetings;
        if seed >= rounds && meetings > 0 && copies_handed_over > 0 {
            return Ok(());
        }
    }
    bail!("too little happened: {meetings} meetings, and {copies_handed_over} copies that were handed over")
}

struct Writer {
    names: Vec<String>,
    /// The last number that a row or a table has got.
    serial: usize,
}

impl Writer {
    fn statement(&mut self, dice: &mut Dice) -> String {
        self.serial += 1;
        let (count, serial, id) = (self.names.len(), self.serial, dice.below(ROWS));
        let at = dice.below(count);
        let (table, other) = (self.names[at].clone(), self.names[(at + 1 + dice.below(count - 1)) % count].clone());
        match dice.below(8) {
            0 => format!("RENAME TABLE {table} TO x, {other} TO {table}, x TO {other}"),
            1 => {
                self.names[at] = format!("c{serial}");
                format!("ALTER TABLE {table} RENAME c{serial}")
            }
            2 | 3 => format!("UPDATE {table} SET id = {serial} WHERE id = {id}"),
            _ => format!(
                "BEGIN; UPDATE {table} SET n = {serial} WHERE id % 10 = {id} % 10; DELETE FROM {other} WHERE id = {id}; \
                 INSERT {other} VALUES ({serial}, 0); INSERT {table} VALUES ({serial}, 1); COMMIT"
            ),
        }
    }
}

/// Makes a database with a table for each of those keys, and returns their names.
async fn create(mysql: &Mysql, keys: &[&str]) -> Result<Vec<String>> {
    let mut sql = "DROP DATABASE IF EXISTS shop; CREATE DATABASE shop; USE shop".to_owned();
    for (n, key) in keys.iter().enumerate() {
        let rows = Vec::from_iter((0..ROWS).map(|id| format!("({id}, {n})"))).join(",");
        sql += &format!("; CREATE TABLE c{n} (id INT {key}, n INT); INSERT c{n} VALUES {rows}");
    }
    mysql.exec(&sql).await?;
    Ok((0..keys.len()).map(|n| format!("c{n}")).collect())
}

async fn contents(mysql: &Mysql) -> Result<BTreeMap<String, Vec<Values>>> {
    let mut tables = BTreeMap::new();
    for table in mysql.query("SHOW TABLES FROM shop").await?.into_iter().flatten().flatten() {
        let name = format!("shop.{table}");
        let rows = mysql.query(&format!("SELECT id, n FROM {name}")).await?;
        let mut rows: Vec<Values> = rows.into_iter().map(|row| row.into_iter().flatten().collect()).collect();
        rows.sort();
        tables.insert(name, rows);
    }
    Ok(tables)
}
