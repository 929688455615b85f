//! A consumer that rebuilds tables from a topic, as the documentation tells one to.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Context, Result, bail, ensure};
use changefeed_e2e::Record;
use serde_json::Value;

use super::oracle::{Row, text_of};

/// In the text of each TRUNCATE that the test ran, to tell it from one with which a copy starts over.
pub const LOGGED: &str = "/* logged */";

#[derive(Clone, Default)]
pub struct Table {
    /// With none, the rows are a multiset.
    key: Vec<String>,
    /// By the key's values, or by all values; and how often each is there.
    rows: BTreeMap<Vec<String>, (Row, usize)>,
}

impl Table {
    fn identity(&self, row: &Row) -> Vec<String> {
        match self.key[..] {
            [] => row.iter().map(|(name, value)| format!("{name}={value}")).collect(),
            _ => self.key.iter().map(|name| row.get(name).cloned().unwrap_or_default()).collect(),
        }
    }

    pub fn insert(&mut self, row: Row, count: usize) {
        let (old, present) = self.rows.entry(self.identity(&row)).or_default();
        (*old, *present) = (row, if self.key.is_empty() { *present + count } else { 1 });
    }

    /// Gives the row that was there.
    pub fn remove(&mut self, row: &Row) -> Option<Row> {
        let identity = self.identity(row);
        let (old, count) = self.rows.remove(&identity)?;
        if count > 1 {
            self.rows.insert(identity, (old.clone(), count - 1));
        }
        Some(old)
    }

    fn rebuild(&mut self, change: impl Fn(&mut Row)) {
        for (mut row, count) in std::mem::take(&mut self.rows).into_values() {
            change(&mut row);
            self.insert(row, count);
        }
    }

    pub fn set_key(&mut self, key: Vec<String>) {
        if self.key != key {
            self.key = key;
            self.rebuild(|_| {});
        }
    }

