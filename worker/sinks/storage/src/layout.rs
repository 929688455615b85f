//! Where each object lies below the prefix, as TiCDC lays them out, and what a path means.
//!
//! Names are data. Each becomes exactly one part of a path, and no two become the same. None can begin with a dot, so
//! whatever does is the feed's own.

use std::borrow::Cow;
use std::fmt::Write;

use changefeed_model::{TableName, Tso};

/// Holds `{"checkpoint-ts":N}`.
pub const METADATA: &str = "metadata";
pub(crate) const META: &str = "meta";
pub(crate) const INDEX: &str = "CDC.index";

/// The data files of one table, version and date. For one table, the order of these is that of a replay.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Directory {
    pub table: TableName,
    pub version: Tso,
    /// Only TiCDC writes these.
    pub partition: Option<u64>,
    /// `YYYY`, `YYYY-MM` or `YYYY-MM-DD`.
    pub date: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Object {
    Metadata,
    /// `subject.table` is empty for a database.
    Schema {
        subject: TableName,
        version: Tso,
        checksum: u32,
    },
    Data {
        directory: Directory,
        number: u64,
        extension: String,
    },
    Index(Directory),
}

impl Directory {
    /// Like every folder here, without a final slash.
    pub fn path(&self) -> String {
        let mut path = format!("{}/{}", subject_folder(&self.table), self.version.0);
        for part in self.partition.map(|id| id.to_string()).iter().chain(&self.date) {
            path.extend(["/", part]);
        }
        path
    }

    pub fn index_path(&self) -> String {
        index_in(&self.path())
    }

    /// The reverse of `path`. A partition's id of four digits, with no date behind it, is taken for a year.
    pub fn parse(path: &str) -> Option<Self> {
        Self::of_parts(&path.split('/').collect::<Vec<_>>())
    }

    fn of_parts(parts: &[&str]) -> Option<Self> {
        let [schema, table, version, rest @ ..] = parts else { return None };
        let (partition, date) = match *rest {
            [] => (None, None),
            [date] if is_date(date) => (None, Some(date)),
            [partition] => (Some(number(partition)?), None),
            [partition, date] if is_date(date) => (Some(number(partition)?), Some(date)),
            _ => return None,
        };
        let (table, version) = (TableName::new(unescape(schema)?, unescape(table)?), Tso(number(version)?));
        Some(Self { table, version, partition, date: date.map(str::to_owned) })
    }
}

impl Object {
    /// `None` for what is no part of the layout, such as the checkpoint.
    pub fn parse(path: &str) -> Option<Self> {
        let schema_file = |subject, name| {
            let (version, checksum) = parse_schema_name(name)?;
            Some(Self::Schema { subject, version, checksum })
        };
        match path.split('/').collect::<Vec<_>>()[..] {
            [METADATA] => Some(Self::Metadata),
            [schema, META, name] => schema_file(TableName::new(unescape(schema)?, ""), name),
            [schema, table, META, name] => schema_file(TableName::new(unescape(schema)?, unescape(table)?), name),
            [ref directory @ .., META, INDEX] => Directory::of_parts(directory).map(Self::Index),
            [ref directory @ .., name] => {
                let (number, extension) = parse_data_name(name)?;
                Some(Self::Data { directory: Directory::of_parts(directory)?, number, extension: extension.to_owned() })
            }
            [] => None,
        }
    }
}

/// Holds all of a table, or of a database if `subject.table` is empty.
pub fn subject_folder(subject: &TableName) -> String {
    let schema = match subject.schema.as_str() {
        // On a file system the folder would take the place of the file.
        name if name.eq_ignore_ascii_case(METADATA) => format!("%{:02X}{}", name.as_bytes()[0], &name[1..]).into(),
        name => escape(name),
    };
    if subject.table.is_empty() { schema.into_owned() } else { format!("{schema}/{}", escape(&subject.table)) }
}

/// A database's also holds all of its table `meta`, if it has one.
pub fn schema_folder(subject: &TableName) -> String {
    format!("{}/{META}", subject_folder(subject))
}

pub fn schema_path(subject: &TableName, version: Tso, checksum: u32) -> String {
    format!("{}/schema_{}_{checksum:010}.json", schema_folder(subject), version.0)
}

/// The version and the checksum.
pub fn parse_schema_name(name: &str) -> Option<(Tso, u32)> {
    let (version, checksum) = name.strip_prefix("schema_")?.strip_suffix(".json")?.split_once('_')?;
    Some((Tso(number(version)?), number(checksum)?.try_into().ok()?))
}

pub fn index_in(directory: &str) -> String {
    format!("{directory}/{META}/{INDEX}")
}

pub fn data_name(number: u64, digits: usize, extension: &str) -> String {
    format!("CDC{number:0digits$}.{extension}")
}

/// The number and the extension.
pub fn parse_data_name(name: &str) -> Option<(u64, &str)> {
    let (digits, extension) = name.strip_prefix("CDC")?.split_once('.')?;
    matches!(extension, "csv" | "json").then_some((number(digits)?, extension))
}

/// The number of the data file that an index names.
pub fn parse_index(content: &[u8]) -> Option<u64> {
    Some(parse_data_name(str::from_utf8(content).ok()?.trim_end())?.0)
}

