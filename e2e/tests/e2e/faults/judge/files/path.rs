//! The names that a feed of the bank may leave below its prefix.

use super::marks::METADATA;
use crate::faults::judge::{Finding, Table, Verdict};

/// Where the worker keeps its checkpoint and its unfinished files. No loader looks there.
const OWN_FOLDER: &str = ".changefeed/";

/// A table's version, with the date of its data files or, for its schema file, an empty one.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Folder {
    pub table: Table,
    pub version: u64,
    date: String,
    database: String,
}

/// These compare in replay order.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub folder: Folder,
    /// 0 for a schema file.
    pub number: u64,
}

pub enum Name {
    File(Place),
    Index(Folder),
    Other,
}

impl Name {
    pub fn of(path: &str) -> Result<Self, Finding> {
        if path == METADATA || path.starts_with(OWN_FOLDER) {
            return Ok(Self::Other);
        }
        Self::parse(path).ok_or_else(|| Verdict::Partial.because(format!("{path} is no name of the layout")))
    }

    fn parse(path: &str) -> Option<Self> {
        let parts = Vec::from_iter(path.split('/'));
        let (&[database, table], rest) = parts.split_first_chunk()?;
        let table = Table::ALL.into_iter().find(|known| known.name() == table)?;
        let folder = |version: &str, date: &str| {
            Some(Folder { table, version: version.parse().ok()?, date: date.to_owned(), database: database.to_owned() })
        };
        Some(match *rest {
            ["meta", name] => {
                let (version, _) = name.strip_prefix("schema_")?.strip_suffix(".json")?.split_once('_')?;
                Self::File(Place { folder: folder(version, "")?, number: 0 })
            }
            [version, date, "meta", "CDC.index"] => Self::Index(folder(version, date)?),
            [version, date, name] => Self::File(Place { folder: folder(version, date)?, number: data_number(name)? }),
            _ => return None,
        })
    }
}

impl Folder {
    pub fn index_path(&self) -> String {
        format!("{}/meta/CDC.index", self.path())
    }

    pub fn data_path(&self, number: u64, extension: &str) -> String {
        format!("{}/CDC{number:020}.{extension}", self.path())
    }

    fn path(&self) -> String {
        format!("{}/{}/{}/{}", self.database, self.table.name(), self.version, self.date)
    }
}

impl Place {
    pub fn is_schema_file(&self) -> bool {
        self.number == 0
    }
}

pub fn indexed_number(index: &[u8]) -> Option<u64> {
    data_number(str::from_utf8(index).ok()?.strip_suffix('\n')?)
}

fn data_number(name: &str) -> Option<u64> {
    let (digits, "csv" | "json") = name.strip_prefix("CDC")?.split_once('.')? else { return None };
    digits.parse().ok().filter(|&number| number > 0)
}
