//! Whether one column can hold another's values.

use changefeed_model::{Column, ColumnType, LobSize, OtherType, TableDef, TableName};
use changefeed_mysql_client::shape::{Shape, ShapeColumn};
use changefeed_mysql_client::sql;
use changefeed_mysql_ddl::{holds_all_of_unicode, max_bytes, parse_create_table};

use super::column::is_number;
use super::{Dialect, position};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// It would change values, and the server would not always say so.
    Never,
    /// The server refuses each value that does not fit.
    Checked,
    Always,
}

/// Whether the type of `wide` holds every value of the type of `narrow` as it is.
pub fn holds(wide: &Column, narrow: &Column) -> bool {
    fit(wide, narrow) == Fit::Always
}

impl Dialect {
    /// Why the target's table cannot take the rows of `table`; empty if it can. A column that is merely narrower passes,
    /// since a row that is too large for it blocks the feed.
    pub fn misfits(self, table: &TableDef, shape: &Shape) -> Vec<String> {
        let mut found = Vec::new();
        for column in &table.columns {
            let name = &column.name;
            let Some(there) = shape.column(name).map(|at| &shape.columns[at]) else {
                found.push(format!("it has no column {name}"));
                continue;
            };
            if there.generated.is_some() {
                found.extend(column.generated.is_none().then(|| format!("its column {name} is generated")));
            } else if column.nullable && !column.auto_increment && counts(there) {
                found.push(format!("its column {name} is AUTO_INCREMENT, which replaces NULL"));
            } else if self.typed(there).is_some_and(|there| self.fit(&there, column) == Fit::Never) {
                let (source, target) = (Self::describe(column), there.column_type.to_uppercase());
                found.push(format!("its column {name} is {target:.80}, which changes values of {source:.80}"));
            }
        }
        for there in shape.columns.iter().filter(|there| position(table, &there.name).is_none()) {
            let is_filled = there.nullable || there.default.is_some() || there.generated.is_some() || counts(there);
            // The first label is an ENUM's default.
            if !is_filled && there.data_type != "enum" {
                found.push(format!("its column {} has no default, and the source has no value for it", there.name));
            }
        }
        found
    }

    /// The table that the target's `SHOW CREATE TABLE` describes.
    pub fn read_target(self, name: &TableName, shown: &str) -> Result<TableDef, String> {
        parse_create_table(shown, name, &self.target.session()).map_err(|why| why.to_string())
    }

    /// A column with that type and character set. `None` for a type that is not known.
    fn typed(self, there: &ShapeColumn) -> Option<Column> {
        let charset = there.charset.as_ref().map(|charset| format!("CHARACTER SET {}", sql::name(charset)));
        let statement =
            format!("CREATE TABLE t (c {} {}) CHARSET utf8mb4", there.column_type, charset.unwrap_or_default());
        let column = self.read_target(&TableName::new("d", "t"), &statement).ok()?.columns.pop()?;
        Some(Column { name: there.name.clone(), nullable: there.nullable, ..column })
    }

    /// Whether the target's column holds every value of the source's type.
    pub fn has_room(self, there: &Column, column: &Column) -> bool {
        self.fit(there, column) == Fit::Always
    }

    fn fit(self, there: &Column, column: &Column) -> Fit {
        fit(there, &self.adapt(column))
    }
}

fn counts(there: &ShapeColumn) -> bool {
    there.extra.to_lowercase().contains("auto_increment")
}

