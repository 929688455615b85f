//! The prepared transactions at one place in the log, and their form in a stored cursor.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use changefeed_model::TableName;
use imbl::OrdMap;
use serde::{Deserialize, Serialize};

use super::{Displacement, Prepared, Xid};
use crate::cursor::BinlogFile;
use crate::place::Place;
use crate::reread::Site;

/// Over 800 transactions. Any beyond are left out, and searched for if they are needed.
const MAX_STORED_BYTES: usize = 64 << 10;

/// Every queued position has its own version, so versions share all that they have in common.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct PreparedSet(OrdMap<Xid, Arc<Prepared>>);

/// What transactions have in common is listed once, and they name it by position.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StoredSet {
    /// Each with its server before its name, and its time of creation after.
    files: Vec<(Arc<str>, Arc<str>, Option<u32>)>,
    /// GTIDs without their last number.
    series: Vec<String>,
    tables: Vec<(String, String)>,
    transactions: Vec<Stored>,
}

/// Xid, file, offset, GTID, second, tables, whether it has statements, and displaced tables.
#[derive(Serialize, Deserialize)]
struct Stored(String, usize, u64, Option<(usize, u64)>, u32, Vec<usize>, bool, Vec<usize>);

impl PreparedSet {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn get(&self, xid: Xid) -> Option<&Arc<Prepared>> {
        self.0.get(&xid)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (Xid, &Prepared)> {
        self.0.iter().map(|(xid, prepared)| (*xid, &**prepared))
    }

    pub(crate) fn insert(&mut self, xid: Xid, prepared: Prepared) {
        self.0.insert(xid, Arc::new(prepared));
    }

    /// Returns whether it was there.
    pub(crate) fn remove(&mut self, xid: Xid) -> bool {
        self.0.remove(&xid).is_some()
    }

    pub(crate) fn displace(&mut self, ddl: &Displacement) {
        for (xid, prepared) in self.clone().iter() {
            if let Some(changed) = prepared.after(ddl) {
                self.insert(xid, changed);
            }
        }
    }

    /// `None` if it is empty. The oldest come first, since their files are the first to be purged.
    pub(crate) fn to_stored(&self) -> Option<StoredSet> {
        let mut oldest_first: Vec<_> = self.iter().collect();
        oldest_first.sort_by_key(|(_, prepared)| Place::new(&prepared.site.file.name, prepared.site.offset));
        let (mut files, mut series, mut tables) = (Shared::default(), Shared::default(), Shared::default());
        let (mut transactions, mut bytes) = (Vec::new(), 0);
        for (xid, Prepared { site, second, tables: own, has_statements, displaced }) in oldest_first {
            let before = (files.list.len(), series.list.len(), tables.list.len());
            let BinlogFile { server_uuid, name, created } = BinlogFile::clone(&site.file);
            let file = files.position((server_uuid, name, created), &mut bytes);
            let gtid =
                site.gtid.as_ref().map(|(name, number)| (series.position(name.to_string(), &mut bytes), *number));
            let [own, displaced] = [own, displaced].map(|names| {
                names
                    .iter()
                    .map(|name| tables.position((name.schema.clone(), name.table.clone()), &mut bytes))
                    .collect()
            });
            let stored =
                Stored(format!("{:024x}", xid.0), file, site.offset, gtid, *second, own, *has_statements, displaced);
            bytes += size_in_list(&stored);
            if bytes > MAX_STORED_BYTES {
                files.list.truncate(before.0);
                series.list.truncate(before.1);
                tables.list.truncate(before.2);
                break;
            }
            transactions.push(stored);
        }
        let stored = StoredSet { files: files.list, series: series.list, tables: tables.list, transactions };
        (!stored.transactions.is_empty()).then_some(stored)
    }

