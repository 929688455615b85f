//! The SQL that walks a table by its key. The server alone compares keys; here they are only quoted.

use std::sync::Arc;

use changefeed_model::{ColumnType, Key, KeyRange, TableDef};
use changefeed_mysql_binlog::{BinlogError, is_orderable, key_literal, select_cells, select_expression};

use crate::control::{quoted, quoted_table};

pub(super) struct KeyOrder {
    table: Arc<TableDef>,
    parts: Vec<Part>,
    pub(super) index: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Part {
    column: usize,
    descending: bool,
}

impl KeyOrder {
    /// `None` unless an index orders the table's rows by the columns that identify them.
    pub(super) fn of(table: &Arc<TableDef>) -> Option<Self> {
        let key = table.handle_key();
        let index = table.indexes.iter().find(|index| std::ptr::eq(&index.columns[..], key))?;
        let part = |(at, &column): (usize, &usize)| {
            let detail = index.detail.parts.get(at).copied().unwrap_or_default();
            (detail.prefix == 0 && is_orderable(&table.columns[column]))
                .then_some(Part { column, descending: detail.descending })
        };
        let parts: Vec<_> = key.iter().enumerate().map(part).collect::<Option<_>>()?;
        // The server would scan from the table's start for each chunk.
        let is_slow = matches!(table.columns[parts.first()?.column].kind, ColumnType::Set { .. });
        (!is_slow).then(|| Self { table: table.clone(), parts, index: index.name.clone() })
    }

