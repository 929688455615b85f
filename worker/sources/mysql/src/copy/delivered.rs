//! The keys that the stream has delivered for tables that are still to be copied.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, Hash, Hasher, RandomState};

use changefeed_model::{RowBatch, RowImage, TableName, Value};

/// About 9 MB.
const MAX_KEYS: usize = 400_000;

#[derive(Default)]
pub(super) struct Delivered {
    /// 128 bits under keys that nobody knows, so two rows are never taken for one.
    hashers: [RandomState; 2],
    hashes: HashSet<u128>,
    /// Each table's share of the hashes goes by a number, which can be renamed or forgotten at once.
    tables: HashMap<TableName, u64>,
    numbers_used: u64,
    /// Rises whenever a table's keys have not been kept all along. Its reads then need a new fence.
    lapses: u64,
}

impl Delivered {
    /// Returns false if there are too many keys, and all have been forgotten.
    #[must_use]
    pub(super) fn record(&mut self, batch: &RowBatch) -> bool {
        let (name, key) = (&batch.table().name, batch.table().handle_key());
        let number = self.tables.get(name).copied().unwrap_or_else(|| {
            self.numbers_used += 1;
            self.tables.insert(name.clone(), self.numbers_used);
            self.numbers_used
        });
        for image in batch.rows().flat_map(|row| [row.before(), row.after()]).flatten() {
            if self.hashes.len() == MAX_KEYS {
                self.forget_all();
                return false;
            }
            self.hashes.insert(self.hash(number, key, image));
        }
        true
    }

    /// The indexes of the batch's rows whose keys have not been delivered. `None` if that is all of them.
    pub(super) fn fresh_rows(&self, batch: &RowBatch) -> Option<Vec<usize>> {
        let (number, key) = (*self.tables.get(&batch.table().name)?, batch.table().handle_key());
        let is_fresh = |index: &usize| !self.hashes.contains(&self.hash(number, key, batch.row(*index).latest()));
        Some((0..batch.len()).filter(is_fresh).collect::<Vec<_>>()).filter(|fresh| fresh.len() < batch.len())
    }

    pub(super) fn rename(&mut self, from: &TableName, to: &TableName) {
        match self.tables.remove(from) {
            Some(number) => self.tables.insert(to.clone(), number),
            None => self.tables.remove(to),
        };
    }

    pub(super) fn forget(&mut self, table: &TableName) {
        self.tables.remove(table);
        self.lapses += 1;
    }

    pub(super) fn forget_all(&mut self) {
        *self = Self { lapses: self.lapses + 1, ..Self::default() };
    }

    pub(super) fn lapses(&self) -> u64 {
        self.lapses
    }

    fn hash(&self, table: u64, key: &[usize], image: RowImage<'_>) -> u128 {
        let [high, low] = self.hashers.each_ref().map(|state| {
            let mut hasher = state.build_hasher();
            table.hash(&mut hasher);
            key.iter().for_each(|&column| hash_value(image.get(column), &mut hasher));
            u128::from(hasher.finish())
        });
        high << 64 | low
    }
}

/// A key's column has one type and no NULL, so the kind of value need not count.
fn hash_value(value: Value<'_>, hasher: &mut impl Hasher) {
    match value {
        Value::Int(number) | Value::Timestamp(number) | Value::Time(number) => number.hash(hasher),
        Value::UInt(number) | Value::Set(number) => number.hash(hasher),
        Value::Text(text) | Value::Decimal(text) => text.hash(hasher),
        Value::Bytes(bytes) => bytes.hash(hasher),
        rare => rare.to_string().hash(hasher),
    }
}

#[cfg(test)]
mod tests {
    use changefeed_model::{Origin, RowBatchBuilder, RowOp};

    use super::*;
    use crate::copy::fixtures::table;

    fn batch(name: &str, op: RowOp, keys: impl IntoIterator<Item = i64>) -> RowBatch {
        let mut builder =
            RowBatchBuilder::new(table(name, "a INT PRIMARY KEY"), op, Origin::Snapshot, Default::default());
        keys.into_iter().for_each(|key| builder.push(Value::Int(key)));
        builder.finish()
    }

    #[test]
    fn both_keys_of_an_update_count_for_that_table_under_any_name() {
        let mut delivered = Delivered::default();
        assert!(
            delivered.record(&batch("t", RowOp::Update, [1, 3])) && delivered.record(&batch("u", RowOp::Insert, [2]))
        );
        delivered.rename(&TableName::new("s", "t"), &TableName::new("s", "v"));
        assert_eq!(delivered.fresh_rows(&batch("v", RowOp::Read, 0..4)), Some(vec![0, 2]));
        assert_eq!(delivered.fresh_rows(&batch("t", RowOp::Read, 0..4)), None);
    }

    #[test]
    fn too_many_keys_are_a_lapse() {
        let mut delivered = Delivered::default();
        assert!(!delivered.record(&batch("t", RowOp::Insert, 0..=MAX_KEYS as i64)));
        assert_eq!((delivered.lapses(), delivered.hashes.capacity()), (1, 0));
    }
}