    /// `None` if it is damaged.
    pub(crate) fn from_stored(stored: StoredSet) -> Option<Self> {
        let files: Vec<_> = (stored.files.into_iter())
            .map(|(server_uuid, name, created)| Arc::new(BinlogFile { server_uuid, name, created }))
            .collect();
        let names = |positions: Vec<usize>| -> Option<_> {
            positions
                .iter()
                .map(|&at| stored.tables.get(at).map(|(schema, name)| TableName::new(schema, name)))
                .collect()
        };
        let mut set = Self::default();
        for Stored(xid, file, offset, gtid, second, tables, has_statements, displaced) in stored.transactions {
            let gtid = match gtid {
                Some((series, number)) => Some((stored.series.get(series)?.as_str().into(), number)),
                None => None,
            };
            let site = Site { file: files.get(file)?.clone(), offset, gtid };
            let prepared =
                Prepared { site, second, tables: names(tables)?, has_statements, displaced: names(displaced)? };
            set.insert(Xid(u128::from_str_radix(&xid, 16).ok()?), prepared);
        }
        Some(set)
    }
}

/// A list without repeats.
#[derive(Default)]
struct Shared<T> {
    list: Vec<T>,
    positions: HashMap<T, usize>,
}

impl<T: Clone + Eq + Hash + Serialize> Shared<T> {
    /// Adds the size of a new item to `bytes`.
    fn position(&mut self, item: T, bytes: &mut usize) -> usize {
        *self.positions.entry(item).or_insert_with_key(|item| {
            *bytes += size_in_list(item);
            self.list.push(item.clone());
            self.list.len() - 1
        })
    }
}

fn size_in_list(item: &impl Serialize) -> usize {
    serde_json::to_vec(item).map_or(0, |json| json.len() + 1)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const UUID: &str = "3e11fa47-71ca-11e1-9e33-c80aa9429562";

    fn set_of(count: u64) -> PreparedSet {
        let file = Arc::new(BinlogFile { server_uuid: UUID.into(), name: "binlog.000007".into(), created: Some(9) });
        let mut set = PreparedSet::default();
        for n in 0..count {
            let site = Site { file: file.clone(), offset: 900_000_000 + n, gtid: Some((UUID.into(), 5_000_000 + n)) };
            let tables = vec![TableName::new("shop", "orders"), TableName::new("shop", format!("items_{}", n % 20))];
            set.insert(
                Xid::of(&format!("X'{n:0128x}',X'{n:0128x}',1")),
                Prepared { site, second: 1_700_000_000, tables, has_statements: false, displaced: vec![] },
            );
        }
        set
    }

    fn through_json(set: &PreparedSet) -> (PreparedSet, usize) {
        let json = serde_json::to_string(&set.to_stored()).unwrap();
        (PreparedSet::from_stored(serde_json::from_str(&json).unwrap()).unwrap(), json.len())
    }

    #[test]
    fn hundreds_with_the_longest_names_are_stored_whole_and_of_more_the_oldest() {
        let (back, bytes) = through_json(&set_of(500));
        assert!(back == set_of(500) && bytes < 45_000, "{bytes}");

        let (back, bytes) = through_json(&set_of(5000));
        let kept = back.iter().count() as u64;
        assert!(kept > 800 && back == set_of(kept) && bytes < MAX_STORED_BYTES + 100, "{kept} in {bytes}");
    }

    #[test]
    fn displacement_follows_a_table_through_renames_and_is_stored() {
        let name = |table: &str| TableName::new("shop", table);
        let mut set = set_of(1);
        for tables in [["other", "else"], ["orders", "a"], ["a", "b"]] {
            set.displace(&Displacement::Of(tables.map(name).into()));
        }
        assert_eq!(through_json(&set).0.iter().next().unwrap().1.displaced, ["a", "b", "orders"].map(name));
        set.displace(&Displacement::Of(vec![name("")]));
        assert_eq!(set.iter().next().unwrap().1.displaced, ["a", "b", "items_0", "orders"].map(name));
    }

    #[test]
    fn a_position_outside_its_list_is_refused() {
        let stored = json!({"files": [["u", "b.1", null]], "series": [], "tables": [],
            "transactions": [["0a", 0, 4, null, 9, [0], false, []]]});
        assert!(PreparedSet::from_stored(serde_json::from_value(stored).unwrap()).is_none());
    }
}
