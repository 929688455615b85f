//! The key by which a row of a merged table has an owner.
//!
//! It is always read from the target's row, so every member gets the same for it, whatever its own types are.

use changefeed_model::{Column, ColumnType, TableDef};
use changefeed_mysql_client::sql;
use sha2::{Digest, Sha256};

use crate::session::Session;

/// With many more, the server's range optimizer runs out of its memory and scans the table.
pub(super) const ROWS_PER_STATEMENT: usize = 500;

pub(super) struct Key {
    /// In the order of the member's handle key.
    columns: Vec<KeyColumn>,
}

struct KeyColumn {
    /// Quoted.
    name: String,
    form: Form,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Text,
    Bytes,
    Number,
    Float,
    Time,
}

/// A row that the target holds.
pub(super) struct Found {
    /// As SQL, in the order of the key.
    pub literals: Vec<String>,
    pub digest: [u8; 20],
}

impl Key {
    pub fn of(table: &TableDef) -> Self {
        let column =
            |&at: &usize| KeyColumn { name: sql::name(&table.columns[at].name), form: form(&table.columns[at]) };
        Self { columns: table.handle_key().iter().map(column).collect() }
    }

    /// Whether a row has the same digest under both columns, once one holds the other's values.
    pub fn is_alike(one: &Column, other: &Column) -> bool {
        let is_string = matches!(form(one), Form::Text | Form::Bytes);
        let is_integer = |column: &Column| matches!(column.kind, ColumnType::Int { .. });
        one.kind == other.kind || (is_integer(one) && is_integer(other)) || (is_string && form(one) == form(other))
    }

    /// What to select for `found`.
    pub fn cells(&self) -> String {
        let cell = |KeyColumn { name, form }: &KeyColumn| match form {
            Form::Text => format!("CAST(CONVERT({name} USING utf8mb4) AS BINARY)"),
            Form::Bytes | Form::Time => name.clone(),
            Form::Number => format!("{name} + 0"),
            Form::Float => format!("{name} + 0e0"),
        };
        Vec::from_iter(self.columns.iter().map(cell)).join(", ")
    }

    pub fn found(&self, cells: &[Vec<u8>]) -> Found {
        let literal = |(column, cell): (&KeyColumn, &Vec<u8>)| {
            let text = String::from_utf8_lossy(cell);
            let is_number = !cell.is_empty() && cell.iter().all(|byte| b"0123456789+-.e".contains(byte));
            match column.form {
                Form::Bytes => sql::bytes(cell),
                Form::Float if is_number && !text.contains('e') => format!("{text}e0"),
                Form::Number | Form::Float if is_number => text.into_owned(),
                _ => sql::text(&text),
            }
        };
        // Members may list the same columns in different orders.
        let mut named: Vec<_> = self.columns.iter().map(|column| column.name.to_lowercase()).zip(cells).collect();
        named.sort();
        let mut hash = Sha256::new();
        for (_, cell) in named {
            hash.update((cell.len() as u64).to_le_bytes());
            hash.update(cell);
        }
        let hash = hash.finalize();
        Found {
            literals: self.columns.iter().zip(cells).map(literal).collect(),
            digest: std::array::from_fn(|at| hash[at]),
        }
    }

    /// The row with exactly that key, whatever the collation takes for the same.
    pub fn exactly(&self, literals: &[String]) -> String {
        let part = |(KeyColumn { name, form }, literal): (&KeyColumn, &String)| match form {
            Form::Text => format!(
                "{name} = {literal} AND CAST(CONVERT({name} USING utf8mb4) AS BINARY) = CAST({literal} AS BINARY)"
            ),
            _ => format!("{name} = {literal}"),
        };
        Vec::from_iter(self.columns.iter().zip(literals).map(part)).join(" AND ")
    }

    /// Conditions that each fit into a statement, and together find those rows.
    pub fn any_of<'a>(&self, keys: impl Iterator<Item = &'a [String]>, session: &Session) -> Vec<String> {
        match &self.columns[..] {
            [KeyColumn { name, form: Form::Number | Form::Bytes }] => {
                let literals: Vec<_> = keys.map(<[String]>::concat).collect();
                in_parts(&literals, session)
                    .into_iter()
                    .map(|part| format!("{name} IN ({})", part.join(", ")))
                    .collect()
            }
            _ => {
                let conditions: Vec<_> = keys.map(|key| self.exactly(key)).collect();
                in_parts(&conditions, session).into_iter().map(|part| part.join(" OR ")).collect()
            }
        }
    }

    pub fn order(&self) -> String {
        Vec::from_iter(self.columns.iter().map(|column| column.name.as_str())).join(", ")
    }

    /// The rows that follow that one in `order`.
    pub fn after(&self, literals: &[String]) -> String {
        let outer = |rest: Option<String>, (KeyColumn { name, .. }, literal): (&KeyColumn, &String)| {
            let tie = rest.map(|rest| format!(" OR {name} = {literal} AND {rest}"));
            Some(format!("({name} > {literal}{})", tie.unwrap_or_default()))
        };
        self.columns.iter().zip(literals).rev().fold(None, outer).unwrap_or_default()
    }
}

fn form(column: &Column) -> Form {
    use ColumnType::*;
    match column.kind {
        Char { .. } | VarChar { .. } | Text { .. } | Json | Other { .. } => Form::Text,
        Binary { .. } | VarBinary { .. } | Blob { .. } => Form::Bytes,
        Int { .. } | Decimal { .. } | Bit { .. } | Year | Enum { .. } | Set { .. } => Form::Number,
        Float { .. } | Double { .. } => Form::Float,
        Date | Time { .. } | DateTime { .. } | Timestamp { .. } => Form::Time,
    }
}

/// Runs of `items` that each fit into one statement.
pub(super) fn in_parts<'a>(mut items: &'a [String], session: &Session) -> Vec<&'a [String]> {
    let mut parts = Vec::new();
    while !items.is_empty() {
        let mut bytes = 0;
        let fits = |item: &&String| {
            bytes += item.len() + 4;
            bytes <= session.facts.max_allowed_packet / 2
        };
        let (part, rest) = items.split_at(items.iter().take(ROWS_PER_STATEMENT).take_while(fits).count().max(1));
        parts.push(part);
        items = rest;
    }
    parts
}