    /// Whether keys have the same form and direction in both. A definition does not show collations.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let form = |order: &Self, part: &Part| {
            let column = &order.table.columns[part.column];
            (column.name.clone(), column.kind.clone(), column.unsigned, column.charset.clone(), part.descending)
        };
        self.parts.iter().map(|part| form(self, part)).eq(other.parts.iter().map(|part| form(other, part)))
    }

    /// What follows SELECT, for the table's first key or its last.
    pub(super) fn extreme_key(&self, last: bool) -> String {
        format!("{} FROM {} ORDER BY {} LIMIT 1", self.key_expressions(), self.source(), self.order_by(last))
    }

    /// What follows SELECT, for the key of the range's nth row, counted from 1.
    pub(super) fn nth_key(&self, range: &KeyRange, nth: u32) -> Result<String, BinlogError> {
        Ok(format!("{} OFFSET {}", self.rows(&self.key_expressions(), range, None, 1)?, nth - 1))
    }

    /// What follows SELECT, for the first rows of the range that meet the condition.
    pub(super) fn rows(
        &self,
        expressions: &str,
        range: &KeyRange,
        condition: Option<&str>,
        limit: u32,
    ) -> Result<String, BinlogError> {
        let after = range.after.as_ref().map(|key| self.compare(key, true)).transpose()?;
        let terms: Vec<_> = [after, Some(self.compare(&range.up_to, false)?), condition.map(str::to_owned)]
            .into_iter()
            .flatten()
            .collect();
        let (source, order) = (self.source(), self.order_by(false));
        Ok(format!("{expressions} FROM {source} WHERE {} ORDER BY {order} LIMIT {limit}", terms.join(" AND ")))
    }

    /// Gives the key's cells in a selected row to `take`, in key order.
    pub(super) fn key_cells(&self, row: &[u8], mut take: impl FnMut(&[u8])) {
        for part in &self.parts {
            take(select_cells(row).nth(part.column).and_then(Result::ok).flatten().unwrap_or_default());
        }
    }

    /// The names of the key's CHAR columns.
    pub(super) fn padded_columns(&self) -> impl Iterator<Item = &str> {
        let columns = self.parts.iter().map(|part| &self.table.columns[part.column]);
        columns.filter(|column| matches!(column.kind, ColumnType::Char { .. })).map(|column| &*column.name)
    }

    pub(super) fn width(&self) -> usize {
        self.parts.len()
    }

    /// Covers everything up to `last` with at most `ways` ranges. Only integers can be cut without a scan.
    pub(super) fn split(&self, first: &Key, last: Key, ways: usize) -> Vec<KeyRange> {
        let lead = self.parts[0];
        let number = |key: &Key| str::from_utf8(key.0.first()?).ok()?.parse::<i128>().ok();
        let mut ends = Vec::new();
        if let (ColumnType::Int { .. }, Some(from), Some(to)) =
            (&self.table.columns[lead.column].kind, number(first), number(&last))
        {
            let ways = (ways as i128).min((to - from).abs());
            ends.extend((1..ways).map(|way| Key(vec![(from + (to - from) * way / ways).to_string().into_bytes()])));
        }
        ends.push(last);
        let starts = [None].into_iter().chain(ends.clone().into_iter().map(Some));
        starts.zip(ends).map(|(after, up_to)| KeyRange { after, up_to }).collect()
    }

    /// The rows after the key, or all the others. Spelled out, since MySQL 5.7 uses no index to compare tuples.
    fn compare(&self, key: &Key, after: bool) -> Result<String, BinlogError> {
        let (mut equal, mut alternatives) = (String::new(), Vec::new());
        let length = key.0.len().min(self.parts.len());
        for (at, (part, cell)) in self.parts.iter().zip(&key.0).enumerate() {
            let column = &self.table.columns[part.column];
            let (name, literal) = (quoted(&column.name), key_literal(&self.table, column, cell)?);
            let beyond = if after != part.descending { ">" } else { "<" };
            let or_equal = if !after && at + 1 == length { "=" } else { "" };
            alternatives.push(match (&column.kind, literal.parse::<usize>()) {
                // An index on an ENUM serves only equality.
                (ColumnType::Enum { labels }, Ok(bound)) => {
                    let is_in =
                        |n: &usize| if *n == bound { !or_equal.is_empty() } else { (*n > bound) == (beyond == ">") };
                    let numbers: Vec<_> = (0..=labels.len()).filter(is_in).map(|n| n.to_string()).collect();
                    if numbers.is_empty() {
                        "FALSE".to_owned()
                    } else {
                        format!("{equal}{name} IN ({})", numbers.join(","))
                    }
                }
                _ => format!("{equal}{name} {beyond}{or_equal} {literal}"),
            });
            equal += &format!("{name} = {literal} AND ");
        }
        Ok(format!("({})", alternatives.join(" OR ")))
    }

    fn source(&self) -> String {
        format!("{} FORCE INDEX ({})", quoted_table(&self.table.name), quoted(&self.index))
    }

    fn key_expressions(&self) -> String {
        self.list(|part| select_expression(&self.table.columns[part.column]))
    }

    fn order_by(&self, backwards: bool) -> String {
        self.list(|part| {
            let direction = if part.descending == backwards { "" } else { " DESC" };
            format!("{}{direction}", quoted(&self.table.columns[part.column].name))
        })
    }

    fn list(&self, item: impl Fn(&Part) -> String) -> String {
        self.parts.iter().map(item).collect::<Vec<_>>().join(", ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::copy::fixtures::table;

    fn key(cells: &[&str]) -> Key {
        Key(cells.iter().map(|cell| cell.as_bytes().to_vec()).collect())
    }

    #[test]
    fn a_range_follows_each_parts_direction() {
        let order = KeyOrder::of(&table("t", "a INT, b VARCHAR(9), PRIMARY KEY (a, b DESC)")).unwrap();
        let range = KeyRange { after: Some(key(&["1", "'"])), up_to: key(&["5"]) };
        assert_eq!(
            order.rows("*", &range, Some("(c)"), 2).unwrap(),
            "* FROM `s`.`t` FORCE INDEX (`PRIMARY`) WHERE (`a` > 1 OR `a` = 1 AND `b` < _utf8mb4 X'27') AND (`a` <= 5) \
             AND (c) ORDER BY `a`, `b` DESC LIMIT 2"
        );
    }

    #[test]
    fn only_a_key_that_an_index_orders_will_do() {
        for columns in ["a INT", "a INT, UNIQUE KEY a (a)", "a TEXT, PRIMARY KEY (a(9))", "a SET('x') PRIMARY KEY"] {
            assert!(KeyOrder::of(&table("t", columns)).is_none(), "{columns}");
        }
        assert!(KeyOrder::of(&table("t", "a INT NOT NULL, UNIQUE KEY a (a)")).is_some());
    }

    #[test]
    fn ranges_join_up_and_have_distinct_ends() {
        let order = KeyOrder::of(&table("t", "a BIGINT UNSIGNED PRIMARY KEY")).unwrap();
        for (first, last, count) in [("0", "18446744073709551615", 4), ("7", "9", 2), ("9", "7", 2), ("7", "7", 1)] {
            let ranges = order.split(&key(&[first]), key(&[last]), 4);
            assert_eq!((ranges.len(), &ranges[0].after, &ranges[count - 1].up_to), (count, &None, &key(&[last])));
            assert!(ranges.windows(2).all(|two| two[1].after.as_ref() == Some(&two[0].up_to)));
            assert!(ranges.iter().all(|range| range.after.as_ref() != Some(&range.up_to)));
        }
    }
}
