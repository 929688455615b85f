//! Conditions that find a row of the target.

use changefeed_model::{RowImage, Value};
use changefeed_mysql_client::sql;

use super::plan::{Field, KeyPart, Plan, Style};

/// A longer value is named only once in a condition, though an index could then not serve.
const INDEXED_BYTES: usize = 8 << 10;

impl Plan {
    /// The row with that key. Unless the source compares keys as the target does, their bytes must be the same.
    pub(super) fn with_key(&self, key: &[String]) -> String {
        let part = |(&at, literal): (&usize, &String)| match self.style {
            Style::Replace => format!("{}={literal}", self.fields[at].name),
            _ => self.fields[at].holds(literal),
        };
        Vec::from_iter(self.key.iter().zip(key).map(part)).join(" AND ")
    }

    /// Rows that have exactly the image's values in those columns.
    pub(super) fn with_values(&self, columns: &[usize], image: RowImage<'_>) -> String {
        let part = |&at: &usize| match image.get(at) {
            Value::Absent => None,
            Value::Null => Some(format!("{} IS NULL", self.fields[at].name)),
            value => Some(self.fields[at].holds(&self.literal(at, value))),
        };
        let parts = Vec::from_iter(columns.iter().filter_map(part));
        if parts.is_empty() { "TRUE".to_owned() } else { parts.join(" AND ") }
    }

    /// Rows that a unique key of the target does not allow beside the image. It may miss some, so it serves only to
    /// name one.
    pub fn in_the_way_of(&self, image: RowImage<'_>) -> String {
        let part = |&(at, prefix): &KeyPart| {
            let value = Some(image.get(at)).filter(|value| !matches!(value, Value::Absent)).unwrap_or(Value::Null);
            let (name, literal) = (&self.fields[at].name, self.literal(at, value));
            match prefix {
                Some(length) => format!("LEFT({name},{length})=LEFT({literal},{length})"),
                None => format!("{name}={literal}"),
            }
        };
        let keys = self.target_keys.iter().map(|parts| Vec::from_iter(parts.iter().map(part)).join(" AND "));
        Vec::from_iter(keys.chain(["FALSE".to_owned()])).join(" OR ")
    }
}

impl Field {
    /// Whether the column holds what writing the literal would store, whatever its collation takes for the same.
    pub(super) fn holds(&self, literal: &str) -> String {
        let Self { name, target } = self;
        let same_bytes = |left: &str, right: &str| format!("CAST({left} AS BINARY)=CAST({right} AS BINARY)");
        match (&*target.data_type, &target.charset) {
            ("json", _) => same_bytes(name, &format!("CAST({literal} AS JSON)")),
            // MySQL compares a vector only with another.
            ("vector", _) => same_bytes(name, literal),
            ("enum" | "set", _) => format!("{name}={literal}"),
            (_, Some(charset)) => {
                let exact = same_bytes(name, &format!("CONVERT({literal} USING {})", sql::name(charset)));
                if literal.len() > INDEXED_BYTES { exact } else { format!("{name}={literal} AND {exact}") }
            }
            _ => format!("{name}={literal}"),
        }
    }
}
