//! What the judge hears, and how it reads the protocol `debezium` with nothing of the product's.

use serde_json::Value;

use super::{Finding, Verdict};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Table {
    Accounts,
    /// Has no key, so its copy starts over with a truncate.
    Journal,
    Parcels,
    Tellers,
}

impl Table {
    pub const ALL: [Self; 4] = [Self::Accounts, Self::Journal, Self::Parcels, Self::Tellers];

    pub fn name(self) -> &'static str {
        match self {
            Self::Accounts => "accounts",
            Self::Journal => "journal",
            Self::Parcels => "parcels",
            Self::Tellers => "tellers",
        }
    }
}

/// An image whose seal matches its values, so that the seal can stand for them.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub id: i64,
    pub version: i64,
    pub amount: i64,
    pub seal: i64,
    /// N, if it has the column `mark_N`.
    pub mark: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
pub enum Change {
    Copy(Row),
    Insert(Row),
    Update { before: Row, after: Row },
    Delete(Row),
}

impl Change {
    /// The later image.
    pub fn row(self) -> Row {
        let (Self::Copy(row) | Self::Insert(row) | Self::Update { after: row, .. } | Self::Delete(row)) = self;
        row
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Event {
    Change(Table, Change),
    /// `accounts` gets the column `mark_N` in place of the one before.
    Alter(usize),
    /// Of the journal.
    Truncate,
    Watermark,
}

/// Returns the event with its `commit_ts`.
pub fn parse(key: &[u8], value: &[u8]) -> Result<(Event, u64), Finding> {
    let document: Value = serde_json::from_slice(value).unwrap_or_default();
    let payload = &document["payload"];
    let shown = || String::from_utf8_lossy(&value[..value.len().min(900)]);
    match event(payload).zip(payload["source"]["commit_ts"].as_u64()) {
        Some((Ok(Event::Change(table, change)), _))
            if table != Table::Journal && id_in(key) != Some(change.row().id) =>
        {
            Err(Verdict::Altered.because(format!("its key is {}: {}", String::from_utf8_lossy(key), shown())))
        }
        Some((Ok(event), commit_ts)) => Ok((event, commit_ts)),
        Some((Err(flaw), _)) => Err(Verdict::Altered.because(format!("{flaw}: {}", shown()))),
        None => Err(Verdict::Invented.because(format!("no writer did this: {}", shown()))),
    }
}

fn id_in(key: &[u8]) -> Option<i64> {
    serde_json::from_slice::<Value>(key).ok()?["payload"]["id"].as_i64()
}

fn event(payload: &Value) -> Option<Result<Event, &'static str>> {
    if payload["op"] == "m" {
        return Some(Ok(Event::Watermark));
    }
    let table = Table::ALL.into_iter().find(|table| payload["source"]["table"] == table.name())?;
    if let Some(sql) = payload["ddl"].as_str() {
        return statement(table, sql).map(Ok);
    }
    let (op, before, after) = (payload["op"].as_str()?, &payload["before"], &payload["after"]);
    let change = match (op, before.is_null(), after.is_null()) {
        ("r", true, false) => row(after).map(Change::Copy),
        ("c", true, false) => row(after).map(Change::Insert),
        ("u", false, false) => row(before).and_then(|before| Ok(Change::Update { before, after: row(after)? })),
        ("d", false, true) => row(before).map(Change::Delete),
        _ => return None,
    };
    Some(change.map(|change| Event::Change(table, change)))
}

pub fn statement(table: Table, sql: &str) -> Option<Event> {
    match table {
        Table::Journal if sql.starts_with("TRUNCATE") => Some(Event::Truncate),
        Table::Accounts => sql.split_once("ADD COLUMN mark_")?.1.split(' ').next()?.parse().ok().map(Event::Alter),
        _ => None,
    }
}

pub fn row(image: &Value) -> Result<Row, &'static str> {
    const COLUMNS: [&str; 5] = ["id", "version", "amount", "note", "seal"];
    const LACKS: &str = "a column is missing";
    let number = |column: &str| image[column].as_i64().ok_or(LACKS);
    let (id, version, amount, seal) = (number("id")?, number("version")?, number("amount")?, number("seal")?);
    if seal != seal_of(id, version, amount, image["note"].as_str().ok_or(LACKS)?) {
        return Err("the values do not match their seal");
    }
    let mut mark = None;
    for (name, value) in image.as_object().into_iter().flatten().filter(|(name, _)| !COLUMNS.contains(&name.as_str())) {
        let number = value.as_u64().filter(|number| mark.is_none() && *name == format!("mark_{number}"));
        mark = Some(number.ok_or("a column is unknown, or lacks its default")? as usize);
    }
    Ok(Row { id, version, amount, seal, mark })
}

/// What the source computes in the generated column `seal`.
pub fn seal_of(id: i64, version: i64, amount: i64, note: &str) -> i64 {
    crc32fast::hash(format!("{id}:{version}:{amount}:{note}").as_bytes()).into()
}
