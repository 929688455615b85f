//! Which changes must keep their order.
//!
//! Values that the target takes for equal always get the same key here. Different ones may too, which only costs time.
//! Where that cannot be promised, the change claims its whole table.

use std::hash::{DefaultHasher, Hash, Hasher};

use changefeed_model::{Row, RowImage, TableDef, Value};

use super::plan::{Field, KeyPart};

/// What a change holds while it is applied.
#[derive(Debug, Default)]
pub struct Claim {
    pub table: u64,
    /// Its old and new values of each unique key. `None` is all of the table.
    pub keys: Option<Vec<u64>>,
}

pub struct Conflicts {
    table: u64,
    keys: Option<Vec<Vec<Part>>>,
}

struct Part {
    position: usize,
    prefix: usize,
    folding: Folding,
}

#[derive(Clone, Copy)]
enum Folding {
    /// Only trailing spaces may be ignored.
    Binary,
    /// Among ASCII texts, only case and what is no letter or digit may be ignored. Of other texts nothing is known.
    Ascii,
    Unknown,
}

impl Conflicts {
    /// Without `keys`, every change claims the table.
    pub(super) fn new(table: u64, keys: Option<&[Vec<KeyPart>]>, of: &TableDef, fields: &[Field]) -> Self {
        let part = |&(position, prefix): &KeyPart| {
            let folding = fields[position].target.collation.as_deref().map_or(Folding::Binary, folding);
            let prefix = prefix.map_or(usize::MAX, |prefix| prefix as usize);
            (!of.columns[position].is_virtual()).then_some(Part { position, prefix, folding })
        };
        Self { table, keys: keys.and_then(|keys| keys.iter().map(|key| key.iter().map(part).collect()).collect()) }
    }

    pub fn claim(&self, row: Row<'_>) -> Claim {
        Claim { table: self.table, keys: self.keys_of(row) }
    }

    fn keys_of(&self, row: Row<'_>) -> Option<Vec<u64>> {
        let mut found = Vec::new();
        for (nth, parts) in self.keys.as_ref()?.iter().enumerate() {
            let has_no_null =
                |image: &RowImage<'_>| !parts.iter().any(|it| matches!(image.get(it.position), Value::Null));
            for image in [row.before(), row.after()].into_iter().flatten().filter(has_no_null) {
                let mut hasher = DefaultHasher::new();
                (self.table, nth).hash(&mut hasher);
                parts.iter().try_for_each(|part| part.add(image.get(part.position), &mut hasher))?;
                let key = hasher.finish();
                if found.last() != Some(&key) {
                    found.push(key);
                }
            }
        }
        Some(found)
    }
}

impl Part {
    fn add(&self, value: Value<'_>, hasher: &mut DefaultHasher) -> Option<()> {
        match value {
            Value::Int(number) | Value::Timestamp(number) | Value::Time(number) => number.hash(hasher),
            Value::UInt(number) | Value::Set(number) => number.hash(hasher),
            Value::Enum(position) => position.hash(hasher),
            // The sum makes one zero of both.
            Value::Float(number) => (number + 0.0).to_bits().hash(hasher),
            Value::Double(number) => (number + 0.0).to_bits().hash(hasher),
            Value::Decimal(text) => text.trim_start_matches('-').hash(hasher),
            Value::Date(_) | Value::DateTime(_) => value.to_string().hash(hasher),
            Value::Bytes(bytes) => {
                // BINARY pads with zeros.
                let bytes = &bytes[..bytes.len().min(self.prefix)];
                bytes[..bytes.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1)].hash(hasher);
            }
            Value::Text(text) => {
                let text = text.char_indices().nth(self.prefix).map_or(text, |(end, _)| &text[..end]);
                match self.folding {
                    Folding::Binary => text.trim_end_matches([' ', '\0']).hash(hasher),
                    Folding::Ascii if text.is_ascii() => {
                        let letters = text.bytes().filter(u8::is_ascii_alphanumeric);
                        letters.for_each(|letter| hasher.write_u8(letter.to_ascii_lowercase()));
                        hasher.write_u8(0);
                    }
                    Folding::Ascii | Folding::Unknown => return None,
                }
            }
            Value::Absent | Value::Null | Value::Json(_) | Value::Geometry { .. } | Value::Vector(_) => return None,
        }
        Some(())
    }
}

/// A language's own collation may equate even ASCII letters, as Lithuanian does `i` and `y`.
fn folding(collation: &str) -> Folding {
    let (charset, rules) = collation.split_once('_').unwrap_or_default();
    let is_unicode = ["utf8", "utf16", "utf32", "ucs2"].iter().any(|start| charset.starts_with(start));
    let is_plain = is_unicode || matches!(charset, "ascii" | "latin1");
    let is_neutral =
        ["general_", "unicode_", "0900_", "uca1400_a", "uca1400_nopad_"].iter().any(|it| rules.starts_with(it));
    match () {
        () if is_plain && rules.ends_with("bin") => Folding::Binary,
        () if is_plain && (is_neutral || collation == "latin1_swedish_ci") => Folding::Ascii,
        () => Folding::Unknown,
    }
}

/// It holds only within one process.
pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