pub fn metadata(checkpoint_ts: Tso) -> String {
    format!(r#"{{"checkpoint-ts":{}}}"#, checkpoint_ts.0)
}

pub fn parse_metadata(content: &[u8]) -> Option<Tso> {
    serde_json::from_slice::<serde_json::Value>(content).ok()?.get("checkpoint-ts")?.as_u64().map(Tso)
}

/// Writes `%XX` for each byte that some store would take for more than text, drop, or refuse.
fn escape(name: &str) -> Cow<'_, str> {
    let is_special = |&(at, character): &(usize, char)| match character {
        '/' | '\\' | '%' | '\u{fffe}' | '\u{ffff}' => true,
        '.' => at == 0 || at + 1 == name.len(),
        ' ' => at + 1 == name.len(),
        _ => character.is_ascii_control(),
    };
    if !name.char_indices().any(|found| is_special(&found)) {
        return name.into();
    }
    let mut escaped = String::new();
    for found @ (at, character) in name.char_indices() {
        if is_special(&found) {
            name.as_bytes()[at..][..character.len_utf8()].iter().for_each(|byte| _ = write!(escaped, "%{byte:02X}"));
        } else {
            escaped.push(character);
        }
    }
    escaped.into()
}

/// The name that a part of a path stands for. A `%` that escapes nothing is itself, as in a path of TiCDC's.
pub fn unescape(part: &str) -> Option<String> {
    if part.is_empty() || part.starts_with('.') {
        return None;
    }
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    let (mut name, mut rest) = (Vec::new(), part.as_bytes());
    while let [first, after @ ..] = rest {
        let (byte, length) = match (first, after.first().and_then(digit), after.get(1).and_then(digit)) {
            (b'%', Some(high), Some(low)) => ((high * 16 + low) as u8, 3),
            _ => (*first, 1),
        };
        name.push(byte);
        rest = &rest[length..];
    }
    Some(String::from_utf8(name).unwrap_or_else(|_| part.to_owned()))
}

fn number(text: &str) -> Option<u64> {
    text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok())?
}

fn is_date(text: &str) -> bool {
    let fits = |(byte, shape): (u8, u8)| if shape == b'-' { byte == shape } else { byte.is_ascii_digit() };
    matches!(text.len(), 4 | 7 | 10) && text.bytes().zip(*b"YYYY-MM-DD").all(fits)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn directory(schema: &str, table: &str, date: Option<&str>) -> Directory {
        Directory { table: TableName::new(schema, table), version: Tso(7), partition: None, date: date.map(Into::into) }
    }

    #[test]
    fn ordinary_names_lie_where_ticdc_puts_them() {
        let orders = directory("shop", "订单 v1.2#$", Some("2026-01-02"));
        assert_eq!(orders.index_path(), "shop/订单 v1.2#$/7/2026-01-02/meta/CDC.index");
        assert_eq!(data_name(12, 20, "csv"), "CDC00000000000000000012.csv");
        assert_eq!(schema_path(&TableName::new("shop", ""), Tso(7), 42), "shop/meta/schema_7_0000000042.json");
        assert_eq!(schema_path(&TableName::new("a", "meta"), Tso(7), 42), "a/meta/meta/schema_7_0000000042.json");
        assert_eq!(parse_metadata(metadata(Tso(u64::MAX)).as_bytes()), Some(Tso(u64::MAX)));
        assert_eq!(parse_index(b"CDC000012.json\n"), Some(12));
    }

    #[test]
    fn any_name_stays_under_the_prefix_meets_no_other_and_is_read_back() {
        let names = [
            ".",
            "..",
            "../x",
            "a/b",
            "a%2Fb",
            "/",
            "%",
            "%2E",
            "a\\b",
            "a.",
            " . ",
            "a\n\0",
            "\u{ffff}",
            "metadata",
            "Metadata",
            "%6Detadata",
            "meta",
            ".changefeed",
            "7",
            "2020-01-01",
            "CDC.index",
            "é",
        ];
        let mut paths = HashSet::from([METADATA.to_owned()]);
        for schema in names {
            for table in names.into_iter().chain([""]) {
                let subject = TableName::new(schema, table);
                let schema_file = Object::Schema { subject: subject.clone(), version: Tso(7), checksum: 1 };
                let mut objects = vec![(schema_path(&subject, Tso(7), 1), schema_file)];
                for date in [None, Some("2026"), Some("2026-01-02")].into_iter().filter(|_| !table.is_empty()) {
                    let directory = directory(schema, table, date);
                    objects.push((directory.index_path(), Object::Index(directory.clone())));
                    let path = format!("{}/{}", directory.path(), data_name(3, 6, "csv"));
                    objects.push((path, Object::Data { directory, number: 3, extension: "csv".into() }));
                }
                for (path, object) in objects {
                    let is_plain =
                        |part: &str| !part.is_empty() && !part.starts_with('.') && !part.ends_with(['.', ' ']);
                    assert!(path.split('/').all(is_plain) && !path.contains(['\\', '\n', '\0']), "{path}");
                    assert!(!path.to_lowercase().starts_with("metadata/"), "{path}");
                    assert_eq!(Object::parse(&path), Some(object));
                    assert!(paths.insert(path));
                }
            }
        }
    }

    #[test]
    fn ticdcs_partitions_are_read_and_other_files_are_not() {
        let partition = Directory { partition: Some(55), ..directory("a", "100%", Some("2026-01")) };
        assert_eq!(Object::parse("a/100%/7/55/2026-01/meta/CDC.index"), Some(Object::Index(partition)));
        for path in ["", ".changefeed/t/7/CDC1.csv", "a/t/7/CDC1.csv#1", "a/t/+7/CDC1.csv", "a/t/7/x/CDC1.csv", "a/b"] {
            assert_eq!(Object::parse(path), None, "{path}");
        }
    }
}
