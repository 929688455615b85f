//! Ranges of a key. The servers alone compare keys; here they are only quoted.

use changefeed_mysql_client::shape::{Shape, ShapeIndex};
use changefeed_mysql_client::sql;

use super::field::Field;
use super::structure::modern;
use crate::server::Cells;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Range {
    /// Exclusive. `None` is the table's start.
    pub after: Option<Cells>,
    /// Inclusive. `None` is the table's end.
    pub up_to: Option<Cells>,
}

/// As many of the key's first fields as all sides order alike, and have at the start of an index.
pub fn common_prefix(key: &[usize], fields: &[Field], shapes: &[&Shape]) -> Vec<usize> {
    let serves = |length: &usize| {
        let prefix = &key[..*length];
        let is_indexed = |(side, shape): (usize, &&Shape)| {
            let begins_so = |index: &ShapeIndex| {
                let own = index.parts.iter().map(|part| part.column.filter(|_| part.prefix.is_none()));
                let wanted = prefix.iter().map(|&at| shape.column(&fields[at].columns[side].name));
                index.kind != "HASH" && own.take(prefix.len()).eq(wanted)
            };
            shape.indexes.iter().any(begins_so)
        };
        prefix.iter().all(|&at| is_ordered_alike(&fields[at])) && shapes.iter().enumerate().all(is_indexed)
    };
    key[..(1..=key.len()).take_while(serves).count()].to_vec()
}

fn is_ordered_alike(field: &Field) -> bool {
    let orders = field.columns.iter().map(|column| {
        let collation = column.collation.as_deref().map(modern);
        match column.data_type.as_str() {
            _ if column.nullable => None,
            "tinyint" | "smallint" | "mediumint" | "int" | "bigint" | "decimal" => Some("number".to_owned()),
            "date" | "datetime" | "timestamp" => Some(column.data_type.clone()),
            "binary" | "varbinary" => Some("bytes".to_owned()),
            // MariaDB indexes such a column with its padding, and compares it without.
            "char" => collation.filter(|name| !name.contains("nopad")),
            "varchar" => collation,
            _ => None,
        }
    });
    let orders: Vec<_> = orders.collect();
    orders.iter().all(|order| order.is_some() && *order == orders[0])
}

impl Range {
    pub fn conditions(&self, order: &[&Field], side: usize) -> Vec<String> {
        let after = self.after.iter().map(|key| beyond(order, side, key, ">", ">"));
        after.chain(self.up_to.iter().map(|key| beyond(order, side, key, "<", "<="))).collect()
    }
}

/// Spelled out, since MySQL 5.7 uses no index to compare tuples.
fn beyond(order: &[&Field], side: usize, key: &Cells, operator: &str, last_operator: &str) -> String {
    let (mut equal, mut alternatives) = (String::new(), Vec::new());
    for (at, (field, cell)) in order.iter().zip(key).enumerate() {
        let (name, literal) = (sql::name(&field.columns[side].name), field.literal(side, cell.as_deref()));
        let operator = if at + 1 == order.len() { last_operator } else { operator };
        alternatives.push(format!("{equal}{name} {operator} {literal}"));
        equal += &format!("{name} = {literal} AND ");
    }
    format!("({})", alternatives.join(" OR "))
}