fn fit(to: &Column, from: &Column) -> Fit {
    use ColumnType::*;
    let room = |is_enough| if is_enough { Fit::Always } else { Fit::Checked };
    let exact = |is_exact| if is_exact { Fit::Always } else { Fit::Never };
    let sign = room(!is_number(&to.kind) || !to.unsigned || from.unsigned);
    let kind = match (&to.kind, &from.kind) {
        (Int { size, .. }, Int { size: other, .. }) => {
            room(size > other || (size == other && to.unsigned == from.unsigned))
        }
        (Decimal { precision, scale }, Int { size, .. }) => {
            room(precision.saturating_sub(*scale) >= [3, 5, 8, 10, 20][*size as usize])
        }
        (Int { .. }, Decimal { scale: 0, .. }) => Fit::Checked,
        (Decimal { precision, scale }, Decimal { precision: digits, scale: places }) => {
            exact(scale >= places).min(room(precision.saturating_sub(*scale) >= digits.saturating_sub(*places)))
        }
        (Float { digits: None }, Float { .. }) | (Double { digits: None }, Float { .. } | Double { .. }) => Fit::Always,
        (Float { digits: Some(own) }, Float { digits: Some(other) })
        | (Double { digits: Some(own) }, Double { digits: Some(other) }) => {
            exact(own.1 == other.1).min(room(own.0 >= other.0))
        }
        (Bit { length }, Bit { length: other }) => room(length >= other),
        (Year, Year) | (Date, Date) | (Json, Json) => Fit::Always,
        (Time { fsp }, Time { fsp: other })
        | (DateTime { fsp }, DateTime { fsp: other })
        | (Timestamp { fsp }, Timestamp { fsp: other }) => exact(fsp >= other),
        // CHAR drops a value's last spaces, and BINARY pads it.
        (Char { .. }, Char { .. }) | (VarChar { .. } | Text { .. }, Char { .. } | VarChar { .. } | Text { .. }) => {
            room(is_long_enough(to, from))
        }
        (Binary { length }, Binary { length: other }) => exact(length == other),
        (VarBinary { .. } | Blob { .. }, Binary { .. } | VarBinary { .. } | Blob { .. }) => {
            room(is_long_enough(to, from))
        }
        (Enum { labels }, Enum { labels: others }) => has_labels(labels, others),
        // A SET lists its members in the column's order.
        (Set { labels }, Set { labels: others }) => {
            let places: Vec<_> = others.iter().filter_map(|label| labels.iter().position(|own| own == label)).collect();
            let has_twins = (1..others.len()).any(|at| others[..at].contains(&others[at]));
            exact(places.is_sorted() || has_twins).min(has_labels(labels, others))
        }
        (Text { size }, Json) => room(*size == LobSize::Long),
        (Char { .. } | VarChar { .. } | Text { .. }, Other { .. }) => {
            let is_text = matches!(from.kind.other(), Some(OtherType::Uuid | OtherType::Inet4 | OtherType::Inet6));
            exact(is_text).min(Fit::Checked)
        }
        (Other { name }, Other { name: other }) => {
            exact(to.kind.other() == from.kind.other()).min(room(name == other || name == "geometry"))
        }
        _ => Fit::Never,
    };
    let repertoire = match (to.charset.as_deref(), from.charset.as_deref()) {
        (Some(to), Some(from)) => room(to == from || holds_all_of_unicode(to) || (from == "ascii" && to != "swe7")),
        _ => Fit::Always,
    };
    kind.min(sign).min(repertoire)
}

/// The server takes a label that it lacks for a position, or for one that its collation finds the same.
fn has_labels(own: &[String], wanted: &[String]) -> Fit {
    let is_misprinted = |label: &String| label.contains(['?', char::REPLACEMENT_CHARACTER]);
    let fit = |label: &String| match own.contains(label) {
        true => Fit::Always,
        // A server cannot print every label.
        false if is_misprinted(label) || (!label.is_ascii() && own.iter().any(is_misprinted)) => Fit::Checked,
        false => Fit::Never,
    };
    wanted.iter().map(fit).min().unwrap_or(Fit::Always)
}

fn is_long_enough(to: &Column, from: &Column) -> bool {
    use ColumnType::*;
    let width = |column: &Column| column.charset.as_deref().and_then(|name| max_bytes(name).ok()).unwrap_or(1);
    // In characters for a type with a length, and in bytes for the others.
    let capacity = |column: &Column| match column.kind {
        Char { length } | VarChar { length } | Binary { length } | VarBinary { length } => (u64::from(length), true),
        Text { size } | Blob { size } => ((1 << (8 * (size as u32 + 1))) - 1, false),
        _ => (0, true),
    };
    match (capacity(to), capacity(from)) {
        ((own, true), (other, _)) => own >= other,
        ((own, false), (other, false)) if to.charset == from.charset => own >= other,
        ((own, false), (other, _)) => own >= (other * width(to)).min(u32::MAX.into()),
    }
}
