//! Finds the files of a prefix in replay order: by version over all tables, then by table, date and number.
//!
//! A feed may be writing meanwhile, and it writes in that order for each table. So a poll looks in the opposite order:
//! schema files, then data folders, then indexes. Whatever it sees, all that comes before it was complete by then, and
//! the later looks cannot miss it. Only names are held, and of data files only the first and the last in each folder.

mod schemas;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;

use changefeed_model::{Fault, Reason, Result, Tso};
use changefeed_store::Store;
use futures::{StreamExt, TryStreamExt, stream};

use self::schemas::Versions;
use crate::layout::{self, Directory};

/// Requests at once.
const CONCURRENCY: usize = 16;

/// A schema file, or some of the data files that it describes.
#[derive(Debug, PartialEq, Eq)]
pub struct Stretch {
    /// The folder of the table or the database.
    pub subject: String,
    pub version: Tso,
    pub schema_path: String,
    /// `None` for the schema file itself.
    pub data: Option<DataFiles>,
}

/// Files of one folder that its index covers.
#[derive(Debug, PartialEq, Eq)]
pub struct DataFiles {
    pub folder: String,
    pub numbers: RangeInclusive<u64>,
    pub extension: String,
    digits: usize,
}

impl DataFiles {
    pub fn path(&self, number: u64) -> String {
        format!("{}/{}", self.folder, layout::data_name(number, self.digits, &self.extension))
    }
}

pub struct Reader {
    store: Store,
    /// By a table's or a database's folder.
    positions: BTreeMap<String, Position>,
}

#[derive(Clone, Default)]
struct Position {
    /// The latest whose schema file has been given.
    version: Option<Tso>,
    /// The date and the number of that version's last file. TiCDC's partitions grow side by side, so each has its own.
    files: HashMap<Option<u64>, (Option<String>, u64)>,
}

impl Reader {
    pub fn new(store: Store) -> Self {
        Self { store, positions: BTreeMap::new() }
    }

    /// What has appeared since the last call that succeeded.
    pub async fn poll(&mut self) -> Result<Vec<Stretch>> {
        let is_given =
            |subject: &str, version| self.positions.get(subject).is_some_and(|at| at.version >= Some(version));
        let subjects = schemas::survey(&self.store, is_given).await?;
        let advanced = stream::iter(subjects).map(|(subject, versions)| self.advance(subject, versions));
        let advanced: Vec<_> = advanced.buffered(CONCURRENCY).try_collect().await?;

        let mut found = Vec::new();
        for (subject, position, stretches) in advanced {
            self.positions.insert(subject, position);
            found.extend(stretches);
        }
        // The sort is stable, so each table keeps its order.
        found.sort_by_key(|stretch| stretch.version);
        Ok(found)
    }

    async fn advance(&self, subject: String, versions: Versions) -> Result<(String, Position, Vec<Stretch>)> {
        let (mut position, mut found) = (self.positions.get(&subject).cloned().unwrap_or_default(), Vec::new());
        let with_data = self.versions_with_data(&subject, &versions).await?;
        for (version, schema_path) in versions {
            let stretch = |data| Stretch { subject: subject.clone(), version, schema_path: schema_path.clone(), data };
            if position.version < Some(version) {
                position = Position { version: Some(version), files: HashMap::new() };
                found.push(stretch(None));
            }
            if position.version != Some(version) || !with_data.contains(&version) {
                continue;
            }
            for (directory, folder) in self.directories(format!("{subject}/{}", version.0)).await? {
                let given = match position.files.get(&directory.partition) {
                    Some((date, _)) if *date > directory.date => continue,
                    Some((date, number)) if *date == directory.date => Some(*number),
                    _ => None,
                };
                if let Some(files) = self.files_after(folder, given).await? {
                    position.files.insert(directory.partition, (directory.date, *files.numbers.end()));
                    found.push(stretch(Some(files)));
                }
            }
        }
        Ok((subject, position, found))
    }

    /// Fails on rows that nothing describes, which would otherwise be left out unnoticed.
    async fn versions_with_data(&self, subject: &str, described: &Versions) -> Result<Vec<Tso>> {
        let folders = self.store.list(subject).await?.folders;
        let has_data = |name: &String| Directory::parse(&format!("{subject}/{name}")).map(|found| found.version);
        let versions: Vec<_> = folders.iter().filter_map(has_data).collect();
        if versions.iter().any(|version| !described.contains_key(version)) {
            let by_now = schemas::of(&self.store, subject).await?;
            if let Some(version) = versions.iter().find(|version| !by_now.contains_key(version)) {
                return Err(damaged(format!("no schema file describes the files in {subject}/{}", version.0)));
            }
        }
        Ok(versions)
    }

    /// The folders of one version that may have an index, in replay order.
    async fn directories(&self, version_folder: String) -> Result<BTreeMap<Directory, String>> {
        let (mut found, mut unvisited) = (BTreeMap::new(), vec![version_folder]);
        while let Some(folder) = unvisited.pop() {
            let Some(directory) = Directory::parse(&folder) else { continue };
            if directory.date.is_none() {
                let inner = self.store.list(&folder).await?.folders;
                unvisited.extend(inner.iter().map(|name| format!("{folder}/{name}")));
                if !inner.iter().any(|name| name == layout::META) {
                    continue;
                }
            }
            found.insert(directory, folder);
        }
        Ok(found)
    }

    async fn files_after(&self, folder: String, given: Option<u64>) -> Result<Option<DataFiles>> {
        let path = format!("{folder}/{}/{}", layout::META, layout::INDEX);
        let Some(index) = self.store.get(&path).await? else { return Ok(None) };
        let name = str::from_utf8(&index.bytes).unwrap_or_default().trim_end();
        let (last, extension) =
            layout::parse_data_name(name).ok_or_else(|| damaged(format!("{path} does not name a data file")))?;
        let first = match given {
            Some(given) if given >= last => return Ok(None),
            Some(given) => given + 1,
            // A bucket's lifecycle rule may have taken the oldest.
            None => {
                let names = self.store.list(&folder).await?.files;
                names.iter().filter_map(|name| Some(layout::parse_data_name(name)?.0)).fold(last, u64::min)
            }
        };
        let digits = name.bytes().filter(u8::is_ascii_digit).count();
        Ok(Some(DataFiles { folder, numbers: first..=last, extension: extension.to_owned(), digits }))
    }
}

/// For a prefix that is not as a feed leaves it.
pub fn damaged(message: String) -> Fault {
    Fault::new(Reason::ErrUnsupportedEvent, message)
        .with_remedy("Restore the file, and check that nothing else writes to the prefix or deletes from it.")
}