    /// Follows the renaming or the dropping of a column, as the workload writes those.
    pub fn alter(&mut self, sql: &str) {
        let words: Vec<_> = sql.split(' ').collect();
        if let ["ALTER", "TABLE", _, "CHANGE", old, new, ..] = words[..] {
            self.key.iter_mut().filter(|name| *name == old).for_each(|name| *name = new.into());
            self.rebuild(|row| _ = row.remove(old).map(|value| row.insert(new.into(), value)));
        } else if let ["ALTER", "TABLE", _, "DROP", "COLUMN", old] = words[..] {
            self.rebuild(|row| _ = row.remove(old));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// `selected` is sorted.
    pub fn compare(&self, name: &str, selected: &[Row]) -> Result<()> {
        let mut replayed: Vec<_> =
            self.rows.values().flat_map(|(row, count)| std::iter::repeat_n(row, *count)).collect();
        replayed.sort();
        if replayed.iter().copied().eq(selected) {
            return Ok(());
        }
        let mut surplus = BTreeMap::<&Row, isize>::new();
        replayed.iter().for_each(|row| *surplus.entry(row).or_default() += 1);
        selected.iter().for_each(|row| *surplus.entry(row).or_default() -= 1);
        let rows = |sign: isize| {
            Vec::from_iter(surplus.iter().filter(|(_, count)| count.signum() == sign).map(|(row, _)| *row))
        };
        let (missing, extra) = (rows(-1), rows(1));

        // Shows a wrong value, if that is what it is.
        let alike = |a: &Row, b: &Row| a.iter().filter(|(name, value)| b.get(*name) == Some(value)).count();
        let nearest = missing.first().and_then(|row| extra.iter().max_by_key(|other| alike(row, other)));
        let (first, other) = (missing.first().copied(), nearest.or(extra.first()).copied());
        let unlike = |row: Option<&Row>, other: Option<&Row>| {
            let differs =
                |(name, value): &(&String, &String)| other.is_none_or(|other| other.get(*name) != Some(value));
            format!("{:?}", Vec::from_iter(row.into_iter().flatten().filter(differs)))
        };
        bail!(
            "{name} has {} rows and its replay {}: {} are missing and {} should not be there\n\
            selected {:.900}\nreplayed {:.900}",
            selected.len(),
            replayed.len(),
            missing.len(),
            extra.len(),
            unlike(first, other),
            unlike(other, first),
        )
    }
}

#[derive(Default)]
pub struct Replay {
    tables: HashMap<String, Table>,
    /// The Unix milliseconds at which a worker was killed, latest first.
    kills: Vec<i64>,
    /// How often each logged change was applied, and how often it has come since the last kill.
    applied: HashMap<u64, usize>,
    since_kill: HashMap<u64, usize>,
    pub copied: usize,
    pub changed: usize,
    pub repeated: usize,
}

impl Replay {
    pub fn after_kills(kills: &[i64]) -> Self {
        Self { kills: kills.iter().rev().copied().collect(), ..Self::default() }
    }

    /// Returns the table and the new image, for a row that was applied.
    pub fn apply(&mut self, record: &Record) -> Result<Option<(String, Row)>> {
        let mut payload = record.value_json()?["payload"].take();
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let (op, sql) = (text(&payload["op"]), text(&payload["ddl"]));
        let name = format!("{}.{}", text(&payload["source"]["db"]), text(&payload["source"]["table"]));
        let (before, after) = (image(payload["before"].take()), image(payload["after"].take()));

        let encoded_at = payload["ts_ms"].as_i64().context("no ts_ms")?;
        while self.kills.pop_if(|killed_at| *killed_at < encoded_at).is_some() {
            self.since_kill.clear();
        }
        let is_logged = op != "r" && (!sql.starts_with("TRUNCATE") || sql.contains(LOGGED));
        let commit_ts = payload["source"]["commit_ts"].as_i64().context("no commit_ts")?;
        if is_logged && self.is_repeat((commit_ts, &name, &sql, &before, &after)) {
            self.repeated += 1;
            return Ok(None);
        }
        if op.is_empty() {
            return self.apply_ddl(name, &sql, &payload["tableChanges"][0]).map(|()| None);
        }

        *if op == "r" { &mut self.copied } else { &mut self.changed } += 1;
        let table = self.tables.entry(name.clone()).or_default();
        // Any column can be a key there, even one whose values the protocol does not keep apart.
        let is_churned = super::churn::is_churned(&name);
        let key = record.key_json()?;
        let key = Vec::from_iter(key["payload"].as_object().context("no key")?.keys().filter(|_| !is_churned).cloned());
        table.set_key(key);
        if let Some(before) = before {
            // Other tables are copied, so a change may come before its row does.
            let old = table.remove(&before);
            ensure!(old.is_some() || !is_churned, "{name} has no row {before:?}");
        }
        Ok(after.map(|after| {
            table.insert(after.clone(), 1);
            (name, after)
        }))
    }

    /// Only a kill may cause one, and it must be the same as the original.
    fn is_repeat(&mut self, change: impl Hash) -> bool {
        let mut hasher = DefaultHasher::new();
        change.hash(&mut hasher);
        let (came, applied) =
            (self.since_kill.entry(hasher.finish()).or_default(), self.applied.entry(hasher.finish()).or_default());
        *came += 1;
        let is_repeat = came <= applied;
        *applied = (*came).max(*applied);
        is_repeat
    }

    fn apply_ddl(&mut self, name: String, sql: &str, change: &Value) -> Result<()> {
        let ids = change["id"].as_str().unwrap_or_default().replace('"', "");
        let (from, to) = ids.split_once(',').unwrap_or((&ids, &ids));
        match change["type"].as_str() {
            None if sql.starts_with("TRUNCATE") => _ = self.tables.remove(&name),
            None => ensure!(sql.contains("DATABASE"), "{sql} changes no table"),
            Some("CREATE" | "DROP") => _ = self.tables.remove(to),
            Some("ALTER") => {
                let mut table = self.tables.remove(from).unwrap_or_default();
                table.alter(sql);
                self.tables.insert(to.into(), table);
            }
            Some(other) => bail!("{sql} is a change of the type {other}"),
        }
        Ok(())
    }

    pub fn compare(&self, name: &str, selected: &[Row]) -> Result<()> {
        self.tables.get(name).unwrap_or(&Table::default()).compare(name, selected)
    }

    /// The tables that have rows.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.tables.iter().filter(|(_, table)| !table.is_empty()).map(|(name, _)| name)
    }
}

fn image(value: Value) -> Option<Row> {
    let Value::Object(members) = value else { return None };
    Some(members.into_iter().filter_map(|(name, value)| Some((name, text_of(value)?))).collect())
}
