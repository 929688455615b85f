//! Reads suspect rows whole from every side, and keeps a fingerprint of each value.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::LazyLock;

use changefeed_model::{Fault, Reason, Result};
use changefeed_mysql_client::shape::ShapeColumn;
use changefeed_mysql_client::sql;

use crate::plan::field::Field;
use crate::plan::{Layout, TARGET};
use crate::server::{Cells, split};
use crate::spool::Spool;

/// The cells that precede a row's fields: its hash, and that of its identity.
pub const HASHES: usize = 2;
const KEYS_PER_LOOKUP: usize = 500;
const MOST_BYTES: usize = 128 << 20;
const LONGEST_VALUE: usize = 48;
const LONGEST_LABEL: usize = 160;

/// The rows of one identity.
#[derive(Default)]
pub struct Group {
    /// By the fingerprint of all their values.
    pub versions: HashMap<u64, Version>,
    /// The fingerprint by which the binlog shows it, if there is one.
    pub identity: Option<u64>,
    /// For people.
    pub label: String,
}

/// Rows that are equal in every field.
pub struct Version {
    /// A fingerprint for each field.
    pub values: Vec<u64>,
    pub on_sources: u64,
    pub on_target: u64,
    /// What the target gives for `Layout::row_hash`.
    pub target_hash: String,
    /// Where the spool has a source's row.
    pub spooled: Option<u64>,
}

impl Group {
    pub fn is_equal(&self) -> bool {
        self.versions.values().all(|version| version.on_sources == version.on_target)
    }
}

pub fn fingerprint(value: impl Hash) -> u64 {
    static KEYED: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    KEYED.hash_one(value)
}

pub fn fingerprint_of_cell(field: &Field, side: usize, cell: Option<&[u8]>) -> u64 {
    fingerprint(cell.map(|cell| field.canonical(side, cell)))
}

/// Gives a group for each key, in their order. With a spool, the sources' rows are kept there.
pub async fn read(layout: &Layout, keys: &[Cells], spool: Option<&Spool>) -> Result<Vec<Group>> {
    let places: HashMap<_, _> = keys.iter().zip(0..).collect();
    let (mut groups, mut bytes) = (Vec::from_iter(keys.iter().map(|_| Group::default())), 0);
    let all = Vec::from_iter(0..layout.fields.len());
    for side in 0..layout.sides.len() {
        let mut list = vec![
            if side == TARGET { layout.row_hash(side) } else { "NULL".to_owned() },
            if layout.has_lookup { "NULL".to_owned() } else { layout.identity_hash(side) },
        ];
        list.extend(layout.select(&all, side));
        for (asked, condition) in lookups(layout, side, keys) {
            let take = |packet: &[u8]| {
                let cells = split(packet, list.len())?;
                let key = match layout.has_lookup {
                    true => layout.key(side, layout.identity.iter().map(|&at| cells[HASHES + at])),
                    false => vec![cells[1].map(<[u8]>::to_vec)],
                };
                // A collation can make a lookup find the rows of other keys too.
                let Some(&place) = places.get(&key).filter(|place| asked.contains(*place)) else { return Ok(()) };
                let version = add(&mut groups[place], layout, side, &cells);
                if let Some(spool) = spool.filter(|_| side != TARGET && version.spooled.is_none()) {
                    version.spooled = Some(spool.push(packet)?);
                }
                bytes += if version.on_sources + version.on_target == 1 { 128 + 8 * all.len() } else { 0 };
                if bytes > MOST_BYTES { Err(too_many()) } else { Ok(()) }
            };
            let sql = format!("SELECT {} {}", list.join(", "), layout.rows(side, vec![condition]));
            layout.sides[side].server.stream(&sql, take).await?;
        }
    }
    Ok(groups)
}

/// Conditions that are short enough for the server, each with the keys that it asks for.
fn lookups(layout: &Layout, side: usize, keys: &[Cells]) -> Vec<(std::ops::Range<usize>, String)> {
    let (room, most) = (layout.sides[side].server.room, if layout.has_lookup { KEYS_PER_LOOKUP } else { usize::MAX });
    // A server plans a list much faster than alternatives, but compares other types in a list in other ways.
    let is_plain_integer = |column: &ShapeColumn| column.data_type.ends_with("int") && !column.nullable;
    let integer = match layout.pick(&layout.identity)[..] {
        [only] if layout.has_lookup && only.columns.iter().all(is_plain_integer) => Some(only),
        _ => None,
    };
    let (mut lookups, mut first) = (Vec::new(), 0);
    while first < keys.len() {
        let (mut terms, mut length) = (Vec::new(), 0);
        for key in keys[first..].iter().take(most) {
            let term = match integer {
                Some(field) => field.literal(side, key[0].as_deref()),
                None if layout.has_lookup => layout.key_equals(side, key),
                None => sql::text(&String::from_utf8_lossy(key[0].as_deref().unwrap_or_default())),
            };
            length += term.len() + 4;
            if length > room && !terms.is_empty() {
                break;
            }
            terms.push(term);
        }
        let condition = match integer {
            Some(field) => format!("{} IN ({})", sql::name(&field.columns[side].name), terms.join(", ")),
            None if layout.has_lookup => format!("({})", terms.join(" OR ")),
            None => format!("{} IN ({})", layout.identity_hash(side), terms.join(", ")),
        };
        lookups.push((first..first + terms.len(), condition));
        first += terms.len();
    }
    lookups
}

fn add<'a>(group: &'a mut Group, layout: &Layout, side: usize, cells: &[Option<&[u8]>]) -> &'a mut Version {
    let (hash, cells) = (cells[0], &cells[HASHES..]);
    let values = layout.fields.iter().zip(cells).map(|(field, cell)| fingerprint_of_cell(field, side, *cell));
    let values: Vec<_> = values.collect();
    if group.versions.is_empty() {
        let is_logged = |&at: &usize| cells[at].is_none_or(|cell| layout.fields[at].is_as_logged(cell));
        let identity = Vec::from_iter(layout.identity.iter().map(|&at| values[at]));
        group.identity = layout.identity.iter().all(is_logged).then(|| fingerprint(identity));
        group.label = label(layout, side, cells);
    }
    let new = |values| Version { values, on_sources: 0, on_target: 0, target_hash: String::new(), spooled: None };
    let version = group.versions.entry(fingerprint(&values)).or_insert_with(|| new(values));
    if side == TARGET {
        version.on_target += 1;
        version.target_hash = String::from_utf8_lossy(hash.unwrap_or_default()).into_owned();
    } else {
        version.on_sources += 1;
    }
    version
}

/// The key, or the first columns of a row without one.
fn label(layout: &Layout, side: usize, cells: &[Option<&[u8]>]) -> String {
    let mut label = String::new();
    for &at in &layout.identity {
        label += if label.is_empty() { "" } else { ", " };
        if label.len() > LONGEST_LABEL {
            return label + "...";
        }
        let (field, cell) = (&layout.fields[at], cells[at]);
        let literal = field.literal(side, cell.filter(|cell| cell.len() < 1 << 16));
        let shown = if literal == "NULL" && cell.is_some() { "" } else { &literal };
        let shown = &shown[..shown.floor_char_boundary(LONGEST_VALUE)];
        let cut = if shown.len() < literal.len() { "..." } else { "" };
        label += &format!("{} = {shown}{cut}", sql::name(field.name()));
    }
    if label.is_empty() { "a row".to_owned() } else { label }
}

fn too_many() -> Fault {
    let message = "too many of its rows differ only in JSON or generated columns to be told apart; give it a key";
    Fault::new(Reason::ErrInternal, message)
}
